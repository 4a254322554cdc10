import type { Better, Side } from "../../result/verdicts.ts";
import { computeLogRatio, estimateQuantizationStep } from "../../stats/ratio.ts";
import { computeSortedQuantile, sortAscending } from "../../stats/summary.ts";
import type { Slowdown } from "../rules.ts";
import { Differences } from "./differences.ts";
import { findCriticalRank } from "./rank-sum.ts";

/** The one-sided alpha of each bound: half of the 5% rate at which a slowdown may pass. */
export const BOUND_ALPHA = 0.025;

/** The location shift from one metric's base samples to its patch samples. */
export interface Shift extends Slowdown {
  readonly medians: Readonly<Record<Side, number>>;
  /** Sorted log ratios to the base's median, signed so that more is worse. */
  readonly costs: Readonly<Record<Side, Float64Array>>;
  /** How many pairs of one base and one patch sample show the patch strictly worse, and strictly better. */
  readonly worsePairs: number;
  readonly betterPairs: number;
}

/** Neither side may be empty. */
export function estimateShift(samples: Readonly<Record<Side, readonly number[]>>, better: Better): Shift {
  const [base, patch] = [sortAscending(samples.base), sortAscending(samples.patch)];
  const medians = { base: computeSortedQuantile(base, 0.5), patch: computeSortedQuantile(patch, 0.5) };
  for (const values of [base, patch]) convertToCosts(values, medians.base, better);
  const differences = new Differences(base, patch);
  const criticalRank = findCriticalRank(BOUND_ALPHA, base.length, patch.length);
  const estimate = differences.computeMedian();
  const high = differences.getByRank(differences.count + 1 - criticalRank);
  return {
    estimate,
    low: differences.getByRank(criticalRank),
    // Quantized values tie, and a tie can hide up to one step.
    high: high === estimate ? high + estimateQuantizationStep(samples.base, samples.patch) : high,
    medians,
    costs: { base, patch },
    worsePairs: differences.count - differences.countAtMost(0),
    betterPairs: differences.countAtMost(-Number.MIN_VALUE),
  };
}

function convertToCosts(sorted: Float64Array, reference: number, better: Better): void {
  const sign = better === "lower" ? 1 : -1;
  for (let i = 0; i < sorted.length; i++) sorted[i] = sign * computeLogRatio(reference, sorted[i] as number);
  if (sign < 0) sorted.reverse();
}
