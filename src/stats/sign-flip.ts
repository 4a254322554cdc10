import normalCdf from "@stdlib/stats-base-dists-normal-cdf";
import { computeSum } from "./summary.ts";

/**
 * The normal approximation is used above this many terms. For rank differences its tail is heavier, so it is
 * conservative.
 */
const MAX_EXACT_TERMS = 48;

/**
 * The one-sided p-value of the sum of `terms` under independent random signs. Each term must be a multiple of
 * 0.5.
 */
export function computeSignFlipPValue(terms: readonly number[]): number {
  const sizes = terms.filter((term) => term !== 0).map((term) => Math.abs(2 * term));
  if (sizes.length > MAX_EXACT_TERMS) {
    return normalCdf(-2 * computeSum(terms), 0, Math.sqrt(computeSum(sizes.map((size) => size * size))));
  }
  // The sum is at least as large whenever the negative terms total at most `negativeSum`.
  const negativeSum = -2 * computeSum(terms.filter((term) => term < 0));
  const combinationCounts = new Float64Array(Math.abs(negativeSum) + 1).fill(1);
  for (const size of sizes) {
    for (let weight = combinationCounts.length - 1; weight >= size; weight--) {
      combinationCounts[weight] =
        (combinationCounts[weight] as number) + (combinationCounts[weight - size] as number);
    }
  }
  return (combinationCounts.at(-1) as number) / 2 ** sizes.length;
}
