import * as core from "@actions/core";
import { start } from "../../ec2/start.ts";
import { stop } from "../../ec2/stop.ts";
import { requireOpenPullRequest } from "../../github/pull-request.ts";
import { UserError } from "../../util/errors.ts";
import { connectCloud, getRequestedClusters } from "../cloud.ts";
import type { Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  requireOpenPullRequest(step.context);
  const cloud = connectCloud(step);
  if (!cloud.runners) {
    throw new UserError(
      'To register runners, give the inputs "app-id" and "app-private-key", or "runner-token".',
    );
  }
  const clusters = await getRequestedClusters(step);
  const attempt = Number(process.env.GITHUB_RUN_ATTEMPT);
  // An earlier attempt whose stop job failed still holds the run's name.
  if (attempt > 1) await stop(cloud);
  const started = await start({ ...cloud, clusters, signal: step.signal });
  const matrix = started.clusters.map(({ name, label }, index) => ({ cluster: name, label, index }));
  core.setOutput("matrix", matrix);
  core.setOutput("label", matrix[0]?.label);
  core.setOutput("attempt", attempt);
}
