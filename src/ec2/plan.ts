import { describePlan, planShards, type ShardPlan } from "../commands/shards/plan-shards.ts";
import { getDefaultPolicySide } from "../experiment/plan/policy.ts";
import type { SessionOptions } from "../experiment/session.ts";
import { readConfigs } from "./configs.ts";
import { type CostEstimate, describeCostEstimate, estimateCost } from "./estimate.ts";

export interface PricedPlan extends ShardPlan {
  readonly cost?: CostEstimate;
}

/** As `planShards`, with the cost of one EC2 cluster for each shard if `isOnEc2`. */
export async function planShardsWithCost(options: SessionOptions, isOnEc2: boolean): Promise<PricedPlan> {
  const plan = await planShards(options);
  if (!isOnEc2) return plan;
  const policy = options.policy ?? getDefaultPolicySide();
  const configs = await readConfigs({ ...options, base: plan.base, policy });
  return { ...plan, cost: estimateCost(plan, configs, options.budget) };
}

export function describePricedPlan(plan: PricedPlan): string {
  return [describePlan(plan), ...(plan.cost ? [describeCostEstimate(plan.cost)] : [])].join("\n");
}
