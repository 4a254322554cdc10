import { createSumDistribution } from "./sum-distribution.ts";

export const MAX_NODES = 1_000_000;
/** The tolerance that keeps a probability equal to `confidence` from being rounded to below it. */
const ROUNDING = 1e-10;
/** Values are scaled to integers of this many digits, so that decimal sums are exact. */
const DIGITS = 12;

export interface Capacity {
  /** The node count if every node achieves the maximum sample. */
  readonly bestCase: number;
  /** The minimum node count whose total reaches `target` with probability `confidence`. */
  readonly nodes: number;
  /** `nodes / bestCase` */
  readonly ratio: number;
  /** The probability that `nodes` reach the target. */
  readonly probability: number;
}

/**
 * Models each node as an independent draw from `samples`, which must be non-negative. Returns undefined if
 * `MAX_NODES` do not reach `target`.
 */
export function capacityOf(
  samples: readonly number[],
  target: number,
  confidence: number,
): Capacity | undefined {
  const scale = 10 ** (DIGITS - Math.floor(Math.log10(target)));
  const goal = Math.round(target * scale);
  const values = samples.map((sample) => Math.round(Math.min(sample, target) * scale));
  const totals = createSumDistribution(values, goal);
  const bestCase = Math.ceil(goal / totals.max);
  const worstCase = Math.ceil(goal / totals.min);
  const isEnough = (nodes: number): boolean =>
    nodes >= worstCase || (confidence < 1 && totals.computeProbability(nodes) >= confidence - ROUNDING);
  if (bestCase > MAX_NODES || !isEnough(MAX_NODES)) return undefined;

  // The probability is monotonic in the node count, so bisection applies.
  let [tooFew, nodes] = [bestCase - 1, Math.min(worstCase, MAX_NODES)];
  while (nodes - tooFew > 1) {
    const middle = Math.min(Math.floor((tooFew + nodes) / 2), 2 * tooFew + 1);
    if (isEnough(middle)) nodes = middle;
    else tooFew = middle;
  }
  return { bestCase, nodes, ratio: nodes / bestCase, probability: totals.computeProbability(nodes) };
}
