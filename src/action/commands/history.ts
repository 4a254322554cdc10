import * as core from "@actions/core";
import { openProject } from "../../commands/history/project.ts";
import { publishHistory } from "../../commands/history/publish.ts";
import { NightlyIssues } from "../../github/nightly-issues.ts";
import { renderHistory, renderHistoryMarkdown } from "../../report/history.ts";
import { renderDashboard } from "../../report/html/dashboard.ts";
import { writeWholeFile } from "../../util/write.ts";
import { createProjectOptions } from "../project.ts";
import { connectStep, type Step } from "../step.ts";

/** An alert does not fail the step: it is reported in an issue, and the dashboard must still be published. */
export async function executeCommand(step: Step): Promise<void> {
  const { token, outbox, dashboard, issues } = step.inputs;
  const { serverUrl, owner, repo } = step.context;
  const github = token && issues ? await connectStep(step, token) : undefined;
  const project = await openProject(createProjectOptions(step));
  const analysis = await publishHistory(project, {
    outbox,
    issues: github && new NightlyIssues(github, project.location),
  });
  core.info(renderHistory(analysis));
  core.setOutput("green", analysis.alerts.length === 0);
  if (dashboard) await writeWholeFile(dashboard, renderDashboard(analysis, `${serverUrl}/${owner}/${repo}`));
  await core.summary.addRaw(renderHistoryMarkdown(analysis)).write();
}
