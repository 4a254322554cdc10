import { sortAscending } from "../../stats/summary.ts";
import { computeSeparationProbability, findCriticalRank } from "./rank-sum.ts";
import type { Shift } from "./shift.ts";

// Two tests share the family-wise alpha of 0.01. The remainder is a margin for samples that are not fully
// independent. Both are rank tests: at such a small alpha, a t test is invalid for bimodal noise.

/** Divided equally among the metrics (Bonferroni). */
const BONFERRONI_ALPHA = 0.0025;
/** Spent sequentially on the metrics whose samples are too few to reach their Bonferroni level. */
const SEQUENTIAL_ALPHA = 0.005;
/** The minimum sample count per side for which one test fits within `SEQUENTIAL_ALPHA`. */
export const MIN_SAMPLES = 5;

export function computeAlphaPerMetric(metricCount: number): number {
  return BONFERRONI_ALPHA / metricCount;
}

/** Returns the shifts that are significant after correction for multiple comparisons. */
export function findSignificantShifts(shifts: readonly Shift[]): Set<Shift> {
  const alpha = computeAlphaPerMetric(shifts.length);
  const significant = new Set<Shift>();
  const underpowered: Shift[] = [];
  for (const shift of shifts) {
    const criticalRank = findCriticalRank(alpha, shift.costs.base.length, shift.costs.patch.length);
    if (criticalRank === 0) underpowered.push(shift);
    else if (countDiscordantPairs(shift) < criticalRank) significant.add(shift);
  }
  for (const shift of findSeparatedSequentially(underpowered)) significant.add(shift);
  return significant;
}

/** Counts the pairs that oppose the majority direction. Ties are included, so they never add significance. */
function countDiscordantPairs({ costs, worsePairs, betterPairs }: Shift): number {
  return costs.base.length * costs.patch.length - Math.max(worsePairs, betterPairs);
}

/**
 * Tests whether the sides do not overlap at all, starting with the metrics whose values fall most clearly into
 * two groups. That order is independent of the side labels, so it spends no alpha, and only a non-significant
 * test spends its level (Kropf and Läuter 2002; Hommel and Kropf 2005).
 */
function* findSeparatedSequentially(shifts: readonly Shift[]): Iterable<Shift> {
  const queue = shifts
    .map((shift) => ({ shift, relativeGap: computeRelativeGap(shift) }))
    .sort((a, b) => b.relativeGap - a.relativeGap);
  let remainingAlpha = SEQUENTIAL_ALPHA;
  for (const { shift } of queue) {
    const pValue = computeSeparationProbability(shift.costs.base.length, shift.costs.patch.length);
    if (pValue > remainingAlpha) continue;
    if (countDiscordantPairs(shift) === 0) yield shift;
    else remainingAlpha -= pValue;
  }
}

/** The gap in the pooled values where the sides would separate, as a fraction of their range. */
function computeRelativeGap({ costs: { base, patch } }: Shift): number {
  const pooled = sortAscending([...base, ...patch]);
  const getSpan = (from: number, to: number): number => (pooled[to] as number) - (pooled[from] as number);
  const gap = Math.max(getSpan(base.length - 1, base.length), getSpan(patch.length - 1, patch.length));
  return gap === 0 ? 0 : gap / getSpan(0, pooled.length - 1);
}
