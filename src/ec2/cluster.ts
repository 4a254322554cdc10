import { randomBytes } from "node:crypto";
import { getKeys } from "micro-key-producer/ssh.js";
import { DEFAULT_OPTIONS } from "../config/tuning-options.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { createUserData, formatShellVariables } from "./boot-files.ts";
import { hasErrorCode } from "./codes.ts";
import { createPlacementGroup, createSecurityGroup, retryUntilVisible } from "./groups.ts";
import { createLaunchRequest, getSnapshotGib } from "./launch.ts";
import { DATA_DEVICE, NODE_USER, TAGS } from "./names.ts";
import { CapacityLostError, getStatusKey, NodeMonitor } from "./node-monitor.ts";
import type { Candidate, ClusterPlan } from "./plan-clusters.ts";
import { listNodeRoles } from "./requests.ts";
import { type TagValues, terminateInstances } from "./resources.ts";
import type { LaunchSession } from "./session.ts";

export const TUNER = "tune.cjs";
/** The timeout for a runner to come online after the last node is ready. */
export const REGISTRATION_MS = 180_000;

const CAPACITY_ERRORS = [
  "InsufficientInstanceCapacity",
  "InsufficientCapacity",
  "InsufficientVolumeCapacity",
  "InsufficientFreeAddressesInSubnet",
  // The type is offered in the zone, but not with this tenancy or volume.
  "Unsupported",
];

export interface ClusterNode {
  readonly name: string;
  readonly role: string;
  readonly instanceId: string;
  /** The public address if the stack assigns one, and otherwise the private address. */
  readonly address: string;
  readonly privateAddress: string;
  readonly hostKey: string;
}

export interface Cluster {
  readonly name: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly image: string;
  /** The hourly price of one node in USD, if known. */
  readonly price?: number;
  /** The driver is first. */
  readonly nodes: readonly ClusterNode[];
  /** The working and data directory of each node. */
  readonly directory: string;
  /** An SSH private key that only this cluster's nodes accept. */
  readonly privateKey: string;
}

export interface BootedCluster {
  readonly cluster: Cluster;
  /** The name of the launch that succeeded. */
  readonly launch: string;
  readonly watch: NodeMonitor;
}

interface Preparation {
  readonly plan: ClusterPlan;
  readonly tags: TagValues;
  readonly securityGroup: string;
  readonly keys: { readonly publicKey: string; readonly privateKey: string };
}

export function getBootSettingsKey(launch: string): string {
  return `${launch}/orders`;
}

/** Launches a cluster on the first candidate with capacity, and waits for its nodes. A slow node is never replaced. */
export async function bootCluster(
  session: LaunchSession,
  plan: ClusterPlan,
  index: number,
): Promise<BootedCluster> {
  const name = `${session.prefix}${index}`;
  const tags = { ...session.tags, [TAGS.cluster]: plan.name };
  const securityGroup = await createSecurityGroup(session.aws.ec2, {
    name,
    vpc: plan.candidates[0].subnet.VpcId,
    tags,
    sshFrom: session.sshFrom,
  });
  const preparation = { plan, tags, securityGroup, keys: getKeys(randomBytes(32), name) };
  const capacityErrors: string[] = [];
  for (const [attempt, candidate] of plan.candidates.entries()) {
    session.signal.throwIfAborted();
    const location = `${candidate.type.InstanceType} in ${candidate.subnet.AvailabilityZone}`;
    session.onStep(`${plan.name}: launching ${listNodeRoles(plan).length} x ${location}`);
    try {
      return await tryCandidate(session, preparation, candidate, `${name}-${attempt}`);
    } catch (error) {
      if (hasErrorCode(error, "VcpuLimitExceeded", "InstanceLimitExceeded", "UnauthorizedOperation")) {
        throw new UserError(
          `EC2 refused to launch ${plan.name}. \`noisegate ec2 check\` tests the required quotas and permissions. ${getErrorMessage(error)}`,
        );
      }
      if (!(error instanceof CapacityLostError || hasErrorCode(error, ...CAPACITY_ERRORS))) throw error;
      capacityErrors.push(`  ${location}: ${getErrorMessage(error)}`);
    }
  }
  throw new UserError(
    [
      `EC2 has insufficient capacity for ${plan.name}. Try later, or add to ec2.instanceTypes.`,
      ...capacityErrors,
    ].join("\n"),
  );
}

