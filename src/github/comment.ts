import type { Octokit } from "octokit";
import type { GitHub } from "./client.ts";
import type { Context } from "./context.ts";
import { createRunStamp, isFromLaterRun } from "./context.ts";

const COMMENT_LIMIT = 65_536;

export interface CommentRequest {
  readonly pull: number;
  /** Gates with different names keep different comments. */
  readonly name: string;
  render(maxBytes: number): string;
}

/** Creates or updates the gate's comment and returns its URL, or undefined if this run is outdated. */
export async function publishComment(
  github: GitHub,
  { commit, run }: Pick<Context, "commit" | "run">,
  { pull, name, render }: CommentRequest,
): Promise<string | undefined> {
  const { repository } = github;
  const marker = `<!-- noisegate ${encodeURIComponent(name).replaceAll("-", "%2D")} `;
  const heading = `${marker}${createRunStamp(run)} -->\n`;
  const body = heading + render(COMMENT_LIMIT - heading.length);
  // Only the GraphQL API returns the identity of an installation token.
  const { viewer } = await github.octokit.graphql<{ viewer: { databaseId: number } }>(
    "{ viewer { databaseId } }",
  );

  const listGateComments = async (octokit: Octokit) => {
    const query = { ...repository, issue_number: pull, per_page: 100 };
    const comments = await octokit.paginate(octokit.rest.issues.listComments, query);
    return comments.filter((each) => each.user?.id === viewer.databaseId && each.body?.startsWith(marker));
  };

  return github.retryOperation(async (octokit) => {
    const { data: current } = await octokit.rest.pulls.get({ ...repository, pull_number: pull });
    if (current.head.sha !== commit) return undefined;
    let gateComments = await listGateComments(octokit);
    if (gateComments.length === 0) {
      const { data } = await octokit.rest.issues.createComment({ ...repository, issue_number: pull, body });
      // Another run may have created its own comment concurrently.
      gateComments = await listGateComments(octokit);
      if (gateComments.every((each) => each.id === data.id)) return data.html_url;
    }
    // Every run keeps the first comment, with the newest text, so runs that race agree.
    const newer = gateComments.findLast((each) => isFromLaterRun(each.body?.slice(marker.length) ?? "", run));
    const [kept, ...extras] = gateComments;
    if (kept && kept !== newer) {
      await octokit.rest.issues.updateComment({
        ...repository,
        comment_id: kept.id,
        body: newer?.body ?? body,
      });
    }
    for (const extra of extras) {
      await octokit.rest.issues.deleteComment({ ...repository, comment_id: extra.id }).catch((error) => {
        // The other run may have deleted it first.
        if (error.status !== 404) throw error;
      });
    }
    return newer ? undefined : kept?.html_url;
  });
}
