import { createHash } from "node:crypto";
import { OUTPUTS, STACK_FORMAT } from "../../../src/ec2/outputs.ts";
import { HOST_KEY, readUserData, readVariables } from "./boot-files.ts";
import { createPriceList } from "./prices.ts";

export const ZONES = ["us-east-1a", "us-east-1b"];
const SHUTDOWN_MS = 6000;

function createInstanceType(InstanceType, architecture, cores, threads, more = {}) {
  return {
    InstanceType,
    ProcessorInfo: { SupportedArchitectures: [architecture] },
    VCpuInfo: {
      DefaultVCpus: cores * threads,
      DefaultCores: cores,
      DefaultThreadsPerCore: threads,
      ValidThreadsPerCore: threads > 1 ? [1, 2] : [1],
    },
    PlacementGroupInfo: { SupportedStrategies: ["cluster", "spread"] },
    ...more,
  };
}

const TYPES = [
  createInstanceType("c6i.8xlarge", "x86_64", 16, 2),
  createInstanceType("c7i.8xlarge", "x86_64", 16, 2),
  createInstanceType("c7g.8xlarge", "arm64", 32, 1),
  createInstanceType("c7i.metal-24xl", "x86_64", 48, 2, { BareMetal: true }),
  createInstanceType("t3.large", "x86_64", 1, 2, { PlacementGroupInfo: { SupportedStrategies: ["spread"] } }),
];

export function createAwsError(name: string, httpStatusCode = 400) {
  return Object.assign(new Error(`${name} from the fake`), { name, $metadata: { httpStatusCode } });
}

function throwAwsError(name: string, status?: number): never {
  throw createAwsError(name, status);
}

/**
 * An in-memory AWS account with the stack deployed. It models what moto lacks and fault injection needs:
 * eventual consistency, idempotent client tokens, groups that stay in use until their instances terminate,
 * and node boots. It reads only `Date.now()`, so it runs on a fake clock.
 */
