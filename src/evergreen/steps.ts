import { rm } from "node:fs/promises";
import { run } from "../commands/run.ts";
import { buildArtifacts } from "../commands/shards/build.ts";
import { gate } from "../commands/shards/gate.ts";
import { planShards } from "../commands/shards/plan-shards.ts";
import { describePricedPlan, planShardsWithCost } from "../ec2/plan.ts";
import type { SessionOptions } from "../experiment/session.ts";
import { renderTerminal } from "../report/terminal.ts";
import { catchAsErrorResult } from "../result/create-result.ts";
import { writeResult } from "../result/file.ts";
import { canBeAccepted } from "../result/outcome.ts";
import type { Result } from "../result/result.ts";
import { escapeTerminalLines } from "../util/escape.ts";
import { createShardTestResults } from "./documents.ts";
import { type Expansions, getOutputPath, getRawSettings, requireSettings } from "./expansions.ts";
import { generateProject } from "./generate.ts";
import { countClusterNodes } from "./nodes.ts";
import { writeDocument, writeReports } from "./publish.ts";
import { addSideNames, createSessionOptions, findSides } from "./sides.ts";

// A step that produces a result exits with 0 for any verdict: a failed command would end the task before its
// reports are attached. The test results fail the task.

/** One call of the CLI by one of the plugin's functions. */
export interface Step extends Pick<SessionOptions, "progress"> {
  readonly expansions: Expansions;
  readonly signal: AbortSignal;
}

export async function resolveSessionOptions({ expansions, signal, progress }: Step): Promise<SessionOptions> {
  return { ...createSessionOptions(expansions, await findSides(expansions)), signal, progress };
}

/** Measures each shard sequentially on this host, and computes the combined verdict. */
export function runAllShards(step: Step): Promise<void> {
  const { expansions } = step;
  return produceAndReport(step, async (sessionOptions) => {
    const options = { ...sessionOptions, ignoreClusterCounts: true };
    const results: string[] = [];
    for (const { name } of (await planShards(options)).shards) {
      const file = getOutputPath(expansions, "shards", `${name}.json`);
      const result = await run({ ...options, shard: name, logs: getOutputPath(expansions, "logs", name) });
      await writeResult(file, result);
      results.push(file);
      // A task that only the base fails can be accepted, but not while another shard is missing.
      if (result.verdict === "error" && !(canBeAccepted(result) && result.plan)) break;
    }
    return gate({ ...options, results });
  });
}

export async function generateTasks(step: Step): Promise<void> {
  const options = await resolveSessionOptions(step);
  const plan = await planShardsWithCost(options, step.expansions.noisegate_nodes === "stack");
  console.log(escapeTerminalLines(describePricedPlan(plan)).join("\n"));
  const clustered = [...(await countClusterNodes(options))].flatMap(([shard, count]) =>
    count > 0 ? [shard] : [],
  );
  const project = generateProject(step.expansions, {
    plan,
    clustered,
    settings: getRawSettings(process.env),
  });
  await writeDocument(step.expansions, "tasks.json", project);
}

export async function buildSide(step: Step): Promise<void> {
  const options = { ...(await resolveSessionOptions(step)), artifacts: {} };
  await buildArtifacts({ ...options, output: getOutputPath(step.expansions, "builds") });
}

export async function measureShard(step: Step): Promise<void> {
  const { expansions } = step;
  requireSettings(expansions, "Only a generated task measures one shard", "noisegate_shard");
  const shard = expansions.noisegate_shard;
  const result = await catchAsErrorResult(async () => run({ ...(await resolveSessionOptions(step)), shard }));
  console.log(renderTerminal(result));
  await writeResult(getOutputPath(expansions, "result.json"), result);
  await writeDocument(expansions, "test-results.json", createShardTestResults(result));
}

export function judgeShards(step: Step): Promise<void> {
  return produceAndReport(step, (options) =>
    gate({ ...options, results: [getOutputPath(step.expansions, "shards")] }),
  );
}

async function produceAndReport(
  step: Step,
  produce: (options: SessionOptions) => Promise<Result>,
): Promise<void> {
  const { expansions, signal, progress } = step;
  // The tasks of a group share a working directory.
  await rm(getOutputPath(expansions, "check-run.json"), { force: true });
  const result = await catchAsErrorResult(async () => {
    const checkout = await findSides(expansions);
    const produced = await produce({ ...createSessionOptions(expansions, checkout), signal, progress });
    return addSideNames(produced, expansions, checkout);
  });
  console.log(renderTerminal(result));
  await writeReports(expansions, result);
}
