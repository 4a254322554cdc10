import FFT from "fft.js";
import { computeMean, computeSum, sortAscending } from "./summary.ts";

/** The maximum total number of (sum, value) pairs that enumeration visits. */
const MAX_ENUMERATED = 1_000_000;
const GRID = 2 ** 17;
/** The grid omits totals whose probability is below exp(-LOG_TAIL_CUTOFF). */
const LOG_TAIL_CUTOFF = 30;

/** Cached, since building its tables takes longer than a transform. */
let fft: FFT | undefined;

/** Maps each possible value to its probability. */
type Distribution = Map<number, number>;

export interface SumDistribution {
  readonly min: number;
  readonly max: number;
  /** The probability that the sum of `draws` independent draws is at least `goal`. */
  computeProbability(draws: number): number;
}

/**
 * The distribution of sums of draws from the integers `values`: enumerated for few draws, and otherwise
 * convolved on a grid.
 */
export function createSumDistribution(values: readonly number[], goal: number): SumDistribution {
  const sorted = sortAscending(values);
  const [min, max] = [sorted[0] as number, sorted.at(-1) as number];
  const singleDraw: Distribution = new Map();
  for (const value of sorted) singleDraw.set(value, (singleDraw.get(value) ?? 0) + 1 / values.length);
  const levels: Distribution[] = [new Map([[0, 1]]), singleDraw];
  let work = 0;

  function enumerateSums(draws: number): Distribution | undefined {
    while (levels.length <= draws) {
      const last = levels.at(-1) as Distribution;
      work += last.size * singleDraw.size;
      if (work > MAX_ENUMERATED) return undefined;
      const next: Distribution = new Map();
      for (const [total, probability] of last) {
        for (const [value, valueProbability] of singleDraw) {
          const key = Math.min(total + value, goal);
          next.set(key, (next.get(key) ?? 0) + probability * valueProbability);
        }
      }
      levels.push(next);
    }
    return levels[draws];
  }

  function computeTailProbability(draws: number): number {
    const shortfall = goal - draws * min;
    if (shortfall <= 0) return 1;
    if (draws * max < goal) return 0;
    const half = enumerateSums(Math.ceil(draws / 2));
    if (half) return computePairProbability(half, enumerateSums(Math.floor(draws / 2)) as Distribution, goal);
    // Clamping values to `shortfall` does not change the result, and keeps an outlier from coarsening the
    // grid.
    const excesses = Array.from(sorted, (value) => Math.min(value - min, shortfall));
    return computeGridProbability(excesses, draws, shortfall);
  }
  return { min, max, computeProbability: (draws) => Math.min(1, Math.max(0, computeTailProbability(draws))) };
}

function computePairProbability(first: Distribution, second: Distribution, goal: number): number {
  const others = sortAscending([...second.keys()]);
  let index = others.length - 1;
  let [tailProbability, probability] = [0, 0];
  for (const total of sortAscending([...first.keys()])) {
    while (index >= 0 && total + (others[index] as number) >= goal) {
      tailProbability += second.get(others[index--] as number) as number;
    }
    probability += (first.get(total) as number) * tailProbability;
  }
  return probability;
}

/** `values` ascend from zero. Exact where they are all multiples of a step that the grid can hold. */
function computeGridProbability(values: readonly number[], draws: number, goal: number): number {
  const [centre, max] = [computeMean(values), values.at(-1) as number];
  const variance = computeMean(values.map((value) => (value - centre) ** 2));
  // Bernstein's inequality bounds the total's deviation from its mean.
  const reach = Math.sqrt(2 * draws * variance * LOG_TAIL_CUTOFF) + (2 / 3) * max * LOG_TAIL_CUTOFF;
  const [from, to] = [Math.max(0, draws * centre - reach), Math.min(draws * max, draws * centre + reach)];
  if (goal <= from || goal > to) return goal <= from ? 1 : 0;
  const lattice = values.reduce(computeGcd);
  // The margin holds the totals that rounding to the grid pushes outwards.
  const step = Math.max(lattice, (to - from) / (0.9 * GRID));

  const single = new Float64Array(GRID);
  for (const value of values) {
    // Each value is split between its two grid neighbours, which preserves the mean.
    const [below, part] = [Math.floor(value / step), (value / step) % 1];
    single[below] = (single[below] as number) + (1 - part) / values.length;
    single[below + 1] = (single[below + 1] as number) + part / values.length;
  }
  const totals = convolveDraws(single, draws);
  const edge = step === lattice ? Math.ceil(goal / step) : goal / step + 0.5;
  const first = Math.floor(edge);
  const length = Math.ceil(to / step + 0.04 * GRID) - first;
  const reaching = Array.from({ length }, (_, index) => totals[2 * ((first + index) % GRID)] as number);
  return computeSum(reaching) - (edge % 1) * (reaching[0] as number);
}

/** The distribution of a sum of `times` draws, wrapped around the grid, as complex numbers. */
function convolveDraws(single: Float64Array, times: number): Float64Array {
  fft ??= new FFT(GRID);
  const [spectrum, totals] = [new Float64Array(2 * GRID), new Float64Array(2 * GRID)];
  fft.realTransform(spectrum, single);
  for (let index = 0; index <= GRID; index += 2) {
    const [real, imaginary] = [spectrum[index] as number, spectrum[index + 1] as number];
    const size = (real * real + imaginary * imaginary) ** (times / 2);
    const angle = size === 0 ? 0 : Math.atan2(imaginary, real) * times;
    spectrum[index] = size * Math.cos(angle);
    spectrum[index + 1] = size * Math.sin(angle);
  }
  fft.completeSpectrum(spectrum);
  fft.inverseTransform(totals, spectrum);
  return totals;
}

function computeGcd(a: number, b: number): number {
  return b === 0 ? a : computeGcd(b, a % b);
}
