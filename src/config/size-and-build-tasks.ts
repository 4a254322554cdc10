import * as z from "zod";
import { formatShellCommand } from "../util/escape.ts";
import type { Problem } from "./problems.ts";
import type { Config, TaskDefinition } from "./schema.ts";
import { createListSchema } from "./values.ts";

export const sizeAndBuildKeys = {
  size: createListSchema(z.string().regex(/^[^/]/, "write a path or glob relative to the repository's root"))
    .optional()
    .describe("In place of `run`: files, directories or globs. The total size of each is a metric"),
  buildTime: z.literal(true).optional().describe("In place of `run`: times `build` in a clean checkout"),
};

/** The tasks' other commands need the built checkout, so each trial builds a cleaned copy of it. */
const CLEAN_COPY_COMMAND = String.raw`cp -a --reflink=auto . "$DATA_DIR/checkout"; find "$DATA_DIR/checkout" -name .git -prune -printf '%h\0' | xargs -0 -I{} git -C {} clean -fdxq`;
/** A compiler cache that outlives a trial would hide a slower compilation. */
const ENTER_COPY_COMMAND =
  'cd "$DATA_DIR/checkout"; unset CARGO_BUILD_BUILD_DIR CARGO_BUILD_TARGET_DIR; export CARGO_TARGET_DIR="$PWD/target" GOCACHE="$DATA_DIR/go" CCACHE_DISABLE=1 SCCACHE_RECACHE=1';

/** Returns the keys that implement the task's `size` or `buildTime`. */
export function getImpliedKeys(
  { size, buildTime, setup }: Pick<TaskDefinition, "size" | "buildTime" | "setup">,
  { build }: Pick<Config, "build">,
): Partial<Pick<TaskDefinition, "run" | "format" | "setup" | "mode">> {
  if (size) return { run: ["shopt -s globstar", ...size.map(createSizeCommand)].join("\n"), format: "json" };
  if (!buildTime) return {};
  return {
    setup: [CLEAN_COPY_COMMAND, setup ?? []].flat().join("\n"),
    run: `${ENTER_COPY_COMMAND}\n${build?.run}`,
    mode: "serial",
  };
}

/**
 * The command fails if `glob` matches nothing. It reads each file once, since only files that a trial reads are
 * verified to be the side's own, and compared to find unaffected tasks.
 */
function createSizeCommand(glob: string): string {
  const word = glob.replace(/[^*?[\]]+/g, (literal) => `'${literal.replaceAll("'", "'\\''")}'`);
  const print = formatShellCommand([
    "printf",
    String.raw`[{"name":%s,"value":%s,"unit":"B","better":"lower"}]\n`,
    JSON.stringify(glob),
  ]);
  return `bytes=$(find -L ./${word} -type f -print0 | sort -zu | xargs -0r cat | wc -c); ${print} "$bytes"`;
}

export function* findSizeAndBuildProblems(task: TaskDefinition, config: Config): Iterable<Problem> {
  const key = (["size", "buildTime"] as const).find((candidate) => task[candidate] !== undefined);
  if (!key) return;
  const conflict = (["run", "harness", "format", "output", "on", "buildTime"] as const).find(
    (other) => other !== key && task[other],
  );
  if (conflict) yield { path: [conflict], message: `a task with \`${key}\` cannot have this key: remove it` };
  if (task.buildTime && !config.build)
    yield { path: [key], message: "add the top-level `build` command to time" };
}
