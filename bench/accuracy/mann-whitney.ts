import normalCdf from "@stdlib/stats-base-dists-normal-cdf";
import { computeRankDifferences } from "../../src/stats/ranks.ts";
import { computeSum, sortAscending } from "../../src/stats/summary.ts";

/** benchstat's limits on the size of a side for an exact test. */
const MAX_EXACT_SIZE = { withoutTies: 50, withTies: 25 };
/** Outside this range of z-scores, no rule here is near its alpha, so the exact tail is not needed. */
const EXACT_Z_RANGE = { from: 1.5, to: 2.8 };
const tails = new Map<string, Float64Array>();

/**
 * The one-sided p-value of the Mann-Whitney test that the patch's costs are higher, for sides of equal size.
 */
export function computeMannWhitneyPValue(base: readonly number[], patch: readonly number[]): number {
  const size = base.length;
  const lead = computeSum(computeRankDifferences({ base, patch }));
  const groups = countTies([...base, ...patch]);
  const tied = computeSum(groups.map((count) => count ** 3 - count)) / (2 * size * (2 * size - 1));
  const z = (lead - 1) / Math.sqrt((size * size * (2 * size + 1 - tied)) / 3);
  const isExact = size <= (tied > 0 ? MAX_EXACT_SIZE.withTies : MAX_EXACT_SIZE.withoutTies);
  if (!isExact || z < EXACT_Z_RANGE.from || z > EXACT_Z_RANGE.to) return normalCdf(-z, 0, 1);
  return computeExactTail(groups, size)[size * (2 * size + 1) - lead] as number;
}

function countTies(values: readonly number[]): number[] {
  const counts = new Map<number, number>();
  for (const value of sortAscending(values)) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts.values()];
}

/** For each total, the probability that the doubled sum of `size` random ranks is at most that total. */
function computeExactTail(groups: readonly number[], size: number): Float64Array {
  const known = tails.get(groups.join());
  if (known) return known;
  const width = size * (2 * size + 1) + 1;
  const combinationCounts = Array.from({ length: size + 1 }, (_, drawn) =>
    new Float64Array(width).fill(Number(drawn === 0)),
  );
  let below = 0;
  for (const count of groups) {
    const doubledRank = 2 * below + count + 1;
    for (let member = 0; member < count; member++) {
      for (let drawn = Math.min(size, ++below); drawn > 0; drawn--) {
        const [to, from] = [
          combinationCounts[drawn] as Float64Array,
          combinationCounts[drawn - 1] as Float64Array,
        ];
        for (let total = doubledRank; total < width; total++) {
          to[total] = (to[total] as number) + (from[total - doubledRank] as number);
        }
      }
    }
  }
  let draws = 1;
  for (let drawn = 1; drawn <= size; drawn++) draws *= (size + drawn) / drawn;
  const tail = (combinationCounts[size] as Float64Array).map((count) => count / draws);
  if (groups.length === 2 * size) tails.set(groups.join(), tail);
  return tail;
}
