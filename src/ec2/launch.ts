import type { BlockDeviceMapping, Image, RunInstancesRequest } from "@aws-sdk/client-ec2";
import { ROOT_VOLUME } from "../config/ec2-constants.ts";
import { DATA_DEVICE, TAGS } from "./names.ts";
import type { Candidate, ClusterPlan } from "./plan-clusters.ts";
import { listNodeRoles } from "./requests.ts";
import { createTagList, type TagValues } from "./resources.ts";
import type { Stack } from "./stack.ts";

export interface Launch {
  readonly plan: ClusterPlan;
  readonly candidate: Candidate;
  /** Unique to this launch attempt. It is the client token, which makes a retried request idempotent. */
  readonly name: string;
  readonly securityGroup: string;
  readonly placementGroup?: string;
  readonly tags: TagValues;
  readonly userData: string;
}

/** Builds one all-or-nothing RunInstances request for a whole cluster. */
export function createLaunchRequest(stack: Stack, launch: Launch): RunInstancesRequest {
  const { plan, candidate } = launch;
  const { tenancy, volume } = plan.settings;
  const count = listNodeRoles(plan).length;
  const tags = createTagList({
    ...launch.tags,
    ...(candidate.price ? { [TAGS.price]: candidate.price.toFixed(5) } : {}),
    Name: `noisegate ${plan.name}`,
  });
  return {
    LaunchTemplate: { LaunchTemplateId: stack.templates[plan.architecture], Version: "$Latest" },
    ClientToken: launch.name,
    MinCount: count,
    MaxCount: count,
    ImageId: plan.image.ImageId,
    InstanceType: candidate.type.InstanceType,
    CpuOptions: plan.tuning.noSmt ? getSingleThreadCpuOptions(candidate) : undefined,
    Placement: { Tenancy: tenancy === "shared" ? "default" : tenancy, GroupName: launch.placementGroup },
    NetworkInterfaces: [
      {
        DeviceIndex: 0,
        SubnetId: candidate.subnet.SubnetId,
        Groups: [launch.securityGroup],
        AssociatePublicIpAddress: stack.publicAddresses,
        DeleteOnTermination: true,
      },
    ],
    BlockDeviceMappings: [
      ...mapImageVolumes(plan.image),
      {
        DeviceName: DATA_DEVICE,
        Ebs: { ...VOLUME_DEFAULTS, VolumeType: volume.type, VolumeSize: volume.size, Iops: volume.iops },
      },
    ],
    UserData: Buffer.from(launch.userData).toString("base64"),
    TagSpecifications: (["instance", "volume", "network-interface"] as const).map((ResourceType) => ({
      ResourceType,
      Tags: tags,
    })),
  };
}

const VOLUME_DEFAULTS = { Encrypted: true, DeleteOnTermination: true } as const;

/** Graviton and recent AMD types already have one thread per core. Bare metal rejects CpuOptions, and is tuned at boot. */
function getSingleThreadCpuOptions({ type }: Candidate): RunInstancesRequest["CpuOptions"] {
  const { DefaultCores, DefaultThreadsPerCore = 1, ValidThreadsPerCore = [] } = type.VCpuInfo ?? {};
  const applies = !type.BareMetal && DefaultThreadsPerCore > 1 && ValidThreadsPerCore.includes(1);
  return applies ? { CoreCount: DefaultCores, ThreadsPerCore: 1 } : undefined;
}

/** An image may disable DeleteOnTermination, so each of its volumes is overridden here. */
function mapImageVolumes(image: Image): BlockDeviceMapping[] {
  return (image.BlockDeviceMappings ?? [])
    .filter(({ DeviceName, Ebs }) => Ebs && DeviceName !== DATA_DEVICE)
    .map(({ DeviceName }) => ({
      DeviceName,
      Ebs:
        DeviceName === image.RootDeviceName
          ? {
              ...VOLUME_DEFAULTS,
              VolumeType: "gp3",
              VolumeSize: Math.max(ROOT_VOLUME.size, getSnapshotGib(image)),
              Iops: 3000,
              Throughput: ROOT_VOLUME.throughput,
            }
          : VOLUME_DEFAULTS,
    }));
}

/** The size in GiB of the root snapshot, whose blocks EBS loads lazily. */
export function getSnapshotGib({ BlockDeviceMappings = [], RootDeviceName }: Image): number {
  return BlockDeviceMappings.find(({ DeviceName }) => DeviceName === RootDeviceName)?.Ebs?.VolumeSize ?? 0;
}
