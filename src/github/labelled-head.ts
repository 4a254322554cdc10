import type { GitHub } from "./client.ts";

// A label's event names no commit, and the author controls a commit's dates. So the labelled head is
// determined from records with GitHub's own timestamps.

export interface Head {
  readonly ref: string;
  /** Null for a fork that has been deleted. */
  readonly repo: {
    readonly id: number | bigint;
    readonly name: string;
    readonly owner: { readonly login: string };
  } | null;
}

interface HeadQuery {
  readonly head: Head;
  readonly time: string;
  /** The times of the pull request's forced pushes. */
  readonly forcedPushes: readonly string[];
}

/** The commit that a pull request's head was at, where the records prove it. */
export type HeadFinder = (github: GitHub, query: HeadQuery) => Promise<string | undefined>;

/**
 * For GitHub Actions, whose token cannot read a private fork: uses the branch's last workflow run before
 * `time`.
 */
export const createRunHeadFinder: HeadFinder = async (
  { octokit, repository },
  { head, time, forcedPushes },
) => {
  const { data } = await octokit.rest.actions.listWorkflowRunsForRepo({
    ...repository,
    event: "pull_request",
    branch: head.ref,
    created: `<=${time}`,
    per_page: 100,
  });
  const last = data.workflow_runs.find((run) => run.head_repository?.id === head.repo?.id);
  // A push can skip its workflow run, but returning to an earlier head always requires a force push.
  return last && forcedPushes.every((pushed) => pushed <= last.created_at) ? last.head_sha : undefined;
};

/** For a repository that may have no workflows: uses the branch's last push before `time`. */
export const createPushHeadFinder: HeadFinder = async ({ octokit }, { head, time }) => {
  if (!head.repo) return undefined;
  const { data: newestFirst } = await octokit.rest.repos.listActivities({
    owner: head.repo.owner.login,
    repo: head.repo.name,
    ref: `refs/heads/${head.ref}`,
    direction: "desc",
    per_page: 100,
  });
  // A push in the same second as the label cannot have been reviewed.
  return newestFirst.find(({ timestamp }) => Date.parse(timestamp) < Date.parse(time))?.after;
};
