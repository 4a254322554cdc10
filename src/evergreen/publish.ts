import { readFile } from "node:fs/promises";
import type { GitHub } from "../github/client.ts";
import { renderHtml } from "../report/html/result-page.ts";
import { type MarkdownOptions, renderMarkdown } from "../report/markdown.ts";
import { readResult, writeResult } from "../result/file.ts";
import { saveProfileFiles } from "../result/profile-files.ts";
import type { Result } from "../result/result.ts";
import { getErrorMessage } from "../util/errors.ts";
import { writeWholeFile } from "../util/write.ts";
import { createCheckRun, createPerfResults, createTestResults } from "./documents.ts";
import { type Expansions, getGateName, getOutputPath } from "./expansions.ts";

export function writeDocument(expansions: Expansions, name: string, document: object): Promise<void> {
  return writeWholeFile(getOutputPath(expansions, name), `${JSON.stringify(document, null, 2)}\n`);
}

/** The outcome of `accept`. It is stored in a file, because a later step posts the comment. */
type Label = Pick<MarkdownOptions, "acceptance" | "acceptLabel">;

/** Writes every file that the functions attach or upload. */
export async function writeReports(expansions: Expansions, result: Result, label: Label = {}): Promise<void> {
  const options = { ...getMarkdownOptions(expansions, result), ...label };
  await writeDocument(expansions, "label.json", label);
  await writeResult(getOutputPath(expansions, "result.json"), result);
  await writeWholeFile(getOutputPath(expansions, "report.md"), renderMarkdown(result, options));
  await writeWholeFile(getOutputPath(expansions, "report.html"), renderHtml(result));
  await writeDocument(expansions, "check-run.json", createCheckRun(result, options));
  await writeDocument(expansions, "perf.json", createPerfResults(result));
  await writeDocument(expansions, "test-results.json", createTestResults(result, label.acceptance));
  await saveProfileFiles(getOutputPath(expansions, "profiles"), result.profiles).catch((error) =>
    console.log(getErrorMessage(error)),
  );
}

export async function connectGitHub(
  expansions: Expansions,
  token: string,
  signal: AbortSignal,
): Promise<GitHub> {
  const { noisegate_github_api: apiUrl, github_org: owner, github_repo: repo } = expansions;
  const { connectGitHubClient: connect } = await import("../github/client.ts");
  return connect({ token, apiUrl, owner, repo, signal });
}

/** Posts the result that `writeReports` saved, and returns a status message. A GitHub error never changes the verdict. */
export async function postComment(
  expansions: Expansions,
  token: string,
  signal: AbortSignal,
): Promise<string> {
  const { github_pr_number: pull, github_commit: commit } = expansions;
  if (!pull || !commit) return "This is not a pull request's patch, so there is nothing to comment on.";
  const result = await readResult(getOutputPath(expansions, "result.json"));
  const label: Label = JSON.parse(await readFile(getOutputPath(expansions, "label.json"), "utf8"));
  const { publishComment } = await import("../github/comment.ts");
  const github = await connectGitHub(expansions, token, signal);
  // `created_at` is the only expansion that orders the patches of a pull request.
  const run = { id: Number(expansions.created_at.replace(/\D/g, "")), attempt: expansions.execution };
  const renderComment = (maxBytes: number): string =>
    renderMarkdown(result, { ...getMarkdownOptions(expansions, result), ...label, maxBytes });
  return publishComment(
    github,
    { commit, run },
    { pull, name: getGateName(expansions), render: renderComment },
  ).then(
    (url) => (url ? `Commented: ${url}` : "The comment is left to a newer patch."),
    (error) => `Could not write the comment: ${getErrorMessage(error)}`,
  );
}

function getMarkdownOptions(expansions: Expansions, { sides }: Result): MarkdownOptions {
  const { noisegate_evergreen_url: site, task_id, execution } = expansions;
  const commit = sides?.patch.commit;
  if (!site || !commit) return {};
  const url = new URL(`/task/${encodeURIComponent(task_id)}/${execution}`, site).href;
  return { source: { name: getGateName(expansions), commit, url } };
}
