import { computeSum } from "./summary.ts";

/** A histogram: each bucket's value and the number of observations in it, in any order. */
export type Histogram = readonly (readonly [value: number, count: number])[];

/** A distribution of non-negative values of which only some quantiles are known. */
export interface QuantileSummary {
  /** Proportional to the number of observations. */
  readonly weight: number;
  /** At least one, in any order. `fraction` is between 0 and 1, exclusive. */
  readonly quantiles: readonly { readonly fraction: number; readonly value: number }[];
}

const BISECTION_STEP_COUNT = 60;
/** Prevents `log(0)` and division by zero, where a tool rounds quantiles to zero or to equal values. */
const EPSILON = 1e-12;

export function countObservations(histogram: Histogram): number {
  return computeSum(histogram.map(([, count]) => count));
}

/** The nearest-rank quantile: the smallest value that at least `fraction` of the observations do not exceed. */
export function computeHistogramQuantile(histogram: Histogram, fraction: number): number {
  const rank = fraction * countObservations(histogram) * (1 - EPSILON);
  let cumulativeCount = 0;
  for (const [value, count] of histogram.toSorted(([a], [b]) => a - b)) {
    cumulativeCount += count;
    if (count > 0 && cumulativeCount >= rank) return value;
  }
  return Number.NaN;
}

/**
 * Estimates a quantile of the mixture of `summaries`, each of which must include `fraction`. The true value lies
 * between the minimum and the maximum of their quantiles at `fraction`, and so does the estimate.
 */
export function estimateMixtureQuantile(summaries: readonly QuantileSummary[], fraction: number): number {
  const values = summaries.flatMap(({ quantiles }) =>
    quantiles.filter((quantile) => quantile.fraction === fraction).map(({ value }) => value),
  );
  const components = summaries.map(({ weight, quantiles }) => ({ weight, cdf: interpolateCdf(quantiles) }));
  const targetWeight = fraction * computeSum(summaries.map(({ weight }) => weight));
  let [low, high] = [Math.min(...values), Math.max(...values)];
  for (let step = 0; step < BISECTION_STEP_COUNT; step++) {
    const middle = (low + high) / 2;
    if (computeSum(components.map(({ weight, cdf }) => weight * cdf(middle))) < targetWeight) low = middle;
    else high = middle;
  }
  return high;
}

/** Piecewise linear on a Weibull plot, whose axes are `log(value)` and `log(-log(1 - fraction))`. */
function interpolateCdf(quantiles: QuantileSummary["quantiles"]): (value: number) => number {
  const points = quantiles
    .map(({ fraction, value }) => ({ x: Math.log(value + EPSILON), y: Math.log(-Math.log1p(-fraction)) }))
    .sort((a, b) => a.y - b.y);
  return (value) => {
    const x = Math.log(value + EPSILON);
    const index = Math.max(
      0,
      points.findLastIndex((point) => point.x <= x),
    );
    const segmentIndex = Math.max(0, Math.min(index, points.length - 2));
    const [start = { x, y: 0 }, end] = points.slice(segmentIndex);
    // A single quantile is extended as an exponential distribution, which has slope 1.
    const slope = end ? (end.y - start.y) / Math.max(end.x - start.x, EPSILON) : 1;
    return -Math.expm1(-Math.exp(start.y + slope * (x - start.x)));
  };
}
