import type { ShardPlan } from "../commands/shards/plan-shards.ts";
import type { Configs } from "../experiment/plan/policy.ts";
import type { Cost } from "../result/cost.ts";
import { formatCount } from "../util/format.ts";
import { sumCosts } from "./cost.ts";
import { getListPrice } from "./prices.ts";
import { type ClusterRequest, clusterRequests, listNodeRoles } from "./requests.ts";

/** The assumed time from a node's launch to its first trial, and from its last to its termination. */
const OVERHEAD_MINUTES = 10;
const SOURCE = `built-in us-east-1 list prices, and ${OVERHEAD_MINUTES} minutes a node for the boot and the build`;

/** The cost of a plan's clusters if each ends at its shard's `minutes.min`, and at its `minutes.max`. */
export interface CostEstimate {
  readonly min: Cost;
  readonly max: Cost;
}

/** Calls no AWS API, since the job that plans has no credentials. Undefined if `plan` has no shard. */
export function estimateCost(
  { shards }: ShardPlan,
  configs: Configs,
  budget?: number,
): CostEstimate | undefined {
  if (shards.length === 0) return undefined;
  const requests = clusterRequests(configs, { clusters: shards.map(({ name }) => name), budget });
  const estimateBound = (bound: keyof CostEstimate): Cost => {
    const usages = shards.flatMap(({ minutes }, index) => {
      const request = requests[index] as ClusterRequest;
      const { settings } = request;
      return listNodeRoles(request).map(() => ({
        minutes: Math.min(settings.maxMinutes, OVERHEAD_MINUTES + (minutes[bound] ?? 0)),
        price: getListPrice(settings),
        dedicated: settings.tenancy === "dedicated",
      }));
    });
    const cost = sumCosts(usages);
    const [type] = configs.policy.ec2.instanceTypes;
    const unknownPrice = `${type} has no built-in price; a start looks it up`;
    return { ...cost, source: cost.usd === undefined ? unknownPrice : SOURCE };
  };
  return { min: estimateBound("min"), max: estimateBound("max") };
}

export function describeCostEstimate({ min, max }: CostEstimate): string {
  const usage = `${Math.round(min.instanceMinutes)} to ${Math.round(max.instanceMinutes)} instance-minutes`;
  const price =
    min.usd === undefined || max.usd === undefined
      ? "cost unknown"
      : `about $${min.usd.toFixed(2)} to $${max.usd.toFixed(2)}`;
  return `On EC2: ${formatCount(max.nodes, "node")}, ${usage}, ${price} (${max.source}).`;
}
