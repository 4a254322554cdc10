import { mkdtempDisposable } from "node:fs/promises";
import { join } from "node:path";
import { findRoot, Repository } from "../git/repository.ts";
import { findDefaultBranch, findMergeBase, getHeadCommit, resolveCommit } from "../git/revisions.ts";
import { UserError } from "../util/errors.ts";
import { abbreviateCommit } from "../util/format.ts";
import type { Context } from "./context.ts";
import { type GatedPredicate, getBranchName } from "./merge-queue.ts";

type Event = Pick<Context, "event" | "payload" | "sha" | "ref">;

/**
 * These events check out the default branch, so a run would pass any patch. They also have permissions that a
 * patch must not get.
 */
export function requireMeasurable({ event }: Pick<Context, "event">): void {
  if (event === "pull_request_target" || event === "workflow_run") {
    throw new UserError(
      `Noisegate does not measure on ${event}. Measure on pull_request, and use "command: publish" here.`,
    );
  }
}

/** The commit to measure the checkout in `cwd` against. By default, no entry of a merge queue counts as gated. */
export async function findBase(
  context: Event & Pick<Context, "temporaryDirectory">,
  cwd: string,
  signal?: AbortSignal,
  isGated: GatedPredicate = async () => false,
): Promise<string> {
  await using store = await mkdtempDisposable(join(context.temporaryDirectory, "noisegate-base-"));
  return await selectBase(context, await Repository.open(await findRoot(cwd), store.path, signal), isGated);
}

async function selectBase(
  { event, payload, sha, ref }: Event,
  repository: Repository,
  isGated: GatedPredicate,
): Promise<string> {
  const { pull_request, merge_group, before, forced } = payload;
  const head = await getHeadCommit(repository);
  const findForkPoint = async (branch: string): Promise<string> =>
    findMergeBase(repository, head, await resolveCommit(repository, branch));

  if (pull_request?.head.sha === head) return findForkPoint(`origin/${pull_request.base.ref}`);
  if (head !== sha && (pull_request || merge_group || event === "push")) {
    throw new UserError(
      `The checkout is at ${abbreviateCommit(head)}, which is not this event's commit. Check out without a "ref", or set the input "base".`,
    );
  }
  if (pull_request)
    return findMergeCommitBase(repository, head, pull_request.base, Boolean(payload.changes?.base));
  if (merge_group) return findLastGatedCommit(repository, merge_group, isGated);

  const defaultBranch = payload.repository?.default_branch;
  // A manually dispatched run may start from the default branch and check out another.
  if (ref === `refs/heads/${defaultBranch}` && head === sha) {
    return before && /[^0]/.test(before) && !forced ? before : getFirstParent(repository, head);
  }
  // On another branch, `before` is not a safe base: a harmless push would hide an earlier regression.
  const fork = await findForkPoint(
    defaultBranch ? `origin/${defaultBranch}` : await findDefaultBranch(repository),
  );
  return fork === head ? getFirstParent(repository, head) : fork;
}

/**
 * The payload's base can be hours old, so the base is the first parent of `mergeCommit`. After a change of base branch
 * GitHub may still supply the merge into the previous one; the base is then where that parent left the new branch.
 */
async function findMergeCommitBase(
  repository: Repository,
  mergeCommit: string,
  target: { ref: string; sha?: string },
  isRetargeted: boolean,
): Promise<string> {
  const parent = await getFirstParent(repository, mergeCommit);
  if (parent === target.sha && !isRetargeted) return parent;
  try {
    const tip = await resolveCommit(repository, `origin/${target.ref}`);
    return await findMergeBase(repository, await resolveCommit(repository, parent), tip);
  } catch (error) {
    // A shallow checkout without credentials has the parent, but cannot fetch the branch.
    if (isRetargeted) throw error;
    return parent;
  }
}

/** `base_sha` contains the entries ahead in the queue, which may merge without passing. */
async function findLastGatedCommit(
  repository: Repository,
  { base_sha, base_ref }: { base_sha: string; base_ref: string },
  isGated: GatedPredicate,
): Promise<string> {
  if (await isGated(base_sha)) return base_sha;
  const tip = await resolveCommit(repository, `origin/${getBranchName(base_ref)}`);
  const lastMerged = await findMergeBase(repository, await resolveCommit(repository, base_sha), tip);
  const queued = await repository.runInStore(["rev-list", "--first-parent", `${lastMerged}..${base_sha}`]);
  for (const commit of queued.split("\n").slice(1)) if (await isGated(commit)) return commit;
  return lastMerged;
}

/** Read from the commit itself, since a shallow clone hides its parents. */
async function getFirstParent(repository: Repository, commit: string): Promise<string> {
  const parent = /^tree \w+\nparent (\w+)/.exec(
    await repository.runInWorkTree(["cat-file", "commit", commit]),
  )?.[1];
  if (!parent)
    throw new UserError(
      `${abbreviateCommit(commit)} is the first commit, so it has no base to be measured against.`,
    );
  return parent;
}
