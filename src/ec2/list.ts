import type { Cost } from "../result/cost.ts";
import type { Aws } from "./aws.ts";
import { computeInstanceCost } from "./cost.ts";
import { getTagValue, TAGS } from "./names.ts";
import { readTickets } from "./queue.ts";
import { findInstances, isLive } from "./resources.ts";
import { readStack } from "./stack.ts";

export interface LiveCluster {
  readonly run: string;
  readonly cluster: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly deadline: string;
  /** The cost to date. */
  readonly cost: Cost;
}

export interface Listing {
  readonly clusters: readonly LiveCluster[];
  /** Every run that has reserved or is waiting for capacity under `maxNodes`, in queue order. */
  readonly queue: readonly { run: string; nodes: number; admitted: boolean }[];
  readonly maxNodes: number;
}

export async function listClusters(aws: Aws, stackName: string): Promise<Listing> {
  const stack = await readStack(aws, stackName);
  const [instances, { queue }] = await Promise.all([
    findInstances(aws.ec2, { [TAGS.stack]: stack.name }),
    readTickets(aws, stack),
  ]);
  // The nodes of one cluster come from one request.
  const launches = Map.groupBy(instances.filter(isLive), (instance) => instance.ClientToken);
  const clusters = [...launches.values()].map((nodes): LiveCluster => {
    const [first = {}] = nodes;
    return {
      run: getTagValue(first, TAGS.run) ?? "",
      cluster: getTagValue(first, TAGS.cluster) ?? "",
      instanceType: first.InstanceType ?? "",
      zone: first.Placement?.AvailabilityZone ?? "",
      deadline: getTagValue(first, TAGS.deadline) ?? "",
      cost: computeInstanceCost(nodes),
    };
  });
  return {
    clusters,
    queue: queue.map(({ run, nodes, admitted }) => ({ run, nodes, admitted })),
    maxNodes: stack.maxNodes,
  };
}
