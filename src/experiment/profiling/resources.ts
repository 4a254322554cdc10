import { RESOURCE_NAMES, type Resource, type ResourceName } from "../../result/profile.ts";
import type { Side } from "../../result/verdicts.ts";
import { estimateDifference } from "../../stats/profile-difference.ts";
import { computeMedian, computeSum } from "../../stats/summary.ts";
import { describeDifference } from "./attribution.ts";

const ALPHA = 0.05;
const TIME_RESOURCES: readonly ResourceName[] = ["user", "system", "waiting"];
/** A time must change by this fraction of the whole trial's, and a count by this fraction of itself. */
const MIN_CHANGE = { time: 0.02, count: 0.05 };
/** The counts that may explain each kind of time, and roughly the most that one unit of them costs, in seconds. */
const EXPLANATIONS: Partial<Record<ResourceName, readonly (readonly [ResourceName, number])[]>> = {
  user: [
    ["allocations", 100e-9],
    ["allocated", 1e-9],
  ],
  system: [
    ["page-faults", 2e-6],
    ["context-switches", 20e-6],
    ["io", 2e-9],
  ],
  waiting: [["io", 20e-9]],
};
/** The most waiting, per second of CPU time, that is put down to other processes on the host. */
const MAX_CONTENTION = 10;
/** A significant time is not the cause if it changed by under this fraction of another, significant or not. */
const MIN_CAUSE_FRACTION = 0.5;
/** A count explains a time if it could cost this fraction of it. */
const MIN_EXPLAINED_FRACTION = 0.25;

/** What one trial used, per unit of work. `wall` is its elapsed time. */
export type TrialUsage = Partial<Record<ResourceName, number>> & { readonly wall: number };

/** Compares the resources that every trial reports. `cause` is the one that best explains a change in `direction`. */
export function compareResources(
  pairs: readonly Readonly<Record<Side, TrialUsage>>[],
  direction: 1 | -1,
): { resources: Resource[]; cause?: ResourceName } {
  if (pairs.length < 2) return { resources: [] };
  const getCpuSeconds = ({ user = 0, system = 0 }: TrialUsage): number => user + system;
  // On several cores, a second of CPU time takes less than a second.
  const parallelism = Math.max(1, computeMedian(pairs.map(({ base }) => getCpuSeconds(base) / base.wall)));
  const getAmount = (usage: TrialUsage, name: ResourceName): number =>
    name === "waiting" ? usage.wall - getCpuSeconds(usage) / parallelism : (usage[name] ?? Number.NaN);
  const wallSeconds = computeMedian(pairs.map(({ base }) => base.wall));
  const resources = RESOURCE_NAMES.flatMap((name): Resource[] => {
    const amounts = pairs.map(({ base, patch }) => ({
      base: getAmount(base, name),
      patch: getAmount(patch, name),
    }));
    if (Number.isNaN(computeSum(amounts.map(({ base, patch }) => base + patch)))) return [];
    const difference = describeDifference(amounts, 0);
    const isTime = TIME_RESOURCES.includes(name);
    const { low, high, estimate } = estimateDifference(amounts, ALPHA / TIME_RESOURCES.length);
    const minChange = isTime ? MIN_CHANGE.time * wallSeconds : MIN_CHANGE.count * difference.base;
    const significant = (direction > 0 ? low > 0 : high < 0) && direction * estimate > minChange;
    return [{ name, ...difference, significant }];
  });

  const findResource = (name: ResourceName): Resource | undefined =>
    resources.find((one) => one.name === name);
  const getEstimate = (name: ResourceName): number => direction * (findResource(name)?.added.estimate ?? 0);
  const getChange = (name: ResourceName): number => (findResource(name)?.significant ? getEstimate(name) : 0);
  // On a contended host, a process waits for a CPU in proportion to the CPU time that it uses.
  const [user, system, waiting] = TIME_RESOURCES.map(findResource);
  const addedCpuSeconds = getEstimate("user") + getEstimate("system");
  const waitingPerCpuSecond = (waiting?.base ?? 0) / ((user?.base ?? 0) + (system?.base ?? 0) || 1);
  const contentionSeconds = Math.max(0, addedCpuSeconds) * Math.min(MAX_CONTENTION, waitingPerCpuSecond);
  const getWallChange = (name: ResourceName): number =>
    name === "waiting" ? getEstimate(name) - contentionSeconds : getEstimate(name) / parallelism;
  const minWallChange = MIN_CAUSE_FRACTION * Math.max(0, ...TIME_RESOURCES.map(getWallChange));
  const [time] = TIME_RESOURCES.filter(
    (name) => getChange(name) > 0 && getWallChange(name) > minWallChange,
  ).sort((a, b) => getWallChange(b) - getWallChange(a));
  if (time === undefined) return { resources };
  const [count] =
    EXPLANATIONS[time]?.find(
      ([name, cost]) => cost * getChange(name) >= MIN_EXPLAINED_FRACTION * getChange(time),
    ) ?? [];
  return { resources, cause: count ?? time };
}
