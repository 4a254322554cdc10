import type { Evidence, Pairs } from "./pairs.ts";
import { convertTToZ } from "./student.ts";

const BISECTION_STEPS = 22;

/**
 * For each round, the patch's rank minus the base's, among all trials of both sides. Tied costs get their
 * midrank.
 */
export function computeRankDifferences(pairs: Pairs): Float64Array {
  return computeShiftedDifferences(sortCosts(pairs.base), sortCosts(pairs.patch), 0);
}

/**
 * Tests a slowdown by removing it from the patch's costs and testing whether the mean rank difference is
 * zero. Pairing cancels drift, and ranks are robust to long tails and bimodal noise. The estimate is the
 * Hodges-Lehmann shift. Costs must be all positive or all negative.
 */
export function createRankEvidence(pairs: Pairs): Evidence {
  const toSignedLog = (cost: number): number => Math.sign(cost) * Math.log(Math.abs(cost));
  const base = sortCosts(pairs.base.map(toSignedLog));
  const patch = sortCosts(pairs.patch.map(toSignedLog));
  const count = pairs.base.length;
  const minSlowdown = (patch.costs[0] as number) - (base.costs[count - 1] as number);
  const maxSlowdown = (patch.costs[count - 1] as number) - (base.costs[0] as number);

  function computeZScore(slowdown: number): number {
    // Outside this range the sides do not overlap, so the ranks no longer change.
    if (slowdown < minSlowdown) return Infinity;
    if (slowdown > maxSlowdown) return -Infinity;
    let total = 0;
    let squares = 0;
    for (const difference of computeShiftedDifferences(base, patch, slowdown)) {
      total += difference;
      squares += difference * difference;
    }
    if (total === 0) return 0;
    return convertTToZ(total / Math.sqrt((count * squares - total * total) / (count - 1)), count - 1);
  }

  function findBound(z: number): number {
    let [from, to] = [minSlowdown, maxSlowdown];
    for (let step = 0; step < BISECTION_STEPS; step++) {
      const middle = (from + to) / 2;
      if (computeZScore(middle) > z) from = middle;
      else to = middle;
    }
    return (from + to) / 2;
  }

  // An analysis asks for the same few slowdowns repeatedly.
  const zScores = new Map<number, number>();
  const getZScore = (slowdown: number): number => {
    const zScore = zScores.get(slowdown) ?? computeZScore(slowdown);
    zScores.set(slowdown, zScore);
    return zScore;
  };
  return {
    computeZ: getZScore,
    computeBound: findBound,
    estimate: () => (findBound(0) + findBound(-Number.MIN_VALUE)) / 2,
  };
}

/** One side's costs in ascending order, and the round index of each. */
interface SortedCosts {
  readonly costs: readonly number[];
  readonly rounds: readonly number[];
}

function sortCosts(costs: readonly number[]): SortedCosts {
  const rounds = costs.map((_, round) => round).sort((a, b) => (costs[a] as number) - (costs[b] as number));
  return { costs: rounds.map((round) => costs[round] as number), rounds };
}

function computeShiftedDifferences(base: SortedCosts, patch: SortedCosts, slowdown: number): Float64Array {
  const differences = new Float64Array(base.costs.length);
  for (let b = 0, p = 0; b + p < 2 * differences.length;) {
    const cost = Math.min(getCost(base, b), getCost(patch, p) - slowdown);
    let baseEnd = b;
    let patchEnd = p;
    while (getCost(base, baseEnd) === cost) baseEnd++;
    while (getCost(patch, patchEnd) - slowdown === cost) patchEnd++;
    const rank = (b + p + baseEnd + patchEnd + 1) / 2;
    while (b < baseEnd) (differences[base.rounds[b++] as number] as number) -= rank;
    while (p < patchEnd) (differences[patch.rounds[p++] as number] as number) += rank;
  }
  return differences;
}

function getCost({ costs }: SortedCosts, index: number): number {
  return index < costs.length ? (costs[index] as number) : Infinity;
}
