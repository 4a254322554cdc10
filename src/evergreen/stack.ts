import { copyFile, rm } from "node:fs/promises";
import { connectAws } from "../ec2/aws.ts";
import { keyFolder, saveInventories } from "../ec2/inventory.ts";
import { DEFAULT_STACK } from "../ec2/names.ts";
import { chooseCluster } from "../ec2/run.ts";
import { sshRange } from "../ec2/ssh-clusters.ts";
import { start } from "../ec2/start.ts";
import { type StopOptions, stop } from "../ec2/stop.ts";
import { describeCost } from "../result/describe-cost.ts";
import { hashText } from "../util/hash.ts";
import { getOutputPath } from "./expansions.ts";
import { resolveSessionOptions, type Step } from "./steps.ts";

/** The one-hour session of `ec2.assume_role`, minus a safety margin. */
const CREDENTIAL_SECONDS = 57 * 60;

/** The run name is derived from the task ID and execution, so start and stop agree and a restart gets a new one. */
function getRunOptions({ expansions, progress }: Step): StopOptions {
  const { task_id, execution, noisegate_stack = DEFAULT_STACK, noisegate_stack_region: region } = expansions;
  const run = `evg-${hashText(task_id, 16)}-${execution}`;
  return { aws: connectAws({ region }), stack: noisegate_stack, run, onStep: progress?.step };
}

/** Starts this shard's cluster. Without a shard, starts the largest cluster, on which the tasks run sequentially. */
export async function startCluster(step: Step): Promise<void> {
  const { expansions, signal } = step;
  const { noisegate_shard: shard, noisegate_ssh_from } = expansions;
  const cloud = getRunOptions(step);
  const clusters = await chooseCluster({
    ...(await resolveSessionOptions(step)),
    ...cloud,
    clusters: shard ? [shard] : [],
  });
  const started = await start({
    ...cloud,
    clusters,
    credentialSeconds: CREDENTIAL_SECONDS,
    sshFrom: await sshRange(noisegate_ssh_from),
    signal,
  });
  const directory = await keyFolder(getOutputPath(expansions, "cluster"));
  for (const { inventory } of await saveInventories(started.clusters, directory))
    await copyFile(inventory, getOutputPath(expansions, "inventory.json"));
}

export async function stopCluster(step: Step): Promise<void> {
  await rm(getOutputPath(step.expansions, "cluster"), { recursive: true, force: true });
  const cost = await stop(getRunOptions(step));
  console.log(cost ? `Stopped: ${describeCost(cost)}` : "EC2 lists no node of this task.");
}
