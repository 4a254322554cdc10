import * as core from "@actions/core";
import { type AcceptanceLookup, findAcceptance, findMergedAcceptance } from "../github/acceptance.ts";
import { publishCheckRun } from "../github/check-run.ts";
import { type GitHub, isForbidden } from "../github/client.ts";
import { publishComment } from "../github/comment.ts";
import { findPullRequest } from "../github/pull-request.ts";
import { renderMarkdown } from "../report/markdown.ts";
import type { Annotation } from "../report/profiles/annotations.ts";
import { formatVerdictSentence } from "../report/summary.ts";
import { canBeAccepted, exitCodeOf } from "../result/outcome.ts";
import type { Result } from "../result/result.ts";
import { EXIT_CODES } from "../result/verdicts.ts";
import { getErrorMessage } from "../util/errors.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { createHeadAnnotations, printAnnotations } from "./annotations.ts";
import { reportResult } from "./results.ts";
import { connectMergeQueue } from "./session.ts";
import { connectStep, type Step, SUMMARY_LIMIT } from "./step.ts";

interface Report {
  readonly title: string;
  readonly green: boolean;
  readonly annotations: readonly Annotation[];
  render(maxBytes: number): string;
}

/** Publishes `result` wherever the token permits, and sets the exit code, which needs no permissions. */
export async function publishResult(step: Step, result: Result): Promise<void> {
  const { inputs, context, signal } = step;
  await reportResult(step, result);
  // A cancelled run is usually superseded by a newer one, so it posts nothing.
  const github = inputs.token && !signal.aborted ? await connectStep(step, inputs.token) : undefined;
  const pull =
    github &&
    (await tryGitHubRequest("find the pull request", "pull-requests: read", () =>
      findPullRequest(github, context),
    ));
  const { acceptance, refusal } =
    github && canBeAccepted(result) ? await readLabel(step, github, pull, result) : {};

  const shown = refusal ? { ...result, notes: [refusal, ...result.notes] } : result;
  const reportUrl = inputs.linkReport ? `${context.runUrl}#artifacts` : undefined;
  const source = { name: inputs.name, commit: context.commit, url: context.runUrl, reportUrl };
  const options = { acceptance, acceptLabel: pull ? inputs.acceptLabel : undefined, source };
  const exitCode = acceptance ? EXIT_CODES.pass : exitCodeOf(result);
  const green = exitCode === EXIT_CODES.pass;
  const report: Report = {
    title: formatVerdictSentence(result, acceptance),
    green,
    annotations: await createHeadAnnotations(step, result, green),
    render: (maxBytes) => renderMarkdown(shown, { ...options, maxBytes }),
  };

  process.exitCode = exitCode;
  core.setOutput("green", report.green);
  core.setOutput("accepted", acceptance !== undefined);
  if (!report.green) core.error(escapeTerminalText(report.title));
  else if (result.verdict !== "pass") core.notice(escapeTerminalText(report.title));
  await core.summary.addRaw(report.render(SUMMARY_LIMIT)).write();
  const hasCheckRun = github && (await postReport(step, github, pull, report));
  if (!hasCheckRun) printAnnotations(report.annotations);
}

async function readLabel(
  step: Step,
  github: GitHub,
  pull: number | undefined,
  result: Result,
): Promise<AcceptanceLookup> {
  const { inputs, context } = step;
  const label = inputs.acceptLabel;
  let finding = await tryGitHubRequest("check the label", "pull-requests: read, actions: read", () =>
    pull ? findAcceptance(github, context, { pull, label }) : findMergedAcceptance(github, context, label),
  );
  if (finding?.acceptance && (await includesUngatedEntries(step, result))) {
    finding = {
      refusal: `The label \`${label}\` does not cover the pull requests ahead in the merge queue, which have not passed. Queue this one again once they have merged.`,
    };
  }
  if (finding?.refusal) core.warning(escapeTerminalText(finding.refusal));
  return finding ?? {};
}

/** Whether `result` also covers earlier queue entries that would merge, without passing, if it were accepted. */
async function includesUngatedEntries(step: Step, { sides }: Result): Promise<boolean> {
  const previousEntry = step.context.payload.merge_group?.base_sha;
  if (!previousEntry || !sides || sides.base.commit === previousEntry) return false;
  const isGated = await connectMergeQueue(step);
  return !(await isGated?.(previousEntry));
}

/** Returns whether the commit has a check run, from this run or a newer one. */
async function postReport(
  { inputs, context }: Step,
  github: GitHub,
  pull: number | undefined,
  report: Report,
): Promise<boolean> {
  const { name } = inputs;
  // The comment is about the pull request's own commit, not about the queue's.
  if (inputs.comment && pull && !context.payload.merge_group) {
    await tryGitHubRequest("write the comment", "pull-requests: write", async () => {
      const url = await publishComment(github, context, { pull, name, render: report.render });
      if (url) core.setOutput("comment-url", url);
      else core.info("The comment is left to a newer run.");
    });
  }
  if (!inputs.check) return false;
  const isPublished = await tryGitHubRequest("make the check run", "checks: write", () =>
    publishCheckRun(github, context, { name, ...report }),
  );
  if (isPublished === false) core.info("The check run is left to a newer run.");
  return isPublished !== undefined;
}

/** Turns an error of `request` into a warning, so that a GitHub failure never changes a verdict. */
export async function tryGitHubRequest<Value>(
  description: string,
  permissions: string,
  request: () => Promise<Value>,
): Promise<Value | undefined> {
  try {
    return await request();
  } catch (error) {
    const reason = isForbidden(error)
      ? `the token needs "${permissions}". A fork's or Dependabot's token is read-only; the summary and exit status still hold.`
      : getErrorMessage(error);
    core.warning(escapeTerminalText(`Could not ${description}: ${reason}`));
    return undefined;
  }
}
