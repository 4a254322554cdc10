import { getErrorMessage, UserError } from "../util/errors.ts";
import { type CiRevision, findPreviousCommit, findTargetBranch, isCi } from "./ci-revisions.ts";
import type { Repository } from "./repository.ts";
import {
  findDefaultBranch,
  findMergeBase,
  findMergeHead,
  findRemote,
  listParents,
  resolveCommit,
} from "./revisions.ts";

export interface BaseCommit {
  readonly commit: string;
  readonly label: string;
}

export interface PatchState {
  readonly commit: string;
  /** Whether the patch is the work tree, as opposed to a commit that the user named. */
  readonly isWorkTree: boolean;
  /** `untracked` means that the only uncommitted changes are new files that are not staged. */
  readonly uncommitted: "none" | "untracked" | "tracked";
}

/**
 * The base when the user names none: the merge base with the pull request's target branch, or with the default branch.
 * If that is the patch's own commit, comparing with it would pass any committed slowdown, so an earlier one is chosen.
 */
export async function findDefaultBase(
  repository: Repository,
  patch: PatchState,
  note: (text: string) => void,
  env: NodeJS.ProcessEnv = process.env,
): Promise<BaseCommit> {
  const { branch, tip } = await resolveTargetBranch(repository, env);
  const merging = patch.isWorkTree ? await findMergeHead(repository) : undefined;
  const commit = await findMergeBase(repository, patch.commit, tip, merging);
  const forkPoint = { commit, label: `merge base with ${branch}` };
  if (commit !== patch.commit) return forkPoint;

  const previous = await findPreviousCommit(env);
  if (previous) {
    const previousCommit = await resolveCiRevision(repository, previous);
    if (previousCommit !== commit) return { commit: previousCommit, label: `previous tip of ${branch}` };
  }
  // In CI, untracked files are the output of earlier steps, not the change under test.
  if (patch.uncommitted === "tracked") return forkPoint;
  if (patch.uncommitted === "untracked" && !isCi(env)) {
    note("The sides differ only in untracked files. To measure the last commit too, pass --base HEAD^.");
    return forkPoint;
  }

  const [parent, ...mergedParents] = await listParents(repository, commit);
  if (parent === undefined) {
    if (!isCi(env)) return forkPoint;
    throw new UserError("The patch is the repository's first commit, so it has no base to be compared with.");
  }
  await resolveCommit(repository, parent);
  // A push may hold several commits. The first parent is known to precede it only for a merge or a second commit.
  if (isCi(env) && mergedParents.length === 0 && (await listParents(repository, parent)).length > 0) {
    throw new UserError(
      `The patch is already on ${branch}, and no CI variable names the commit that was measured before it. Pass that commit with --base, such as --base HEAD^ if each push holds one commit.`,
    );
  }
  note(
    `The patch is already on ${branch}, so the base is its first parent. To go further back, pass --base.`,
  );
  return { commit: parent, label: "parent commit" };
}

async function resolveTargetBranch(
  repository: Repository,
  env: NodeJS.ProcessEnv,
): Promise<{ branch: string; tip: string }> {
  const target = findTargetBranch(env);
  if (!target) {
    const branch = await findDefaultBranch(repository);
    return { branch, tip: await resolveCommit(repository, branch) };
  }
  const remote = await findRemote(repository);
  const branch = remote ? `${remote}/${target.revision}` : target.revision;
  return { branch, tip: await resolveCiRevision(repository, { ...target, revision: branch }) };
}

function resolveCiRevision(repository: Repository, { variable, revision }: CiRevision): Promise<string> {
  return resolveCommit(repository, revision).catch((error) => {
    throw new UserError(
      `Cannot find the base that ${variable} names: ${getErrorMessage(error)}\nFetch it, or name the base with --base.`,
    );
  });
}
