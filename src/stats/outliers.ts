import type { Pairs } from "./pairs.ts";
import { computeLogRatio } from "./ratio.ts";
import { computeMedian, computeRobustDeviation, computeSum } from "./summary.ts";

const OUTLIER_DEVIATIONS = 4;
/** A patch outlier is unmatched when its excess is this multiple of the base's largest. */
const UNMATCHED_FACTOR = 1.5;

export interface Outliers {
  /** The number of patch outliers that the base's outliers do not explain. */
  readonly count: number;
  /** How many of the patch's outliers are far larger than any of the base's. */
  readonly unmatchedCount: number;
  /**
   * False if the outliers are neither significantly more frequent nor large enough to slow the mean by the
   * threshold.
   */
  readonly matter: boolean;
}

/** An outlier is a trial far above its own side's median. */
export function findOutliers(pairs: Pairs, logThreshold: number): Outliers {
  const [base, patch] = [computeExcesses(pairs.base), computeExcesses(pairs.patch)];
  const fence = Math.max(
    2 * logThreshold,
    OUTLIER_DEVIATIONS * computeRobustDeviation([...base, ...patch], 0),
  );
  const inBase = base.filter((excess) => excess > fence).length;
  const inPatch = patch.filter((excess) => excess > fence);
  const worst = base.reduce((a, b) => Math.max(a, b));
  const unmatched = inPatch.filter((excess) => excess > UNMATCHED_FACTOR * worst);
  const unmatchedCount = unmatched.length;
  if (isImbalanced(inPatch.length, inBase)) return { count: inPatch.length, unmatchedCount, matter: true };
  return {
    count: unmatchedCount,
    unmatchedCount,
    matter: computeSum(unmatched.map(Math.expm1)) / patch.length >= Math.expm1(logThreshold),
  };
}

/** Whether `more` exceeds `fewer` by two standard deviations of a binomial distribution with p = 0.5. */
export function isImbalanced(more: number, fewer: number): boolean {
  return more > fewer && more - fewer >= 2 * Math.sqrt(more + fewer);
}

function computeExcesses(costs: readonly number[]): number[] {
  const typical = computeMedian(costs);
  return costs.map((cost) => computeLogRatio(typical, cost));
}

/** The outlier rate that produces at least one outlier in `rounds` rounds with probability 95%. */
export function computeMissedOutlierRate(rounds: number): number {
  return 1 - 0.05 ** (1 / rounds);
}
