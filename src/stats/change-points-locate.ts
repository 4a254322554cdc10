import { MIN_SEGMENT_LENGTH } from "./change-points-scan.ts";
import { selectQuantileInPlace } from "./change-points-select.ts";

/** The maximum number of points on each side of a change that are used to estimate its size. */
const SIZING_POINTS = 60;
const BINS = 512;
/** The fraction of points assumed to be outliers, which favour neither level. */
const OUTLIER_FRACTION = 0.02;

export interface Shift {
  readonly estimate: number;
  readonly low: number;
  readonly high: number;
}

/** The Hodges-Lehmann shift between the points on each side of `index`, with Moses' 95% interval. */
export function estimateShiftAt(values: Float64Array, index: number): Shift {
  const { differences, points } = computeDifferences(values, index);
  const reach = Math.min(0.5, 1.96 * Math.sqrt((points + 1) / (12 * differences.length)));
  const getQuantile = (fraction: number): number => selectQuantileInPlace(differences, fraction);
  return { estimate: getQuantile(0.5), low: getQuantile(0.5 - reach), high: getQuantile(0.5 + reach) };
}

function computeDifferences(
  values: Float64Array,
  index: number,
): { differences: Float64Array; points: number } {
  const before = values.subarray(Math.max(0, index - SIZING_POINTS), index);
  const after = values.subarray(index, index + SIZING_POINTS);
  const differences = new Float64Array(before.length * after.length);
  for (let from = 0; from < before.length; from++) {
    for (let to = 0; to < after.length; to++)
      differences[from * after.length + to] = (after[to] as number) - (before[from] as number);
  }
  return { differences, points: before.length + after.length };
}

export interface ChangeLocation {
  readonly index: number;
  /** The 95% interval of the index is `earliest` to `latest`. */
  readonly earliest: number;
  readonly latest: number;
}

/**
 * Locates the single change near `guess`. Ranks locate a change poorly under multimodal noise, so this
 * estimates the noise density and weights each index by its likelihood.
 */
export function locateChange(values: Float64Array, guess: number, minLastLength: number): ChangeLocation {
  const shift = selectQuantileInPlace(computeDifferences(values, guess).differences, 0.5);
  const logDensity = estimateLogDensity(
    values.map((value, position) => (position < guess ? value : value - shift)),
    Math.abs(shift),
  );
  const weights = new Float64Array(values.length).fill(Number.NEGATIVE_INFINITY);
  let likelihood = 0;
  for (let position = 1; position <= values.length - minLastLength; position++) {
    const value = values[position - 1] as number;
    likelihood += logDensity(value) - logDensity(value - shift);
    if (position >= MIN_SEGMENT_LENGTH) weights[position] = likelihood;
  }
  const best = weights.reduce((a, b) => Math.max(a, b));
  let total = 0;
  const running = weights.map((weight) => (total += Math.exp(weight - best)));
  const getQuantile = (fraction: number): number => running.findIndex((sum) => sum >= fraction * total);
  return { index: getQuantile(0.5), earliest: getQuantile(0.025), latest: getQuantile(0.975) };
}

/**
 * A kernel density estimate on a grid, up to a constant. The bandwidth is small enough to resolve `shift`.
 */
function estimateLogDensity(noise: Float64Array, shift: number): (value: number) => number {
  const getQuantile = (fraction: number): number => selectQuantileInPlace(noise, fraction);
  const width =
    Math.max(0.9 * (getQuantile(0.75) - getQuantile(0.25)) * noise.length ** -0.2, shift / 4) || 1;
  const start = getQuantile(0.5) - (BINS * width) / 8;
  const getBin = (value: number): number => Math.round((4 * (value - start)) / width);
  const counts = new Float64Array(BINS);
  for (const value of noise) {
    const bin = getBin(value);
    if (bin >= 0 && bin < BINS) counts[bin] = (counts[bin] as number) + 1;
  }
  const density = new Float64Array(BINS);
  counts.forEach((count, bin) => {
    for (
      let position = Math.max(0, bin - 12);
      count > 0 && position <= Math.min(BINS - 1, bin + 12);
      position++
    )
      density[position] = (density[position] as number) + count * (KERNEL[position - bin + 12] as number);
  });
  const floor = OUTLIER_FRACTION * Math.max(1, ...density);
  const [logs, logFloor] = [density.map((height) => Math.log(height + floor)), Math.log(floor)];
  return (value) => logs[getBin(value)] ?? logFloor;
}

/** A Gaussian kernel with four bins per standard deviation. */
const KERNEL = Array.from({ length: 25 }, (_, position) => Math.exp(-(((position - 12) / 4) ** 2) / 2));
