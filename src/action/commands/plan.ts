import * as core from "@actions/core";
import { describePricedPlan, planShardsWithCost } from "../../ec2/plan.ts";
import { getUntrustedReason } from "../../github/context.ts";
import { findEarlierRun, getReuseMarker } from "../../github/earlier-run.ts";
import { escapeTerminalLines } from "../../util/escape.ts";
import { requireArtifactName } from "../inputs.ts";
import { tryGitHubRequest } from "../publishing.ts";
import { createShardOptions } from "../session.ts";
import { connectStep, type Step } from "../step.ts";

export async function executeCommand(step: Step): Promise<void> {
  requireArtifactName(step.inputs);
  const untrusted = getUntrustedReason(step.context, step.inputs.ref);
  const isOnEc2 = Boolean(step.inputs.role) && untrusted === undefined;
  const plan = await planShardsWithCost(await createShardOptions(step), isOnEc2);
  const { pull_request } = step.context.payload;
  const marker = pull_request && getReuseMarker(step.inputs.name, pull_request);
  const earlier = marker && (await findReusableRun(step, marker));
  const names = earlier ? [] : plan.shards.map(({ name }) => name);
  if (earlier) core.info(`The commit and base branch are unchanged, so the result of run ${earlier} stands.`);
  else core.info(escapeTerminalLines(describePricedPlan(plan)).join("\n"));
  if (untrusted && names.length > 0) core.info(`${untrusted}, so it gets a hosted runner and no secrets.`);
  core.setOutput("commit", plan.patch);
  core.setOutput("base", plan.base);
  core.setOutput("clusters", names.join(","));
  core.setOutput(
    "matrix",
    names.map((cluster) => ({ cluster })),
  );
  if (!earlier) core.setOutput("estimate", { shards: plan.shards, cost: plan.cost });
  core.setOutput("trusted", untrusted === undefined);
  if (marker) core.setOutput("reuse-marker", marker);
  if (earlier) core.setOutput("earlier-run", earlier);
}

async function findReusableRun(step: Step, marker: string): Promise<number | undefined> {
  const { context, inputs } = step;
  const { action = "", changes } = context.payload;
  const isMetadataChange = ["labeled", "unlabeled", "edited"].includes(action) && !changes?.base;
  // A re-run is a request to measure again.
  if (!isMetadataChange || context.run.attempt > 1 || !inputs.token) return undefined;
  const github = await connectStep(step, inputs.token);
  return tryGitHubRequest("look for an earlier result", "actions: read", () =>
    findEarlierRun(github, context, marker),
  );
}
