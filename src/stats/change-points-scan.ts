/** Fewer points than this in a row are outliers, not a level. */
export const MIN_SEGMENT_LENGTH = 3;

export interface Split {
  /** The first index of each new level: one for a step, and two for a temporary level. */
  readonly indexes: readonly number[];
  /** The test statistic minus its critical value. Positive for a significant change. */
  readonly margin: number;
}

const NO_SPLIT: Split = { indexes: [], margin: 0 };

/**
 * Finds the most significant step from the cumulative rank `sums`. The test uses only ranks, so its false
 * positive rate is distribution-free. The critical value grows with the number of candidate indexes, and is
 * fitted to permutations of 12 to 3,000 points.
 */
export function findStrongestStep(sums: Float64Array, minLastLength: number): Split {
  const count = sums.length - 1;
  const limit = 3.65 + 1.5 * Math.log(Math.log(count + 3));
  let step = NO_SPLIT;
  for (let position = MIN_SEGMENT_LENGTH; position <= count - minLastLength; position++) {
    const size = Math.abs(sums[position] as number);
    if (size <= computeMinRankSum(limit + step.margin, position, count)) continue;
    const margin = computeEvidence(size, position, count) - limit;
    if (margin > step.margin) step = { indexes: [position], margin };
  }
  return step;
}

/**
 * Finds the most significant interior segment, if its margin exceeds `min` (Olshen et al., circular binary
 * segmentation, 2004).
 */
export function findStrongestSegment(sums: Float64Array, min: number): Split | undefined {
  const count = sums.length - 1;
  const limit = 4.2 + 1.4 * Math.log(count);
  let segment: Split | undefined;
  for (
    let length = MIN_SEGMENT_LENGTH;
    length <= count - 2 * MIN_SEGMENT_LENGTH;
    length = Math.ceil(length * 1.08)
  ) {
    const bestMargin = segment?.margin ?? min;
    let largest = computeMinRankSum(limit + bestMargin, length, count);
    let start = 0;
    for (let position = MIN_SEGMENT_LENGTH; position + length <= count - MIN_SEGMENT_LENGTH; position++) {
      const size = Math.abs((sums[position + length] as number) - (sums[position] as number));
      if (size > largest) {
        largest = size;
        start = position;
      }
      // Moving the segment by one point changes its sum by less than 2, so the next few positions can be
      // skipped.
      position += Math.floor((largest - size) / 2);
    }
    const margin = computeEvidence(largest, length, count) - limit;
    if (start > 0 && margin > bestMargin) segment = { indexes: [start, start + length], margin };
  }
  return segment;
}

/**
 * Finds one narrow run of values far from all others, which is detectable in a series too short for a rank
 * test. Returns the run's boundaries that lie inside the series.
 */
export function findSeparatedSteps(values: Float64Array, sorted: Float64Array): number[] {
  let [gap, cut] = [0, 0];
  for (let position = 1; position < sorted.length; position++) {
    const width = (sorted[position] as number) - (sorted[position - 1] as number);
    if (width > gap) [gap, cut] = [width, position];
  }
  for (const group of gap > 0 ? [sorted.subarray(0, cut), sorted.subarray(cut)] : []) {
    const [min, max] = [group[0] as number, group.at(-1) as number];
    if (gap < 3 * (max - min)) continue;
    const isMember = (value: number): boolean => value >= min && value <= max;
    const [start, end] = [values.findIndex(isMember), values.findLastIndex(isMember) + 1];
    const lengths = [start, end - start, values.length - end];
    if (end - start > group.length) continue;
    if (lengths.some((length) => length > 0 && length < MIN_SEGMENT_LENGTH)) continue;
    return [start, end].filter((index) => index > 0 && index < values.length);
  }
  return [];
}

/** Whether the lag-1 autocorrelation of the ranks is large and significant. */
export function isAutocorrelated(sums: Float64Array): boolean {
  let [products, squares, previous] = [0, 0, 0];
  for (let position = 1; position < sums.length; position++) {
    const rank = (sums[position] as number) - (sums[position - 1] as number);
    products += rank * previous;
    squares += rank * rank;
    previous = rank;
  }
  return products / squares > Math.max(0.5, 3.5 / Math.sqrt(sums.length));
}

/** Running sums of the ranks, each scaled to lie between -1 and 1. Ties share their middle rank. */
export function computeRankSums(values: Float64Array, sorted: Float64Array): Float64Array {
  const sums = new Float64Array(values.length + 1);
  const upTo = new Uint32Array(values.length);
  for (let position = values.length - 1; position >= 0; position--) {
    upTo[position] =
      sorted[position] === sorted[position + 1] ? (upTo[position + 1] as number) : position + 1;
  }
  for (let position = 0; position < values.length; position++) {
    const below = countBelow(sorted, values[position] as number);
    sums[position + 1] = (sums[position] as number) + (below + (upTo[below] as number)) / values.length - 1;
  }
  return sums;
}

function countBelow(sorted: Float64Array, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as number) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Approximates the negative log probability that `length` of `count` ranks have this `sum`: Cramér's rate for
 * a uniform mean, by Cohen's form of the inverse Langevin function. The normal approximation would miss a
 * short, extreme run.
 */
function computeEvidence(sum: number, length: number, count: number): number {
  const computeRate = (mean: number): number => (mean * mean) / 2 - Math.log1p(-mean * mean);
  return length * computeRate(sum / length) + (count - length) * computeRate(sum / (count - length));
}

/**
 * A lower bound on the sum whose evidence reaches `needed`, since the rate of a mean m is at most 1.5 m² / (1
 * - m²).
 */
function computeMinRankSum(needed: number, length: number, count: number): number {
  const rest = count - length;
  return Math.sqrt(needed / (1.5 / length + 1.5 / rest + needed / Math.min(length, rest) ** 2));
}
