import type { _InstanceType, Image, InstanceTypeInfo, Subnet } from "@aws-sdk/client-ec2";
import { ARCHITECTURES, type Architecture } from "../config/ec2-constants.ts";
import type { Ec2Settings } from "../config/ec2-schema.ts";
import { UserError } from "../util/errors.ts";
import type { Aws } from "./aws.ts";
import { ignoreErrorCodes } from "./codes.ts";
import { getImageParameterName } from "./outputs.ts";
import { fetchNodePrice } from "./prices.ts";
import { type ClusterRequest, countNodes } from "./requests.ts";
import type { Stack } from "./stack.ts";

/** An instance type and subnet in which a whole cluster can be launched. */
export interface Candidate {
  readonly type: InstanceTypeInfo;
  readonly subnet: Subnet;
  /** The hourly price in USD of a node and its volumes. Undefined if the Price List API failed. */
  readonly price?: number;
}

interface Hardware {
  readonly architecture: Architecture;
  readonly image: Image;
  /** In order of preference: every zone for one instance type, then the next type. */
  readonly candidates: readonly [Candidate, ...Candidate[]];
}

export type ClusterPlan = ClusterRequest & Hardware;

/** Resolves and validates the instance types, subnets and image of each request. It creates no resources. */
export async function planClusters(
  aws: Aws,
  stack: Stack,
  requests: readonly ClusterRequest[],
): Promise<ClusterPlan[]> {
  for (const { settings } of requests) requireWithinLimits(stack, settings, countNodes(requests));
  // Clusters with the same settings share one lookup, so they use the same image even if a newer one is published.
  const lookups = new Map<Ec2Settings, Promise<Hardware>>();
  return Promise.all(
    requests.map(async (request) => {
      const hardware = lookups.get(request.settings) ?? findHardware(aws, stack, request.settings);
      lookups.set(request.settings, hardware);
      return { ...request, ...(await hardware) };
    }),
  );
}

function requireWithinLimits(stack: Stack, settings: Ec2Settings, nodes: number): void {
  const formatRedeployAdvice = (key: string): string =>
    `Reduce the request, or deploy the stack again with a higher ${key}.`;
  if (nodes > settings.maxNodes) {
    throw new UserError(
      `This run needs ${nodes} nodes, drivers included, and ec2.maxNodes is ${settings.maxNodes}. Raise it, or start fewer clusters.`,
    );
  }
  if (nodes > stack.maxNodes) {
    throw new UserError(
      `This run needs ${nodes} nodes, and the stack allows ${stack.maxNodes} at once. ${formatRedeployAdvice("maxNodes")}`,
    );
  }
  if (settings.maxMinutes > stack.maxMinutes) {
    throw new UserError(
      `ec2.maxMinutes is ${settings.maxMinutes}, and the stack allows ${stack.maxMinutes}. ${formatRedeployAdvice("maxMinutes")}`,
    );
  }
  const disallowedType = settings.instanceTypes.find((type) => !stack.instanceTypes.includes(type));
  if (disallowedType) {
    throw new UserError(
      `The stack does not allow ${disallowedType}. Set ec2.instanceTypes to any of ${stack.instanceTypes.join(", ")}, or add it to the stack's instanceTypes.`,
    );
  }
}

async function findHardware(aws: Aws, stack: Stack, settings: Ec2Settings): Promise<Hardware> {
  const [{ Subnets: subnets = [] }, { InstanceTypeOfferings: offerings = [] }] = await Promise.all([
    aws.ec2.describeSubnets({ SubnetIds: stack.subnets }),
    aws.ec2.describeInstanceTypeOfferings({
      LocationType: "availability-zone",
      Filters: [{ Name: "instance-type", Values: settings.instanceTypes }],
    }),
  ]);
  const findSubnets = (type: string | undefined): Subnet[] =>
    subnets.filter(
      ({ AvailabilityZone: zone = "" }) =>
        (settings.zones.length === 0 || settings.zones.includes(zone)) &&
        offerings.some((offering) => offering.InstanceType === type && offering.Location === zone),
    );
  const offered = [...new Set(settings.instanceTypes)].filter((type) => findSubnets(type).length > 0);
  const types = offered.length > 0 ? await describeTypes(aws, offered, settings) : [];
  const priced = await Promise.all(
    types.map(async (type) => {
      const price = await fetchNodePrice(aws, stack, String(type.InstanceType), settings);
      return findSubnets(type.InstanceType).map((subnet): Candidate => ({ type, subnet, price }));
    }),
  );
  const [first, ...others] = priced.flat();
  if (!first) {
    const zones = subnets.map((subnet) => subnet.AvailabilityZone).join(", ");
    throw new UserError(
      `EC2 offers no ${settings.instanceTypes.join(" or ")} in ${settings.zones.join(", ") || "the stack's zones"}. The stack has ${zones}. Change ec2.instanceTypes or ec2.zones.`,
    );
  }
  const architecture = ARCHITECTURES.find((candidate) =>
    types.every((type) => type.ProcessorInfo?.SupportedArchitectures?.includes(candidate)),
  );
  if (!architecture) {
    throw new UserError("ec2.instanceTypes mixes architectures. Keep either the x86 or the Graviton types.");
  }
  const source = settings.image ?? getImageParameterName(stack.imageSeries, architecture);
  return { architecture, image: await findImage(aws, source, architecture), candidates: [first, ...others] };
}

async function describeTypes(aws: Aws, names: string[], settings: Ec2Settings): Promise<InstanceTypeInfo[]> {
  const { InstanceTypes: found = [] } = await aws.ec2.describeInstanceTypes({
    InstanceTypes: names as _InstanceType[],
  });
  for (const { InstanceType: name, PlacementGroupInfo: placement } of found) {
    if (settings.placementGroup && !placement?.SupportedStrategies?.includes("cluster")) {
      throw new UserError(
        `${name} cannot be in a cluster placement group. Choose another type, or set ec2.placementGroup to false.`,
      );
    }
  }
  return names.flatMap((name) => found.filter((type) => type.InstanceType === name));
}

async function findImage({ ec2, ssm }: Aws, source: string, architecture: Architecture): Promise<Image> {
  const id = source.startsWith("/")
    ? (await ssm.getParameters({ Names: [source] })).Parameters?.[0]?.Value
    : source;
  const response = id
    ? await ec2
        .describeImages({ ImageIds: [id] })
        .catch(
          ignoreErrorCodes("InvalidAMIID.NotFound", "InvalidAMIID.Unavailable", "InvalidAMIID.Malformed"),
        )
    : undefined;
  const image = response?.Images?.[0];
  if (image?.State !== "available") {
    throw new UserError(
      `The image ${source} is not available in this region. Check ec2.image and the stack's imageSeries.`,
    );
  }
  if (image.Architecture !== architecture) {
    throw new UserError(
      `The image ${source} is for ${image.Architecture}, and ec2.instanceTypes are ${architecture}. Change one of them.`,
    );
  }
  return image;
}
