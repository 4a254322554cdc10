import { computeSlowdowns, type Pairs } from "./pairs.ts";
import { computeTrimmedMean } from "./trimmed-mean.ts";

export interface Carryover {
  /** The rounds in which both trials followed a trial of the same side, so that carryover cancels. */
  readonly balanced: Pairs;
  /** The slowdown of those rounds, as a log ratio. */
  readonly balancedSlowdown: number;
  /** By how many standard errors that exceeds the slowdown of the other rounds. */
  readonly zScore: number;
}

/**
 * Carryover is a cost that a trial of the patch imposes on the next trial. In an unbalanced round only the base's
 * trial pays it, which hides part of the slowdown. Undefined where either kind of round is too rare to compare.
 */
export function estimateCarryover(pairs: Pairs, isBalanced: readonly boolean[]): Carryover | undefined {
  const selectRounds = (expected: boolean): Pairs => ({
    base: pairs.base.filter((_, index) => isBalanced[index] === expected),
    patch: pairs.patch.filter((_, index) => isBalanced[index] === expected),
  });
  const [balanced, unbalanced] = [selectRounds(true), selectRounds(false)];
  if (Math.min(balanced.base.length, unbalanced.base.length) < 2) return undefined;
  const unbiased = computeTrimmedMean(computeSlowdowns(balanced), 0);
  const biased = computeTrimmedMean(computeSlowdowns(unbalanced), 0);
  const difference = unbiased.value - biased.value;
  return {
    balanced,
    balancedSlowdown: unbiased.value,
    zScore: difference === 0 ? 0 : difference / Math.hypot(unbiased.standardError, biased.standardError),
  };
}