export function createAccount({ maxNodes = 20, outputs = {}, onRunner = (_jitConfig: string) => {} } = {}) {
  let serial = 0;
  const subnets = outputs.subnets?.split(",") ?? ZONES.map((zone) => `subnet-${zone}`);
  const account = {
    instances: [],
    securityGroups: [],
    placementGroups: [],
    objects: new Map(),
    /** The eventual-consistency delay, in milliseconds, before a new resource is visible. */
    lag: 1000,
    quota: 100_000,
    hasCapacity: (_type: string, _zone: string) => true,
    /** How a node boots: it publishes `status` after `ms`, unless EC2 ends it with the code `ended`. */
    boot: (_instance) => ({ ms: 4000, status: `ready\n${HOST_KEY}\n` }),
    live: () => account.instances.filter((instance) => !instance.endedAt),
    advance: advanceNodes,
    handle(operation: string, input) {
      advanceNodes();
      return operations[operation](input) ?? {};
    },
  };
  const isVisible = (thing) => thing.visibleAt <= Date.now();
  const createResourceFields = (input) => ({
    visibleAt: Date.now() + account.lag,
    Tags: input.TagSpecifications[0].Tags,
  });
  const filterResources = (things, { Filters = [] }) =>
    things
      .filter(isVisible)
      .filter((thing) =>
        Filters.every(({ Name, Values }) =>
          Values.includes(
            Name === "group-name"
              ? thing.GroupName
              : thing.Tags.find(({ Key }) => `tag:${Key}` === Name)?.Value,
          ),
        ),
      );
  const findResource = (things, key, value, code) =>
    things.find((one) => one[key] === value && isVisible(one)) ?? throwAwsError(code);
  const findSecurityGroup = (id) =>
    findResource(account.securityGroups, "GroupId", id, "InvalidGroup.NotFound");
  const findPlacementGroup = (name) =>
    findResource(account.placementGroups, "GroupName", name, "InvalidPlacementGroup.Unknown");
  const getInstanceState = ({ endedAt }) =>
    endedAt ? (Date.now() < endedAt + SHUTDOWN_MS ? "shutting-down" : "terminated") : "running";
  const describeInstance = (instance) => ({ ...instance, State: { Name: getInstanceState(instance) } });
  const hasLiveInstance = (test) =>
    account.instances.some((one) => getInstanceState(one) !== "terminated" && test(one.request));
  const getObjectKey = (link) => /runs\/[^?]*/.exec(link)[0];
  const computeEtag = (key) =>
    account.objects.has(key) && `"${createHash("md5").update(account.objects.get(key)).digest("hex")}"`;

  function advanceNodes() {
    for (const node of account.live()) {
      const { ms, status, ended } = node.boot;
      if (!node.settings || Date.now() < Number(node.LaunchTime) + ms) continue;
      if (ended) Object.assign(node, { endedAt: Date.now(), StateReason: { Code: ended, Message: ended } });
      else if (!node.booted)
        account.objects.set(getObjectKey(node.settings.statusLinks[node.AmiLaunchIndex]), status);
      node.booted = true;
      const orders = node.AmiLaunchIndex === 0 && account.objects.get(getObjectKey(node.settings.ordersLink));
      if (orders) onRunner(readVariables(orders).jitConfig);
    }
  }

  const operations = {
    DescribeStacks({ StackName }) {
      if (StackName !== "Noisegate") throwAwsError("ValidationError");
      const values = {
        format: STACK_FORMAT,
        bucket: "bucket",
        subnets: subnets.join(),
        publicAddresses: "true",
        imageSeries: "al2023-ami-kernel-6.12",
        x86_64: "lt-x86",
        arm64: "lt-arm",
        instanceTypes: TYPES.map((type) => type.InstanceType).join(),
        maxNodes: String(maxNodes),
        maxMinutes: "480",
        ...outputs,
      };
      const Outputs = Object.entries(values).map(([key, OutputValue]) => ({
        OutputKey: OUTPUTS[key],
        OutputValue,
      }));
      return { Stacks: [{ StackStatus: "CREATE_COMPLETE", Outputs }] };
    },
    DescribeSubnets: ({ SubnetIds }) => ({
      Subnets: SubnetIds.map((SubnetId, index) => ({
        SubnetId,
        VpcId: "vpc-1",
        AvailabilityZone: ZONES[index],
      })),
    }),
    DescribeInstanceTypeOfferings: ({ Filters }) => ({
      InstanceTypeOfferings: Filters[0].Values.flatMap((InstanceType) =>
        ZONES.map((Location) => ({ InstanceType, Location })),
      ),
    }),
    DescribeInstanceTypes: (input) => ({
      InstanceTypes: TYPES.filter((type) => input.InstanceTypes.includes(type.InstanceType)),
    }),
    GetParameters: ({ Names: [name] }) => ({
      Parameters: name.startsWith("/aws/") ? [{ Value: name.endsWith("arm64") ? "ami-a64" : "ami-86" }] : [],
    }),
    DescribeImages({ ImageIds: [ImageId] }) {
      if (ImageId === "ami-404") throwAwsError("InvalidAMIID.NotFound");
      const RootDeviceName = ImageId === "ami-0c" ? "/dev/sda1" : "/dev/xvda";
      const BlockDeviceMappings = [
        { DeviceName: RootDeviceName, Ebs: { VolumeSize: 8, DeleteOnTermination: false } },
      ];
      const Architecture = ImageId === "ami-a64" ? "arm64" : "x86_64";
      return {
        Images: [
          { ImageId, Name: "linux", State: "available", Architecture, RootDeviceName, BlockDeviceMappings },
        ],
      };
    },
    GetProducts: ({ Filters }) => createPriceList(Filters),
    GetServiceQuota: ({ ServiceCode }) =>
      ServiceCode === "ec2"
        ? { Quota: { QuotaName: "vCPUs", Value: account.quota } }
        : throwAwsError("NoSuchResourceException"),
    GetAWSDefaultServiceQuota: () => ({ Quota: { QuotaName: "IOPS", Value: 100_000 } }),

    CreateSecurityGroup(input) {
      const { GroupName } = input;
      if (account.securityGroups.some((group) => group.GroupName === GroupName))
        throwAwsError("InvalidGroup.Duplicate");
      const GroupId = `sg-${++serial}`;
      account.securityGroups.push({ GroupId, GroupName, ...createResourceFields(input) });
      return { GroupId };
    },
    AuthorizeSecurityGroupIngress({ GroupId, IpPermissions }) {
      const group = findSecurityGroup(GroupId);
      if (group.rules) throwAwsError("InvalidPermission.Duplicate");
      group.rules = IpPermissions;
    },
    DescribeSecurityGroups: (input) => ({ SecurityGroups: filterResources(account.securityGroups, input) }),
    DeleteSecurityGroup({ GroupId }) {
      const group = findSecurityGroup(GroupId);
      if (hasLiveInstance((request) => request.NetworkInterfaces[0].Groups.includes(GroupId)))
        throwAwsError("DependencyViolation");
      account.securityGroups = account.securityGroups.filter((other) => other !== group);
    },
    CreatePlacementGroup(input) {
      const { GroupName } = input;
      if (account.placementGroups.some((group) => group.GroupName === GroupName))
        throwAwsError("InvalidPlacementGroup.Duplicate");
      account.placementGroups.push({ GroupName, State: "available", ...createResourceFields(input) });
    },
    DescribePlacementGroups: (input) => ({
      PlacementGroups: filterResources(account.placementGroups, input),
    }),
    DeletePlacementGroup({ GroupName }) {
      const group = findPlacementGroup(GroupName);
      if (hasLiveInstance((request) => request.Placement.GroupName === GroupName))
        throwAwsError("InvalidPlacementGroup.InUse");
      account.placementGroups = account.placementGroups.filter((other) => other !== group);
    },

    RunInstances(request) {
      const {
        ClientToken,
        InstanceType,
        Placement,
        NetworkInterfaces: [network],
      } = request;
      const earlier = account.instances.filter((instance) => instance.ClientToken === ClientToken);
      if (earlier.length > 0) {
        if (JSON.stringify(earlier[0].request) !== JSON.stringify(request))
          throwAwsError("IdempotentParameterMismatch");
        return { Instances: earlier.map(describeInstance) };
      }
      const metal = TYPES.find((type) => type.InstanceType === InstanceType).BareMetal;
      const userData = Buffer.from(request.UserData, "base64");
      if (ClientToken.length > 64 || userData.length > 16_384) throwAwsError("InvalidParameterValue");
      if (metal && request.CpuOptions) throwAwsError("UnsupportedOperation");
      findSecurityGroup(network.Groups[0]);
      if (Placement.GroupName) findPlacementGroup(Placement.GroupName);
      if (request.DryRun) throwAwsError("DryRunOperation", 412);
      const AvailabilityZone = ZONES[subnets.indexOf(network.SubnetId)];
      if (!account.hasCapacity(InstanceType, AvailabilityZone))
        throwAwsError("InsufficientInstanceCapacity", 500);
      const settings = readVariables(
        account.objects.get(getObjectKey(readUserData(request.UserData).settingsLink)),
      );
      const instances = Array.from({ length: request.MaxCount }, (_, AmiLaunchIndex) => {
        const instance = {
          InstanceId: `i-${++serial}`,
          AmiLaunchIndex,
          ClientToken,
          InstanceType,
          LaunchTime: new Date(),
          Placement: { ...Placement, AvailabilityZone },
          PrivateIpAddress: `10.0.0.${serial}`,
          PublicIpAddress: network.AssociatePublicIpAddress ? `192.0.2.${serial}` : undefined,
          request,
          settings,
          ...createResourceFields(request),
        };
        return Object.assign(instance, { boot: account.boot(instance) });
      });
      account.instances.push(...instances);
      // The response is unordered, and has no public addresses yet.
      return {
        Instances: instances
          .map((one) => ({ ...describeInstance(one), PublicIpAddress: undefined }))
          .reverse(),
      };
    },
    DescribeInstances(input) {
      const found =
        input.InstanceIds?.map((id) =>
          findResource(account.instances, "InstanceId", id, "InvalidInstanceID.NotFound"),
        ) ?? filterResources(account.instances, input);
      return { Reservations: [{ Instances: found.map(describeInstance) }] };
    },
    TerminateInstances({ InstanceIds }) {
      for (const instance of InstanceIds.map((id) =>
        findResource(account.instances, "InstanceId", id, "InvalidInstanceID.NotFound"),
      )) {
        instance.endedAt ??= Date.now();
        const time = new Date(instance.endedAt).toISOString().slice(0, 19).replace("T", " ");
        instance.StateTransitionReason = `User initiated (${time} GMT)`;
      }
    },
    GetConsoleOutput: () => ({ Output: Buffer.from("Kernel panic - not syncing\n").toString("base64") }),

    PutObject({ Key, Body, IfMatch, IfNoneMatch }) {
      if (IfMatch && !computeEtag(Key)) throwAwsError("NoSuchKey", 404);
      if ((IfMatch && IfMatch !== computeEtag(Key)) || (IfNoneMatch && computeEtag(Key)))
        throwAwsError("PreconditionFailed", 412);
      account.objects.set(Key, Body);
    },
    GetObject({ Key }) {
      const text = account.objects.get(Key) ?? throwAwsError("NoSuchKey", 404);
      return { ETag: computeEtag(Key), Body: { transformToString: async () => text } };
    },
    ListObjectsV2: ({ Prefix }) => ({
      Contents: [...account.objects.keys()]
        .filter((key) => key.startsWith(Prefix))
        .map((Key) => ({ Key, ETag: computeEtag(Key) })),
    }),
    DeleteObject: ({ Key }) => void account.objects.delete(Key),
  };
  return account;
}
