// pytest-benchmark, Vitest and tinybench have no flags for a fixed iteration count, so a plugin in the benchmark's
// process replaces their measurement loops. The plugin reads these variables:
//   NOISEGATE_REQUEST  a `PluginRequest`, as JSON
//   NOISEGATE_RESULTS  the file to which it appends one JSON record a line: a `listingSchema` entry for each benchmark
//                      when it lists them, and otherwise the native format
//   NOISEGATE_TURNS    in a concurrent round, the directory of agent/platform/linux/turns.ts
//   NOISEGATE_REGION   in a profiled trial, the file for the timed region's `iterationCount`, `start` and `end` (epoch ms)
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import * as z from "zod";
import type { Task } from "../../config/tasks.ts";
import { formatChangeDirectory, formatShellCommand } from "../../util/escape.ts";
import { type Benchmark, type BenchmarkBatch, type Checkout, DEFAULT_BENCHTIME_SECONDS } from "./harness.ts";

/** Inside the task's `directory`, so that a plugin resolves the project's own packages. */
export const PLUGIN_DIRECTORY = ".noisegate-plugins";
const RESULTS_FILE = `${PLUGIN_DIRECTORY}/results.jsonl`;

const listingSchema = z.object({
  name: z.string(),
  /** Relative to the task's `directory`. */
  file: z.string(),
  /** In Vitest 5, the full name of the test that runs the benchmark. */
  test: z.string().optional(),
});
type ListedBenchmark = z.infer<typeof listingSchema>;

type PluginRequest =
  /** Lists the benchmarks whose names match `pattern`, by running each once. */
  | { readonly pattern: string | undefined }
  | {
      readonly benchmarks: readonly (ListedBenchmark & { readonly iterationCount?: number })[];
      /** How long a benchmark without an `iterationCount` runs. */
      readonly seconds: number;
    };

export function getTaskPaths({ directory, files = [] }: Task): string[] {
  return [...(directory === undefined ? [] : [directory]), ...files];
}

/** Returns the task's `files` that this side has, relative to its `directory`, or undefined if it has nothing to run. */
export function findTaskFiles({ directory = ".", files }: Task, checkout: Checkout): string[] | undefined {
  const existsInCheckout = (path: string): boolean => existsSync(join(checkout.directory, path));
  const found = files?.filter(existsInCheckout).map((path) => relative(directory, path) || ".");
  return existsInCheckout(directory) && found?.length !== 0 ? (found ?? []) : undefined;
}

/** `sources` maps file names to their text. */
export async function writePlugins(
  task: Task,
  checkout: Checkout,
  sources: Readonly<Record<string, string>>,
): Promise<void> {
  const pluginDirectory = join(checkout.directory, task.directory ?? ".", PLUGIN_DIRECTORY);
  await mkdir(pluginDirectory, { recursive: true });
  for (const [name, source] of Object.entries(sources)) await writeFile(join(pluginDirectory, name), source);
}

/** Lists the benchmarks of `launchCommand`, which starts a process with a plugin. They form one batch. */
export async function listPluginBenchmarks(
  task: Task,
  checkout: Checkout,
  launchCommand: string,
): Promise<Benchmark[]> {
  const createCommand = (request: PluginRequest): string =>
    [
      formatChangeDirectory(task.directory ?? "."),
      `export NOISEGATE_RESULTS="$PWD/${RESULTS_FILE}"`,
      `export NOISEGATE_REQUEST=${formatShellCommand([JSON.stringify(request)])}`,
      `: >${RESULTS_FILE}`,
      // What the benchmarks print goes to the log, where it cannot be mistaken for a result.
      `(${launchCommand}) >&2`,
      `cat ${RESULTS_FILE}`,
    ].join(" && ");
  const listing = await checkout.run(
    `Running the ${task.harness} benchmarks once`,
    createCommand({ pattern: task.bench }),
  );
  const entries = listing
    .split("\n")
    .filter(Boolean)
    .map((line) => listingSchema.parse(JSON.parse(line)));
  const entriesByName = new Map(entries.map((entry) => [entry.name, entry]));
  const batch: BenchmarkBatch = {
    createCommand(iterationCounts) {
      const benchmarks = [...entriesByName.values()]
        .filter(({ name }) => iterationCounts.has(name))
        .map((entry) => ({ ...entry, iterationCount: iterationCounts.get(entry.name) }));
      return createCommand({ benchmarks, seconds: task.benchtime ?? DEFAULT_BENCHTIME_SECONDS });
    },
  };
  return Array.from(entriesByName.keys(), (name) => ({
    name,
    metric: name,
    command: batch.createCommand(new Map([[name, undefined]])),
    createFixedCommand: (iterationCount) => batch.createCommand(new Map([[name, iterationCount]])),
    batch,
  }));
}