async function tryCandidate(
  session: LaunchSession,
  preparation: Preparation,
  candidate: Candidate,
  launch: string,
): Promise<BootedCluster> {
  const { plan, tags, securityGroup, keys } = preparation;
  const { ec2 } = session.aws;
  // A placement group is bound to the zone of its first instance, so each attempt creates one.
  const placementGroup = plan.settings.placementGroup ? launch : undefined;
  if (placementGroup) await createPlacementGroup(ec2, placementGroup, tags);
  const settingsUrl = await publishSettings(session, preparation, launch);
  const request = createLaunchRequest(session.stack, {
    plan,
    candidate,
    name: launch,
    securityGroup,
    placementGroup,
    tags,
    userData: createUserData(session.deadline, settingsUrl),
  });
  session.signal.throwIfAborted();
  const { Instances = [] } = await retryUntilVisible(() => ec2.runInstances(request), session.signal);
  const instances = Instances.toSorted((a, b) => Number(a.AmiLaunchIndex) - Number(b.AmiLaunchIndex));
  const roles = listNodeRoles(plan);
  const names = roles.map((role, nodeIndex) =>
    nodeIndex === 0 ? role : `${role}-${nodeIndex - roles.indexOf(role, 1)}`,
  );
  const displayNames = names.map((name) => `${plan.name}/${name}`);
  const watch = new NodeMonitor(session, launch, displayNames, instances);
  const ready = await watch
    .waitUntilReady((phase) => session.onStep(`${plan.name}: ${phase}`))
    .catch(async (error) => {
      if (error instanceof CapacityLostError) await terminateInstances(ec2, instances);
      throw error;
    });
  const nodes = ready.map(({ instance, hostKey }, nodeIndex) => ({
    name: String(names[nodeIndex]),
    role: String(roles[nodeIndex]),
    instanceId: String(instance.InstanceId),
    address: String(session.stack.publicAddresses ? instance.PublicIpAddress : instance.PrivateIpAddress),
    privateAddress: String(instance.PrivateIpAddress),
    hostKey,
  }));
  const cluster = {
    name: plan.name,
    instanceType: String(candidate.type.InstanceType),
    zone: String(candidate.subnet.AvailabilityZone),
    image: String(plan.image.ImageId),
    price: candidate.price,
    nodes,
    directory: getWorkDirectory(plan),
    privateKey: keys.privateKey,
  };
  return { cluster, launch, watch };
}

function getWorkDirectory({ tuning }: ClusterPlan): string {
  return `${(tuning.dataVolume || DEFAULT_OPTIONS.dataVolume).mount}/noisegate`;
}

/** Uploads the boot script's settings, and returns their presigned URL. One URL per node would exceed the user data limit. */
async function publishSettings(
  session: LaunchSession,
  { plan, keys }: Preparation,
  launch: string,
): Promise<string> {
  const expires = session.readyBy + REGISTRATION_MS;
  const links = session.bootstrapStore.createPresignedUrls(expires);
  const runner = session.runnerPrograms?.[plan.architecture];
  const { dataVolume } = plan.tuning;
  const profile = {
    ...plan.tuning,
    // Otherwise a mount failure would silently put the data on the root volume.
    dataVolume: dataVolume && { ...dataVolume, required: true },
  };
  const settings = formatShellVariables({
    STATUS_URLS: await Promise.all(
      listNodeRoles(plan).map((_, index) => links.put(getStatusKey(launch, index))),
    ),
    REGISTRATION_URL: await links.get(getBootSettingsKey(launch)),
    TUNER_URL: await links.get(TUNER),
    URLS_EXPIRE: Math.floor(expires / 1000),
    PROFILE: JSON.stringify(profile),
    SETUP: plan.settings.setup,
    SNAPSHOT_GIB: getSnapshotGib(plan.image),
    DATA_DEVICE,
    DATA_GIB: plan.settings.volume.size,
    NODE_USER,
    WORK_DIRECTORY: getWorkDirectory(plan),
    AUTHORIZED_KEY: keys.publicKey,
    RUNNER_URL: runner?.url,
    RUNNER_SHA256: runner?.sha256,
    RUNNER_DOWNLOAD_TOKEN: runner?.downloadToken,
  });
  await session.bootstrapStore.write(`${launch}/settings`, settings);
  return links.get(`${launch}/settings`);
}
