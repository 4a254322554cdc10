import { UserError } from "../util/errors.ts";
import type { GitHub } from "./client.ts";
import type { Context } from "./context.ts";

/** The pull request that a merge queue's branch was made for. */
export function parseQueuedPullRequest(branch: string): number | undefined {
  return Number(/\/pr-(\d+)-[0-9a-f]+$/.exec(branch)?.[1]) || undefined;
}

/** `labeled`, `unlabeled` and `edited` also trigger on a closed pull request, where no verdict can matter. */
export function requireOpenPullRequest({ payload: { pull_request } }: Pick<Context, "payload">): void {
  if (pull_request?.state !== "closed") return;
  throw new UserError(
    `Pull request ${pull_request.number} is closed, so no cluster is started. Reopen it to measure it.`,
  );
}

/** The number of the pull request that a run is about, if any. It never comes from a result file. */
export async function findPullRequest(
  github: GitHub,
  { event, commit, payload }: Context,
): Promise<number | undefined> {
  const { pull_request, merge_group, workflow_run } = payload;
  if (pull_request) return pull_request.number;
  if (merge_group) return parseQueuedPullRequest(merge_group.head_ref);
  const source = workflow_run?.event === "pull_request" && workflow_run.head_repository;
  if (!source && event !== "workflow_dispatch") return undefined;
  // For a fork, both the payload's list of pull requests and the look-up by commit are empty.
  const open = await github.octokit.paginate(github.octokit.rest.pulls.list, {
    ...github.repository,
    ...(source && { head: `${source.owner.login}:${workflow_run.head_branch}` }),
    per_page: 100,
  });
  const matches = open.filter((pull) => pull.head.sha === commit);
  // Two pull requests from one branch have different bases, and the run does not say which it measured.
  return matches.length === 1 ? matches[0]?.number : undefined;
}
