import { realpath } from "node:fs/promises";
import { splitRecords } from "../../git/git.ts";
import type { Repository } from "../../git/repository.ts";
import { getCheckoutPath, type Host } from "../../hosts/host.ts";
import type { Side } from "../../result/verdicts.ts";
import type { SideSource } from "../build/sources.ts";

/** Where the project's files are, and which of them differ between the sides. Absolute paths are real paths. */
export interface ProjectFiles {
  readonly workTree: string;
  /** Holds the checkouts and the trials' data. */
  readonly workspace: string;
  readonly checkouts: Readonly<Record<Side, string>>;
  /** The files and submodules of either side, relative to its root. */
  readonly tracked: ReadonlySet<string>;
  /** Those that the patch adds, removes or modifies. */
  readonly changed: readonly string[];
}

export async function listProjectFiles(
  repository: Repository,
  { base, patch }: Readonly<Record<Side, SideSource>>,
  host: Host,
): Promise<ProjectFiles> {
  const [workspace, files, differences] = await Promise.all([
    realpath(host.directory),
    repository.runInStore(["ls-tree", "-r", "-z", "--name-only", patch.tree]),
    repository.runInStore(["diff-tree", "-r", "-z", "--name-only", "--no-renames", base.tree, patch.tree]),
  ]);
  const changed = splitRecords(differences);
  return {
    workTree: repository.root,
    workspace,
    checkouts: {
      base: getCheckoutPath({ directory: workspace }, "base"),
      patch: getCheckoutPath({ directory: workspace }, "patch"),
    },
    tracked: new Set([...splitRecords(files), ...changed]),
    changed,
  };
}

/** Returns `a`, `a/b` and `a/b/c` for `a/b/c`. */
export function getPathPrefixes(relativePath: string): string[] {
  return relativePath.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
}

/** A file of a submodule counts as tracked. */
export function isTracked({ tracked }: ProjectFiles, relativePath: string): boolean {
  return getPathPrefixes(relativePath).some((prefix) => tracked.has(prefix));
}
