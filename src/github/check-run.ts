import type { Annotation } from "../report/profiles/annotations.ts";
import { truncateMiddle } from "../util/format.ts";
import type { GitHub } from "./client.ts";
import type { Context } from "./context.ts";
import { createRunStamp, isFromLaterRun } from "./context.ts";

const SUMMARY_LIMIT = 65_535;
const TITLE_LENGTH = 200;

export interface CheckRunRequest {
  readonly name: string;
  readonly title: string;
  readonly green: boolean;
  readonly annotations?: readonly Annotation[];
  render(maxBytes: number): string;
}

/**
 * Returns false if a later run has already reported on this commit, since GitHub shows the newest check run.
 */
export function publishCheckRun(
  github: GitHub,
  { commit, run, runUrl }: Pick<Context, "commit" | "run" | "runUrl">,
  { name, title, green, annotations = [], render }: CheckRunRequest,
): Promise<boolean> {
  const summary = render(SUMMARY_LIMIT);
  return github.retryOperation(async (octokit) => {
    const existing = await octokit.paginate(octokit.rest.checks.listForRef, {
      ...github.repository,
      ref: commit,
      check_name: name,
      filter: "all",
      per_page: 100,
    });
    if (existing.some((each) => isFromLaterRun(each.external_id ?? "", run))) return false;
    const output = { title: truncateMiddle(title, TITLE_LENGTH), summary };
    const request = {
      ...github.repository,
      name,
      head_sha: commit,
      external_id: createRunStamp(run),
      details_url: runUrl,
      status: "completed",
      // `neutral` would satisfy a required check, so every result that is not green is a `failure`.
      conclusion: green ? "success" : "failure",
      output,
    } as const;
    try {
      await octokit.rest.checks.create({ ...request, output: { ...output, annotations: [...annotations] } });
    } catch (error) {
      // An annotation that GitHub rejects must not cost the verdict its check run.
      if (annotations.length === 0 || (error as { status?: number }).status !== 422) throw error;
      await octokit.rest.checks.create(request);
    }
    return true;
  });
}
