import picomatch from "picomatch";
import type { Config } from "../../config/schema.ts";
import type { Task } from "../../config/tasks.ts";
import { UserError } from "../../util/errors.ts";

/** The tasks that any of the `changed` files can affect. A task's `paths` add to the top-level `paths`. */
export function findAffectedTasks(
  tasks: readonly Task[],
  config: Config,
  changed: readonly string[],
): Task[] {
  const matchesChange = (patterns: readonly string[]): boolean => changed.some(createListMatcher(patterns));
  if (matchesChange(config.paths) || matchesChange(config.workloads)) return [...tasks];
  const affected = Object.entries(config.tasks)
    .filter(([, { paths }]) => config.paths.length + paths.length === 0 || matchesChange(paths))
    .map(([definition]) => definition);
  return tasks.filter(({ definition }) => affected.includes(definition));
}

/** Throws for a `paths` pattern that matches none of `files`, since its task would never be selected. */
export function requirePathsMatch(config: Config, files: readonly string[]): void {
  const patterns = [config, ...Object.values(config.tasks)].flatMap(({ paths }) => paths);
  for (const pattern of new Set(patterns)) {
    if (pattern.startsWith("!") || files.some(createMatcher(pattern))) continue;
    throw new UserError(
      `\`paths\` names "${pattern}", which matches no file of the patch. Give a path from the repository's root, or remove it.`,
    );
  }
}

/** The last pattern that matches decides. A list that starts with a `!` starts from every file. */
function createListMatcher(patterns: readonly string[]): (file: string) => boolean {
  const rules = patterns.map((pattern) => {
    const includes = !pattern.startsWith("!");
    return { includes, matches: createMatcher(includes ? pattern : pattern.slice(1), includes) };
  });
  const defaultResult = rules[0]?.includes === false;
  return (file) => rules.findLast(({ matches }) => matches(file))?.includes ?? defaultResult;
}

/**
 * As in .gitignore: a directory matches all its contents, and a name without a slash matches at any depth.
 */
function createMatcher(pattern: string, withSubmodule = true): (file: string) => boolean {
  const bare = pattern.replace(/\/+$/, "");
  const glob = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare.replace(/^\.$/, "*")}`;
  const matches = picomatch([glob, `${glob}/**`], { dot: true });
  // Git shows a change inside a submodule as one to the submodule's own path.
  return (file) => matches(file) || (withSubmodule && glob.startsWith(`${file}/`));
}
