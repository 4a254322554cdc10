import { hashText } from "../util/hash.ts";
import type { GitHub } from "./client.ts";
import type { Context } from "./context.ts";

/**
 * The name of the artifact that marks a run's result as valid for this pull request and base branch. A run's own
 * `pull_requests` cannot tell: GitHub lists their present base branches.
 */
export function getReuseMarker(gateName: string, pull: { number: number; base: { ref: string } }): string {
  const digest = hashText(pull.base.ref, 16);
  return `noisegate.${gateName}.pull-${pull.number}-${digest}`;
}

/** The latest run of a pull request's commit that uploaded `artifact`. */
export async function findEarlierRun(
  { octokit, repository }: GitHub,
  { commit, payload }: Pick<Context, "commit" | "payload">,
  artifact: string,
): Promise<number | undefined> {
  const { head } = payload.pull_request ?? {};
  const runs = await octokit.paginate(octokit.rest.actions.listWorkflowRunsForRepo, {
    ...repository,
    event: "pull_request",
    head_sha: commit,
    per_page: 100,
  });
  for (const run of runs) {
    // Anyone can open a pull request of the same commit from a fork.
    const isSameBranch = run.head_repository?.id === head?.repo?.id && run.head_branch === head?.ref;
    // A run has no conclusion while its caller's other jobs are running, even if its gate has finished.
    if (!isSameBranch || !["success", "failure", null].includes(run.conclusion)) continue;
    const { data } = await octokit.rest.actions.listWorkflowRunArtifacts({
      ...repository,
      run_id: run.id,
      name: artifact,
    });
    if (data.artifacts.some(({ expired }) => !expired)) return Number(run.id);
  }
  return undefined;
}
