import { computeSortedQuantile, computeSum } from "../../stats/summary.ts";
import type { Shift } from "./shift.ts";

/** The family-wise probability that outliers common to both sides downgrade a pass. */
const OUTLIER_ALPHA = 0.05;
/** Tukey's fence for a far outlier, from the median. */
const FENCE_IQR_MULTIPLE = 3.5;
/** Added to the base's outlier count, so that a single outlier in the patch does not downgrade a pass. */
const OUTLIER_PSEUDOCOUNT = 0.25;

/**
 * Finds the metrics whose patch outliers slow the mean by the threshold and exceed the base's outlier rate, both
 * in that metric and overall. The median does not reveal them. `logThreshold` is the threshold as a log ratio.
 */
export function findPatchOnlyOutliers(
  metrics: readonly { shift: Shift; logThreshold: number }[],
): Map<Shift, number> {
  const baseOutlierCounts = metrics.map(({ shift, logThreshold }) =>
    countOutliers(shift.costs.base, logThreshold),
  );
  const pooledBaseRate =
    (computeSum(baseOutlierCounts) + OUTLIER_PSEUDOCOUNT) /
    computeSum(metrics.map(({ shift }) => shift.costs.base.length));
  const outlierCounts = new Map<Shift, number>();
  for (const [index, { shift, logThreshold }] of metrics.entries()) {
    const { base, patch } = shift.costs;
    const outlierCount = countOutliers(patch, logThreshold);
    const expected =
      patch.length * Math.max(pooledBaseRate, (baseOutlierCounts[index] as number) / base.length);
    if (outlierCount <= expected || computeMeanSlowdown(shift) < logThreshold) continue;
    if (boundPoissonTail(outlierCount, expected) < OUTLIER_ALPHA / metrics.length)
      outlierCounts.set(shift, outlierCount);
  }
  return outlierCounts;
}

/** The slowdown of the mean, as a log ratio. */
export function computeMeanSlowdown({ costs: { base, patch } }: Shift): number {
  const computeMean = (costs: Float64Array): number => computeSum(costs.map(Math.exp)) / costs.length;
  return Math.log(computeMean(patch) / computeMean(base));
}

function countOutliers(costs: Float64Array, logThreshold: number): number {
  const median = computeSortedQuantile(costs, 0.5);
  // From the lower half alone, which outliers do not widen.
  const quartileRange = 2 * (median - computeSortedQuantile(costs, 0.25));
  const fence = median + Math.max(2 * logThreshold, FENCE_IQR_MULTIPLE * quartileRange);
  return costs.length - 1 - costs.findLastIndex((cost) => cost <= fence);
}

/** An upper bound on Poisson's tail, for a count above the mean: its terms fall at least geometrically. */
function boundPoissonTail(count: number, mean: number): number {
  let logTerm = -mean;
  for (let i = 1; i <= count; i++) logTerm += Math.log(mean / i);
  return Math.exp(logTerm) / (1 - mean / (count + 1));
}
