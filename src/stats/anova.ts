import fCdf from "@stdlib/stats-base-dists-f-cdf";
import { computeMean, computeSum } from "./summary.ts";

export interface Anova {
  /** Infinite if the within-group variance is zero, and NaN if all values are equal. */
  readonly f: number;
  readonly p: number;
  /** The variance of a value about its group's mean. */
  readonly within: number;
  /** The variance of the groups' true means. */
  readonly between: number;
  /** The probability of an F this small if `between` were as large as `within`. */
  readonly pOfHalf: number;
  /** The effective degrees of freedom of the total variance (Satterthwaite). */
  readonly degreesOfFreedom: number;
}

/**
 * One-way random-effects ANOVA for unbalanced groups. Undefined unless there are two groups, one with at
 * least two values.
 */
export function computeAnova(groups: readonly (readonly number[])[]): Anova | undefined {
  const count = computeSum(groups.map((group) => group.length));
  const [betweenDegrees, withinDegrees] = [groups.length - 1, count - groups.length];
  if (betweenDegrees < 1 || withinDegrees < 1) return undefined;
  // Subtracting one of the values makes the variance of equal values exactly zero.
  const origin = groups[0]?.[0] as number;
  const parts = groups.map((group) => {
    const groupOrigin = group[0] as number;
    const offset = computeMean(group.map((value) => value - groupOrigin));
    const squares = computeSum(group.map((value) => (value - groupOrigin - offset) ** 2));
    return { size: group.length, centre: groupOrigin - origin + offset, squares };
  });
  const centre = computeSum(parts.map((part) => part.size * part.centre)) / count;
  const betweenMeanSquare =
    computeSum(parts.map((part) => part.size * (part.centre - centre) ** 2)) / betweenDegrees;
  const within = computeSum(parts.map((part) => part.squares)) / withinDegrees;
  const size = (count - computeSum(parts.map((part) => part.size ** 2)) / count) / betweenDegrees;
  const f = betweenMeanSquare / within;
  const [a, b] = [betweenMeanSquare / size, within * (1 - 1 / size)];
  return {
    f,
    // The upper tail is computed from 1 / F, since one minus the lower tail would round a small p-value to
    // zero.
    p: fCdf(1 / f, withinDegrees, betweenDegrees),
    within,
    between: Math.max(0, (betweenMeanSquare - within) / size),
    pOfHalf: fCdf(f / (1 + size), betweenDegrees, withinDegrees),
    degreesOfFreedom: (a + b) ** 2 / (a ** 2 / betweenDegrees + b ** 2 / withinDegrees),
  };
}
