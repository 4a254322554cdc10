import type { GitHub } from "./client.ts";

const STRATEGY_QUERY = `query ($owner: String!, $repo: String!, $branch: String!) {
  repository(owner: $owner, name: $repo) { mergeQueue(branch: $branch) { configuration { mergingStrategy } } }
}`;

interface StrategyResponse {
  readonly repository: { mergeQueue: { configuration: { mergingStrategy: string } | null } | null };
}

/** Whether a commit in the merge queue has passed the gate, or cannot merge unless it does. */
export type GatedPredicate = (commit: string) => Promise<boolean>;

/**
 * With "Only merge non-failing pull requests" (`ALLGREEN`), every entry must pass. Without it, a failing entry merges
 * when a later one passes, so a commit counts as gated only once its check run `checkName` has succeeded.
 * A failed request counts as not gated, which only makes the comparison cover more commits.
 */
export function createGatedPredicate(
  { octokit, repository }: GitHub,
  baseRef: string,
  checkName: string,
): GatedPredicate {
  const requiresEveryEntry = octokit
    .graphql<StrategyResponse>(STRATEGY_QUERY, { ...repository, branch: getBranchName(baseRef) })
    .then((response) => response.repository.mergeQueue?.configuration?.mergingStrategy === "ALLGREEN")
    .catch(() => false);
  const hasPassed = (ref: string): Promise<boolean> =>
    octokit.rest.checks
      .listForRef({ ...repository, ref, check_name: checkName, filter: "latest" })
      .then(({ data: { check_runs } }) => check_runs.length > 0 && check_runs.every(isSuccessful))
      .catch(() => false);
  return async (commit) => (await requiresEveryEntry) || hasPassed(commit);
}

function isSuccessful({ conclusion }: { conclusion: string | null }): boolean {
  return conclusion === "success";
}

export function getBranchName(ref: string): string {
  return ref.replace(/^refs\/heads\//, "");
}
