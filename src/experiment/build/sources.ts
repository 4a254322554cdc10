import type { Source } from "../../git/checkout.ts";
import { findDefaultBase, type PatchState } from "../../git/default-base.ts";
import type { Repository } from "../../git/repository.ts";
import { getHeadCommit, resolveCommit } from "../../git/revisions.ts";
import { getTree, hasTrackedChanges, snapshotWorkTree } from "../../git/trees.ts";
import { overlayWorkloads, requireWorkloadsMatch } from "../../git/workloads.ts";
import type { SideInfo } from "../../result/result.ts";
import type { Side } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { formatPaths } from "../../util/format.ts";

export interface SourceOptions {
  /** A ref. Default: the merge base with the pull request's target branch, or else with the default branch. */
  readonly base?: string;
  /** A ref to measure in place of the work tree, which still gives the config and workloads. */
  readonly patch?: string;
  /** Measures the patch against a second build of itself. */
  readonly unchanged?: boolean;
}

/** The commit of each side. Only a patch that is the work tree has `dirty`. */
export interface Revisions {
  readonly sides: Record<Side, SideInfo & { readonly commit: string }>;
  /** The tree object of the work tree's snapshot. */
  readonly workTree: string;
}

export interface SideSource extends Source {
  readonly info: SideInfo;
  /** Submodules that this side needs and the work tree has no copy of. */
  readonly toClone: readonly string[];
}

/** The `workloads` of the patch's config, and of the config that gives the policy. */
export interface WorkloadPathspecs {
  readonly patch: readonly string[];
  readonly policy: readonly string[];
}

export async function resolveRevisions(
  repository: Repository,
  options: SourceOptions,
  note: (text: string) => void,
): Promise<Revisions> {
  const [head, workTree] = await Promise.all([getHeadCommit(repository), snapshotWorkTree(repository)]);
  const patch = options.patch
    ? { label: options.patch, commit: await resolveCommit(repository, options.patch) }
    : { label: "work tree", commit: head, dirty: workTree !== (await getTree(repository, head)) };
  if (options.unchanged) return { sides: { base: patch, patch }, workTree };
  if (options.base) {
    const base = { label: options.base, commit: await resolveCommit(repository, options.base) };
    return { sides: { base, patch }, workTree };
  }
  let uncommitted: PatchState["uncommitted"] = "none";
  if (patch.dirty) uncommitted = (await hasTrackedChanges(repository, workTree)) ? "tracked" : "untracked";
  const state = { commit: patch.commit, isWorkTree: !options.patch, uncommitted };
  return { sides: { base: await findDefaultBase(repository, state, note), patch }, workTree };
}

/**
 * The files of each side. The base takes only the policy's workloads from the patch: a patch that could list its own
 * source files there would be compared with itself.
 */
export async function resolveSources(
  repository: Repository,
  { sides, workTree }: Revisions,
  workloads: WorkloadPathspecs,
  note: (text: string) => void,
): Promise<Record<Side, SideSource>> {
  await requireWorkloadsMatch(repository, workTree, workloads.patch);
  const workTreeGitlinks = await repository.listGitlinks(workTree);

  const createSource = async (side: Side, policy: readonly string[]): Promise<SideSource> => {
    const info = sides[side];
    const { commit } = info;
    if (info.dirty !== undefined) return { commit, tree: workTree, toClone: [], info };
    const trees = { base: await getTree(repository, commit), patch: workTree };
    const { tree, changed, refused } = await overlayWorkloads(repository, trees, { ...workloads, policy });
    if (changed.length > 0)
      note(`The patch changes workload files, which both sides take from it: ${formatPaths(changed)}.`);
    if (refused.length > 0) {
      note(
        `The patch adds to \`workloads\`, which takes effect once it is merged. The base does not get its version of: ${formatPaths(refused)}.`,
      );
    }
    const gitlinks = await repository.listGitlinks(tree);
    await requireChangedSubmodules(repository, gitlinks, workTreeGitlinks);
    const toClone = [...gitlinks.keys()].filter((path) => !workTreeGitlinks.has(path));
    return { commit, tree, toClone, info };
  };

  const patch = await createSource("patch", workloads.patch);
  if (sides.base === sides.patch) return { base: patch, patch };
  const base = await createSource("base", workloads.policy);
  if (base.tree === patch.tree) note("Both sides have the same files, so any difference is noise.");
  return { base, patch };
}

/** A submodule that is not checked out is empty on both sides, which would hide a change to it. */
async function requireChangedSubmodules(
  repository: Repository,
  gitlinks: ReadonlyMap<string, string>,
  workTreeGitlinks: ReadonlyMap<string, string>,
): Promise<void> {
  for (const [path, commit] of workTreeGitlinks) {
    if (gitlinks.get(path) === commit || (await repository.openSubmodule(path))) continue;
    throw new UserError(
      `The patch changes the submodule ${path}, which is not checked out. Run \`git submodule update --init --recursive\`, or give actions/checkout \`submodules: recursive\`.`,
    );
  }
}
