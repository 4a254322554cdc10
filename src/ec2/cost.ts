import type { Instance } from "@aws-sdk/client-ec2";
import type { Cost } from "../result/cost.ts";
import { getTagValue, TAGS } from "./names.ts";
import type { ClusterPlan } from "./plan-clusters.ts";
import { DEDICATED_FEE, PRICE_SOURCE } from "./prices.ts";
import { listNodeRoles } from "./requests.ts";

interface Usage {
  readonly minutes: number;
  readonly price: number | undefined;
  readonly dedicated: boolean;
}

/** Estimates the cost of the clusters for `minutes`, on their first-choice instance type. */
export function plannedCost(plans: readonly ClusterPlan[], minutes: number): Cost {
  return sumCosts(
    plans.flatMap((plan) =>
      listNodeRoles(plan).map(() => ({
        minutes,
        price: plan.candidates[0].price,
        dedicated: plan.settings.tenancy === "dedicated",
      })),
    ),
  );
}

/** Computes the cost of `instances` to date, from their launch times and price tags. */
export function computeInstanceCost(instances: readonly Instance[]): Cost {
  return sumCosts(
    instances.map((instance) => ({
      // EC2 bills by the second, with a minimum of one minute.
      minutes: Math.max(1, (getTerminationTime(instance) - Number(instance.LaunchTime)) / 60_000),
      price: Number(getTagValue(instance, TAGS.price)) || undefined,
      dedicated: instance.Placement?.Tenancy === "dedicated",
    })),
  );
}

/** EC2 reports the termination time only in text: "User initiated (2026-05-01 10:00:00 GMT)". */
function getTerminationTime(instance: Instance): number {
  const reportedTime = Date.parse(/\((.+)\)/.exec(instance.StateTransitionReason ?? "")?.[1] ?? "");
  if (reportedTime) return reportedTime;
  const deadline =
    instance.State?.Name === "terminated" && Date.parse(getTagValue(instance, TAGS.deadline) ?? "");
  return Math.min(Date.now(), deadline || Number.POSITIVE_INFINITY);
}

export function sumCosts(nodes: readonly Usage[]): Cost {
  const sumUsage = (getValue: (node: Usage) => number): number =>
    nodes.reduce((all, node) => all + getValue(node), 0);
  const instanceMinutes = sumUsage((node) => node.minutes);
  if (nodes.some((node) => node.price === undefined)) {
    return { nodes: nodes.length, instanceMinutes, source: "the AWS Price List API gave no price" };
  }
  const dedicatedMinutes = Math.max(0, ...nodes.filter((node) => node.dedicated).map((node) => node.minutes));
  const dedicatedFee = (DEDICATED_FEE * dedicatedMinutes) / 60;
  const usd = sumUsage((node) => ((node.price ?? 0) * node.minutes) / 60) + dedicatedFee;
  return { nodes: nodes.length, instanceMinutes, usd, dedicatedFee, source: PRICE_SOURCE };
}
