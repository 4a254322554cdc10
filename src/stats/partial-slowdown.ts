import { type Pairs, removeSlowdown } from "./pairs.ts";
import { sortAscending } from "./summary.ts";

/** The smallest fraction of slowed trials that a pass must rule out. */
const SLOWED_FRACTION = 0.25;
/** A trial counts as slowed when it is slower by this multiple of the threshold. */
const MARGIN_IN_THRESHOLDS = 1.5;

/**
 * The log likelihood ratio of "a further quarter of the patch's trials are slowed" to "none are", at the cutoff that
 * favors the first most. A round is discordant at a cutoff when exactly one of its trials exceeds it, as in McNemar's
 * test. Counting makes the result independent of an outlier's size, and of a slow mode that both sides share.
 */
export function computePartialSlowdownLogRatio(pairs: Pairs, logThreshold: number): number {
  const { base, patch } = removeSlowdown(pairs, MARGIN_IN_THRESHOLDS * logThreshold);
  const roundCount = base.length;
  let maxLogRatio = computeLogRatio(0, 0, roundCount);
  if (base.every((cost, index) => (patch[index] as number) <= cost)) return maxLogRatio;

  const countBaseCosts = createCumulativeCounter(base);
  const countPatchCosts = createCumulativeCounter(patch);
  const countRoundMaxima = createCumulativeCounter(
    base.map((cost, index) => Math.max(cost, patch[index] as number)),
  );
  for (const cutoff of sortAscending(base)) {
    const neitherCount = countRoundMaxima(cutoff);
    const patchOnlyCount = countBaseCosts(cutoff) - neitherCount;
    const baseOnlyCount = countPatchCosts(cutoff) - neitherCount;
    if (patchOnlyCount === 0) continue;
    maxLogRatio = Math.max(maxLogRatio, computeLogRatio(patchOnlyCount, baseOnlyCount, roundCount));
  }
  return maxLogRatio;
}

/** Returns a function that counts the `values` at or under a cutoff. Successive cutoffs must not decrease. */
function createCumulativeCounter(values: readonly number[]): (cutoff: number) => number {
  const sorted = sortAscending(values);
  let count = 0;
  return (cutoff) => {
    while (count < sorted.length && (sorted[count] as number) <= cutoff) count++;
    return count;
  };
}

/** Each hypothesis uses its maximum-likelihood rate of base-only rounds. */
function computeLogRatio(patchOnlyCount: number, baseOnlyCount: number, roundCount: number): number {
  const concordantCount = roundCount - patchOnlyCount - baseOnlyCount;
  const computeLogTerm = (count: number, probability: number): number =>
    count === 0 ? 0 : count * Math.log(probability);
  const computeLogLikelihood = (excess: number): number => {
    const linear =
      excess * (2 * roundCount - patchOnlyCount + baseOnlyCount) - patchOnlyCount - baseOnlyCount;
    const constant = baseOnlyCount * excess * (1 - excess);
    const rate = (Math.sqrt(linear ** 2 + 8 * roundCount * constant) - linear) / (4 * roundCount);
    return (
      computeLogTerm(patchOnlyCount, rate + excess) +
      computeLogTerm(baseOnlyCount, rate) +
      computeLogTerm(concordantCount, 1 - 2 * rate - excess)
    );
  };
  return computeLogLikelihood(SLOWED_FRACTION) - computeLogLikelihood(0);
}
