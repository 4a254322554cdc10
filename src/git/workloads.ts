import { UserError } from "../util/errors.ts";
import { splitRecords } from "./git.ts";
import type { Repository } from "./repository.ts";
import { withEntries } from "./trees.ts";

interface Trees {
  readonly base: string;
  readonly patch: string;
}

export interface Overlay {
  readonly tree: string;
  /** The paths that `tree` takes from the patch. */
  readonly changed: string[];
  /** The changed paths that only the patch's pathspecs match, which `tree` does not take. */
  readonly refused: string[];
}

export async function requireWorkloadsMatch(
  repository: Repository,
  tree: string,
  pathspecs: readonly string[],
): Promise<void> {
  if (pathspecs.length === 0) return;
  const emptyTree = await repository.runInStore(["mktree"]);
  for (const pathspec of pathspecs) {
    if (await repository.runInStore(["diff-tree", "-r", "--name-only", emptyTree, tree, "--", pathspec]))
      continue;
    throw new UserError(
      `\`workloads\` names "${pathspec}", which matches no file of the patch. Give a path from the repository's root that git does not ignore.`,
    );
  }
}

/**
 * The base's tree with the patch's version of the files that `pathspecs.policy` matches. Such a file is still a
 * workload after the patch renames it to a path that `pathspecs.patch` matches.
 */
export async function overlayWorkloads(
  repository: Repository,
  trees: Trees,
  pathspecs: { readonly patch: readonly string[]; readonly policy: readonly string[] },
): Promise<Overlay> {
  const entries = await diffEntries(repository, trees, pathspecs.policy);
  const refused = await diffEntries(repository, trees, pathspecs.patch);
  for (const path of entries.keys()) refused.delete(path);
  for (const [source, destination] of refused.size > 0 ? await listRenames(repository, trees) : []) {
    const entry = refused.get(destination);
    if (!entry || !entries.has(source)) continue;
    entries.set(destination, entry);
    refused.delete(destination);
  }
  const tree = await withEntries(repository, trees.base, [...entries.values()]);
  return { tree, changed: [...entries.keys()], refused: [...refused.keys()] };
}

/** The patch's index entry for each changed path that `pathspecs` match. */
async function diffEntries(
  repository: Repository,
  { base, patch }: Trees,
  pathspecs: readonly string[],
): Promise<Map<string, string>> {
  if (pathspecs.length === 0) return new Map();
  const fields = splitRecords(
    await repository.runInStore(["diff-tree", "-r", "-z", base, patch, "--", ...pathspecs]),
  );
  const entries = new Map<string, string>();
  for (let index = 0; index < fields.length; index += 2) {
    const [summary = "", path = ""] = fields.slice(index, index + 2);
    const [, mode, , object] = summary.split(" ");
    entries.set(path, `${mode} ${object}\t${path}`);
  }
  return entries;
}

async function listRenames(repository: Repository, { base, patch }: Trees): Promise<[string, string][]> {
  const args = ["diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", base, patch];
  const output = await repository.runInStore(args);
  return Array.from(output.matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g), ([, source = "", destination = ""]) => [
    source,
    destination,
  ]);
}
