import { type AcceptanceLookup, findAcceptance, findMergedAcceptance } from "../github/acceptance.ts";
import type { GitHub } from "../github/client.ts";
import { createPushHeadFinder } from "../github/labelled-head.ts";
import { parseQueuedPullRequest } from "../github/pull-request.ts";
import { formatVerdictSentence } from "../report/summary.ts";
import { readResult } from "../result/file.ts";
import { canBeAccepted } from "../result/outcome.ts";
import { getErrorMessage } from "../util/errors.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { type Expansions, getOutputPath } from "./expansions.ts";
import { connectGitHub, writeReports } from "./publish.ts";
import { getLastGatedCommit } from "./sides.ts";

/** Rewrites the reports according to the accept label, and returns a status message. A GitHub error accepts nothing. */
export async function applyAcceptance(
  expansions: Expansions,
  token: string,
  signal: AbortSignal,
): Promise<string> {
  const result = await readResult(getOutputPath(expansions, "result.json"));
  if (!canBeAccepted(result)) return "A label would not change this result.";
  const { acceptance, refusal } = await readLabel(
    await connectGitHub(expansions, token, signal),
    expansions,
  ).catch((error): AcceptanceLookup => ({ refusal: `Could not check the label: ${getErrorMessage(error)}` }));
  const acceptLabel = expansions.github_pr_number ? expansions.noisegate_accept_label : undefined;
  const restart =
    acceptLabel && !acceptance && `Once the label is added, restart the task ${expansions.task_name}.`;
  const notes = [refusal || [], restart || [], result.notes].flat();
  await writeReports(expansions, { ...result, notes }, { acceptance, acceptLabel });
  return escapeTerminalText(refusal ?? formatVerdictSentence(result, acceptance));
}

async function readLabel(github: GitHub, expansions: Expansions): Promise<AcceptanceLookup> {
  const { requester, revision, github_commit, github_pr_number, github_head_branch = "" } = expansions;
  const { noisegate_accept_label: label, branch_name } = expansions;
  if (getLastGatedCommit(expansions)) {
    return {
      refusal:
        "A label accepts only its own pull request, and this result also covers mainline commits that Evergreen skipped.",
    };
  }
  if (requester === "commit") {
    const push = { event: "push", sha: revision, ref: `refs/heads/${branch_name}`, payload: {} };
    return findMergedAcceptance(github, push, label, createPushHeadFinder);
  }
  const isQueued = requester === "github_merge_queue";
  const pull = isQueued ? parseQueuedPullRequest(github_head_branch) : github_pr_number;
  if (!pull) return {};
  const judged = { commit: isQueued ? undefined : github_commit, payload: {} };
  return findAcceptance(github, judged, { pull, label, findHead: createPushHeadFinder });
}
