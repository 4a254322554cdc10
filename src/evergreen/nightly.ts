import type { Analysis } from "../commands/history/analysis.ts";
import { createMeasurer } from "../commands/history/measurer.ts";
import { runNightly } from "../commands/history/nightly.ts";
import { getRepositoryUrl, openProject, type ProjectOptions } from "../commands/history/project.ts";
import { publishHistory } from "../commands/history/publish.ts";
import { takeSnapshot } from "../commands/history/snapshot.ts";
import { createDirectoryStore } from "../commands/history/stores/directory.ts";
import { openBucketStore } from "../ec2/history-store.ts";
import { NightlyIssues } from "../github/nightly-issues.ts";
import { formatAlertTitle, renderHistory } from "../report/history.ts";
import { renderDashboard } from "../report/html/dashboard.ts";
import { renderTerminal } from "../report/terminal.ts";
import { writeWholeFile } from "../util/write.ts";
import { getOutputPath } from "./expansions.ts";
import { connectGitHub, writeDocument } from "./publish.ts";
import { findSides } from "./sides.ts";
import { resolveSessionOptions, type Step } from "./steps.ts";

/** A nightly run takes its reference commit from the history, so skipped mainline commits do not affect it. */
function withParentBase(step: Step): Step {
  return { ...step, expansions: { ...step.expansions, noisegate_mainline_base: "parent" } };
}

async function getProjectOptions(step: Step): Promise<ProjectOptions> {
  const { expansions } = withParentBase(step);
  const { cwd } = await findSides(expansions);
  return {
    cwd,
    config: expansions.noisegate_config,
    shard: expansions.noisegate_shard,
    openBucket: openBucketStore,
  };
}

export async function fetchHistory(step: Step): Promise<void> {
  await takeSnapshot(await getProjectOptions(step), getOutputPath(step.expansions, "history"));
}

/** Exits with 0 even if the run failed, so that the next step stores its result. That step fails the task. */
export async function measureNightlyRun(step: Step): Promise<void> {
  const { expansions, signal, progress } = step;
  const { result } = await runNightly({
    project: await openProject({
      ...(await getProjectOptions(step)),
      store: getOutputPath(expansions, "history"),
    }),
    measure: createMeasurer({
      ...(await resolveSessionOptions(withParentBase(step))),
      artifacts: {},
      shard: expansions.noisegate_shard,
    }),
    reference: expansions.noisegate_base,
    outbox: createDirectoryStore(getOutputPath(expansions, "outbox")),
    signal,
    onStep: progress?.step,
  });
  console.log(renderTerminal(result));
}

export async function publishNightlyRun(step: Step): Promise<void> {
  const { expansions, signal } = step;
  const token = process.env.GITHUB_TOKEN;
  const project = await openProject(await getProjectOptions(step));
  const analysis = await publishHistory(project, {
    outbox: getOutputPath(expansions, "outbox"),
    issues: token
      ? new NightlyIssues(await connectGitHub(expansions, token, signal), project.location)
      : undefined,
  });
  console.log(renderHistory(analysis));
  await writeWholeFile(
    getOutputPath(expansions, "dashboard.html"),
    renderDashboard(analysis, await getRepositoryUrl(project)),
  );
  await writeDocument(expansions, "test-results.json", createTestResults(analysis));
}

/** A failed test for a run that failed, and for each open alert. */
function createTestResults(analysis: Analysis): object {
  const now = Date.now() / 1000;
  const common = { start: now, end: now, log_raw: renderHistory(analysis) };
  const measured = { test_file: "noisegate/measured", status: analysis.failure ? "fail" : "pass", ...common };
  return {
    results: [
      measured,
      ...analysis.alerts.map((alert) => ({ test_file: formatAlertTitle(alert), status: "fail", ...common })),
    ],
  };
}
