import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { Runners } from "../github/runners.ts";
import { describeCost } from "../result/describe-cost.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import type { Aws } from "./aws.ts";
import { formatShellVariables } from "./boot-files.ts";
import { BootstrapStore } from "./bootstrap-store.ts";
import {
  type BootedCluster,
  bootCluster,
  type Cluster,
  getBootSettingsKey,
  REGISTRATION_MS,
  TUNER,
} from "./cluster.ts";
import { plannedCost } from "./cost.ts";
import { formatInventory } from "./inventory.ts";
import { getNamePrefix, type RunId, requireRunName, TAGS } from "./names.ts";
import { planClusters } from "./plan-clusters.ts";
import { waitForCapacity } from "./queue.ts";
import { type ClusterRequest, countNodes } from "./requests.ts";
import type { LaunchSession } from "./session.ts";
import { readStack } from "./stack.ts";
import { stop } from "./stop.ts";

/** Where the boot script puts the key on a driver that is a runner. */
const DRIVER_KEY = "/opt/noisegate/cluster.key";

export interface StartOptions extends RunId {
  readonly aws: Aws;
  readonly clusters: readonly ClusterRequest[];
  /** The lifetime of AWS credentials that cannot be renewed. The queue timeout is shortened to leave time to boot. */
  readonly credentialSeconds?: number;
  /** Registers each driver as a GitHub runner. */
  readonly runners?: Runners;
  /** An IPv4 range that may reach the nodes by SSH. */
  readonly sshFrom?: string;
  readonly signal?: AbortSignal;
  onStep?(text: string): void;
}

export interface Started {
  /** In request order. `label` is the `runs-on` label of the cluster's driver. */
  readonly clusters: readonly (Cluster & { readonly label?: string })[];
  readonly deadline: Date;
}

/** Starts all clusters or none: a start that fails or is cancelled deletes the resources that it created. */
export function start(options: StartOptions): Promise<Started> {
  return startAll(options).catch((error) => {
    throw options.signal?.aborted ? new UserError("The start was cancelled.") : error;
  });
}

async function startAll(options: StartOptions): Promise<Started> {
  const { aws, run, clusters, runners, onStep = () => {} } = options;
  requireRunName(run);
  if (clusters.length === 0) throw new UserError("Name at least one cluster to start.");
  const stack = await readStack(aws, options.stack);
  const plans = await planClusters(aws, stack, clusters);
  // Fetched before launching, so that invalid GitHub credentials incur no cost.
  const runnerPrograms = await runners?.listPrograms();
  const tuner = await readFile(createRequire(import.meta.url).resolve("#tuner"), "utf8");
  const getMaxSetting = (key: "maxMinutes" | "queueTimeout" | "bootTimeout"): number =>
    Math.max(...clusters.map(({ settings }) => settings[key]));
  onStep(`Each hour: ${describeCost(plannedCost(plans, 60))}`);
  options.signal?.throwIfAborted();

  const { credentialSeconds = Infinity } = options;
  const queueSeconds = Math.min(
    getMaxSetting("queueTimeout"),
    credentialSeconds - getMaxSetting("bootTimeout"),
  );
  const token = randomBytes(4).toString("hex");
  const deadline = await waitForCapacity(
    aws,
    stack,
    { run, start: token, nodes: countNodes(clusters) },
    { minutes: getMaxSetting("maxMinutes"), timeout: queueSeconds, signal: options.signal, onStep },
  );
  try {
    const failure = new AbortController();
    const session: LaunchSession = {
      aws,
      stack,
      bootstrapStore: new BootstrapStore(aws, stack, run),
      prefix: `${getNamePrefix(options)}${token}-`,
      tags: {
        [TAGS.stack]: stack.name,
        [TAGS.run]: run,
        [TAGS.start]: token,
        [TAGS.deadline]: deadline.toISOString(),
      },
      deadline,
      readyBy: Date.now() + getMaxSetting("bootTimeout") * 1000,
      runnerPrograms,
      sshFrom: options.sshFrom,
      signal: AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]),
      onStep,
    };
    await session.bootstrapStore.write(TUNER, tuner);
    const booted = await awaitAllOrAbort(
      failure,
      plans.map((plan, index) => bootCluster(session, plan, index)),
    );
    // Register last, because GitHub removes a runner that is idle for a few minutes.
    if (runners) {
      await awaitAllOrAbort(
        failure,
        booted.map((one) => registerDriver(session, runners, one)),
      );
    }
    // The nodes run the patch's code next, so delete the objects that their presigned URLs can read.
    await session.bootstrapStore.clear();
    onStep(`Ready. The nodes terminate at ${deadline.toISOString()} at the latest`);
    return {
      clusters: booted.map(({ cluster, launch }) => ({ ...cluster, label: runners && launch })),
      deadline,
    };
  } catch (error) {
    onStep("The start did not finish. Deleting its resources");
    await stop(options).catch((stopError) =>
      onStep(`Stopping failed too, so run it again: ${getErrorMessage(stopError)}`),
    );
    throw error;
  }
}

/** The first failure aborts the others, and is thrown after all have settled, so no launch can follow the cleanup. */
async function awaitAllOrAbort<Value>(failure: AbortController, work: Promise<Value>[]): Promise<Value[]> {
  await Promise.all(work.map((one) => one.catch((error) => failure.abort(error))));
  failure.signal.throwIfAborted();
  return Promise.all(work);
}

async function registerDriver(
  session: LaunchSession,
  runners: Runners,
  booted: BootedCluster,
): Promise<void> {
  const { cluster, launch, watch } = booted;
  session.signal.throwIfAborted();
  const runner = await runners.register(launch);
  const otherNodes = cluster.nodes.slice(1);
  const registration = formatShellVariables({
    JIT_CONFIG: runner.jitConfig,
    KEY_FILE: DRIVER_KEY,
    PRIVATE_KEY: cluster.privateKey,
    INVENTORY: formatInventory(cluster, DRIVER_KEY, "driver"),
    NODE_ADDRESSES: otherNodes.map(({ privateAddress }) => privateAddress),
    KNOWN_HOSTS: otherNodes.map(({ privateAddress, hostKey }) => `${privateAddress} ${hostKey}`).join("\n"),
  });
  await session.bootstrapStore.write(getBootSettingsKey(launch), registration);
  const registrationDeadline = Date.now() + REGISTRATION_MS;
  while (!(await runners.isOnline(runner.id))) {
    await watch.check();
    if (Date.now() > registrationDeadline)
      throw await watch.createBootError(0, "did not come online as a runner");
    await watch.pause();
  }
  session.onStep(`${cluster.name}: the runner ${launch} is online`);
}
