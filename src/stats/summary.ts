export function sortAscending(values: ArrayLike<number>): Float64Array {
  return new Float64Array(values).sort();
}

/** Interpolates between neighbours. `sorted` must not be empty. */
export function computeSortedQuantile(sorted: ArrayLike<number>, fraction: number): number {
  const position = (sorted.length - 1) * fraction;
  const below = sorted[Math.floor(position)] as number;
  return below + ((sorted[Math.ceil(position)] as number) - below) * (position % 1);
}

export function computeMedian(values: ArrayLike<number>): number {
  return computeSortedQuantile(sortAscending(values), 0.5);
}

export function computeSum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function computeMean(values: readonly number[]): number {
  return computeSum(values) / values.length;
}

/**
 * The mean, after clamping just under a quarter of the values at each end. Rarer outliers have no effect, while a
 * change in a quarter or more of the values counts in full. `values` must not be empty.
 */
export function computeWinsorizedMean(values: ArrayLike<number>): number {
  const sorted = sortAscending(values);
  const clampedCount = Math.floor((sorted.length - 1) / 4);
  const [min, max] = [sorted[clampedCount] as number, sorted.at(-1 - clampedCount) as number];
  // Summing offsets from `min` keeps equal values exact.
  return min + computeSum(sorted.map((value) => Math.min(max, Math.max(min, value)) - min)) / sorted.length;
}

/** The median absolute deviation, scaled to equal the standard deviation of normal noise. */
export function computeRobustDeviation(
  values: readonly number[],
  centre: number = computeMedian(values),
): number {
  return 1.4826 * computeMedian(values.map((value) => Math.abs(value - centre)));
}
