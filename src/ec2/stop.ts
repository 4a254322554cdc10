import { setTimeout as sleep } from "node:timers/promises";
import type { Instance } from "@aws-sdk/client-ec2";
import type { Runners } from "../github/runners.ts";
import type { Cost } from "../result/cost.ts";
import { UserError } from "../util/errors.ts";
import { formatCount } from "../util/format.ts";
import { waitForAll } from "../util/promises.ts";
import type { Aws } from "./aws.ts";
import { BootstrapStore } from "./bootstrap-store.ts";
import { computeInstanceCost } from "./cost.ts";
import { retryUntilVisible } from "./groups.ts";
import { getNamePrefix, getTagValue, type RunId, requireRunName, TAGS } from "./names.ts";
import { leaveQueue, readTickets, type Ticket } from "./queue.ts";
import { deleteGroups, findInstances, isLive, terminateInstances } from "./resources.ts";
import { readStack } from "./stack.ts";

const POLL_MS = 2000;
/** How long to poll for admitted nodes that DescribeInstances does not list yet. */
const VISIBILITY_TIMEOUT_MS = 30_000;
/** Bare metal can take longer than this to terminate. Its groups are free, and the reaper deletes them. */
const TERMINATION_TIMEOUT_MS = 300_000;

export interface StopOptions extends RunId {
  readonly aws: Aws;
  readonly runners?: Runners;
  onStep?(text: string): void;
}

/** Deletes a run's resources by tag. It is idempotent. Returns the cost, if EC2 still lists the instances. */
export async function stop(options: StopOptions): Promise<Cost | undefined> {
  const { aws, run, runners, onStep = () => {} } = options;
  requireRunName(run);
  const reading = readStack(aws, options.stack);
  const ticket = reading
    .then((stack) => readTickets(aws, stack))
    .then(({ queue }) => queue.find((found) => found.run === run && found.admitted))
    // The nodes must terminate even if the stack cannot be read. That error is thrown below.
    .catch(() => undefined);
  const termination = terminateNodes(options, ticket);
  // The stack error is first, because it is the likely cause of any other.
  await waitForAll<unknown>([
    reading,
    termination,
    termination.then(async () => leaveQueue(aws, await reading, (one) => one.run === run)),
    runAfterSettled(termination, async () => new BootstrapStore(aws, await reading, run).clear()),
    runAfterSettled(termination, async () => {
      const busy = (await runners?.removeAll(getNamePrefix(options))) ?? [];
      if (busy.length > 0)
        onStep(`GitHub still counts ${busy.join(", ")} as busy, and removes it within a day`);
    }),
  ]);
  const instances = await termination;
  const newest = instances.toSorted((a, b) => Number(a.LaunchTime) - Number(b.LaunchTime)).at(-1);
  if (!newest) return undefined;
  return computeInstanceCost(
    instances.filter((one) => getTagValue(one, TAGS.start) === getTagValue(newest, TAGS.start)),
  );
}

function runAfterSettled(first: Promise<unknown>, next: () => Promise<void>): Promise<void> {
  return first.then(next, next);
}

/** Polls, because EC2 is eventually consistent and a group can be deleted only after its instances terminate. */
async function terminateNodes(
  options: StopOptions,
  ticket: Promise<Ticket | undefined>,
): Promise<Instance[]> {
  const { ec2 } = options.aws;
  const tags = { [TAGS.stack]: options.stack, [TAGS.run]: options.run };
  const startTime = Date.now();
  const ended = new Set<string | undefined>();
  for (;;) {
    const instances = await findInstances(ec2, tags);
    const live = instances.filter(isLive);
    await terminateInstances(ec2, live);
    const fresh = live.filter(({ InstanceId }) => !ended.has(InstanceId));
    for (const { InstanceId } of fresh) ended.add(InstanceId);
    if (fresh.length > 0) options.onStep?.(`Terminating ${formatCount(fresh.length, "node")}`);

    const { start, nodes = 0 } = (await ticket) ?? {};
    const seen = instances.filter((instance) => getTagValue(instance, TAGS.start) === start).length;
    const allTerminated = instances.every((instance) => instance.State?.Name === "terminated");
    // EC2 may still list a deleted group, whose tags IAM no longer finds.
    const inUse = !allTerminated || (await retryUntilVisible(() => deleteGroups(ec2, tags))) > 0;
    const elapsedMs = Date.now() - startTime;
    if (!inUse && (seen >= nodes || elapsedMs > VISIBILITY_TIMEOUT_MS)) return instances;
    if (elapsedMs > TERMINATION_TIMEOUT_MS) {
      if (live.length > 0)
        throw new UserError(`EC2 has not terminated ${live[0]?.InstanceId}. Run stop again.`);
      options.onStep?.("The nodes are still shutting down. The reaper deletes their groups");
      return instances;
    }
    await sleep(POLL_MS);
  }
}
