import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import { computeMean, computeSum } from "./summary.ts";
import { computeTrimmedMean } from "./trimmed-mean.ts";

/** One amount per unit of work, in one process of each side. */
export interface AmountPair {
  readonly base: number;
  readonly patch: number;
}

export interface Interval {
  readonly estimate: number;
  readonly low: number;
  readonly high: number;
}

/** With less time than this fraction of a function's, the other functions cannot measure the machine's speed. */
const MIN_REFERENCE_FRACTION = 0.05;
/**
 * The machine's speed averages out over the pairs. A larger mean log ratio is a change in the other functions, as from
 * a colder cache, and dividing by it would distort the reported times.
 */
const MAX_MEAN_LOG_SPEED = 0.1;

/**
 * The trimmed mean of `patch - base` over two or more pairs. Each bound is wrong with probability `alpha`.
 * `resolution` is the amount of one sample or clock tick.
 */
export function estimateDifference(pairs: readonly AmountPair[], alpha: number, resolution = 0): Interval {
  const differences = pairs.map(({ base, patch }) => patch - base);
  const { value, standardError, degreesOfFreedom } = computeTrimmedMean(differences, resolution);
  const margin = standardError * tQuantile(1 - alpha, degreesOfFreedom);
  return { estimate: value, low: value - margin, high: value + margin };
}

export function computeSideMeans(pairs: readonly AmountPair[]): AmountPair {
  return {
    base: computeMean(pairs.map(({ base }) => base)),
    patch: computeMean(pairs.map(({ patch }) => patch)),
  };
}

/** Divides each pair's patch amount by that pair's element of `speedRatios`. */
export function normalizePairs(pairs: readonly AmountPair[], speedRatios: readonly number[]): AmountPair[] {
  return pairs.map(({ base, patch }, index) => ({ base, patch: patch / (speedRatios[index] ?? 1) }));
}

export interface FunctionTest {
  /** The function's time in each pair. */
  readonly times: readonly AmountPair[];
  /** The time of all functions, this one included. */
  readonly totals: readonly AmountPair[];
  /** 1 to test for a slowdown, -1 for a speed-up. It must not be chosen from these pairs. */
  readonly direction: 1 | -1;
  readonly alpha: number;
  readonly resolution: number;
}

export interface FunctionChange {
  readonly added: Interval;
  /** For `normalizePairs`. Empty if the change is that of the raw times. */
  readonly speedRatios: readonly number[];
}

/**
 * Returns a function's change if it is significant in `direction`. Two tests share `alpha`. One is of the raw times.
 * The other divides out the machine's speed, which the other functions of the same processes measure. That test alone
 * would blame a function when the others get faster, so the raw interval must not contradict it.
 */
export function testFunction({
  times,
  totals,
  direction,
  alpha,
  resolution,
}: FunctionTest): FunctionChange | undefined {
  const getNearBound = ({ low, high }: Interval): number => (direction > 0 ? low : -high);
  const raw = estimateDifference(times, alpha / 2, resolution);
  const candidates: FunctionChange[] = [{ added: raw, speedRatios: [] }];
  const speedRatios = computeSpeedRatios(times, totals);
  if (speedRatios) {
    const added = estimateDifference(normalizePairs(times, speedRatios), alpha / 2, resolution);
    // The intervals are disjoint if the other functions changed too, and then they do not measure the machine's speed.
    if (added.low <= raw.high && raw.low <= added.high) candidates.push({ added, speedRatios });
  }
  const getWidth = ({ added }: FunctionChange): number => added.high - added.low;
  const [best] = candidates
    .filter(({ added }) => getNearBound(added) > 0)
    .sort((a, b) => getWidth(a) - getWidth(b));
  const isSystematic = speedRatios && Math.abs(computeMean(speedRatios.map(Math.log))) > MAX_MEAN_LOG_SPEED;
  return best && isSystematic ? candidates[0] : best;
}

function computeSpeedRatios(
  times: readonly AmountPair[],
  totals: readonly AmountPair[],
): number[] | undefined {
  const others = totals.map(({ base, patch }, index) => {
    const time = times[index] as AmountPair;
    return { base: base - time.base, patch: patch - time.patch };
  });
  const minTime = (MIN_REFERENCE_FRACTION * computeSum(times.map(({ base }) => base))) / times.length;
  const isUsable = others.every(({ base, patch }) => Math.min(base, patch) > minTime);
  return isUsable ? others.map(({ base, patch }) => patch / base) : undefined;
}
