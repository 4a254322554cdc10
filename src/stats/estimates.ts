import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import { computeAnova } from "./anova.ts";
import { computeMean, computeMedian, computeSum } from "./summary.ts";

type Groups = readonly (readonly number[])[];

/** A logarithm, with its standard error. The error is infinite where the samples set no bound. */
export interface LogEstimate {
  readonly value: number;
  readonly standardError: number;
  readonly degreesOfFreedom: number;
}

export interface Interval {
  readonly estimate: number;
  readonly low: number;
  readonly high: number;
}

/** The sample standard deviation, with n - 1. */
export function computeStandardDeviation(values: readonly number[]): number {
  const shifted = values.map((value) => value - (values[0] as number));
  const centre = computeMean(shifted);
  return Math.sqrt(computeSum(shifted.map((value) => (value - centre) ** 2)) / (values.length - 1));
}

/** Values within a group are correlated, so the groups are the replicates if there are several. */
function getReplicates(groups: Groups): Groups {
  return groups.length > 1 ? groups : groups.flat().map((value) => [value]);
}

/** The typical value of positive samples: the geometric mean of the replicates' medians. */
export function estimateGeometricMean(groups: Groups): LogEstimate {
  const logs = getReplicates(groups).map((group) => Math.log(computeMedian(group)));
  const standardError = logs.length > 1 ? computeStandardDeviation(logs) / Math.sqrt(logs.length) : Infinity;
  return { value: computeMean(logs), standardError, degreesOfFreedom: logs.length - 1 };
}

/** The coefficient of variation. Its error is the jackknife's, or that of normal noise where that is larger. */
export function estimateVariation(groups: Groups): LogEstimate {
  const values = groups.flat();
  const [centre, deviation] = [computeMean(values), computeStandardDeviation(values)];
  const value = Math.log(deviation / Math.abs(centre));
  const replicates = getReplicates(groups);
  const degreesOfFreedom = replicates.length - 1;
  if (deviation === 0 && values.length > 2) return { value, standardError: 0, degreesOfFreedom };
  const leaveOneOutEstimates = replicates.map((group) => {
    const count = values.length - group.length;
    const shift = -computeSum(group.map((one) => one - centre)) / count;
    const squares =
      deviation ** 2 * (values.length - 1) - computeSum(group.map((one) => (one - centre) ** 2));
    return Math.log(Math.sqrt((squares - count * shift ** 2) / (count - 1)) / Math.abs(centre + shift));
  });
  const jackknife =
    (computeStandardDeviation(leaveOneOutEstimates) * degreesOfFreedom) / Math.sqrt(replicates.length);
  const normal = Math.sqrt(1 / (2 * (computeAnova(groups)?.degreesOfFreedom ?? values.length - 1)));
  return {
    value,
    standardError: Number.isFinite(jackknife) ? Math.max(jackknife, normal) : Infinity,
    degreesOfFreedom,
  };
}

/** `a / b`, with Welch's degrees of freedom. */
export function estimateRatio(a: LogEstimate, b: LogEstimate): LogEstimate {
  const standardError = Math.hypot(a.standardError, b.standardError);
  const degreesOfFreedom =
    standardError ** 4 /
    (a.standardError ** 4 / a.degreesOfFreedom + b.standardError ** 4 / b.degreesOfFreedom);
  return { value: a.value - b.value, standardError, degreesOfFreedom };
}

/** The confidence interval at level `1 - alpha`, converted back from the log scale. */
export function computeInterval(
  { value, standardError, degreesOfFreedom }: LogEstimate,
  alpha = 0.05,
): Interval {
  if (standardError === Infinity) return { estimate: Math.exp(value), low: 0, high: Infinity };
  const margin = standardError === 0 ? 0 : standardError * tQuantile(1 - alpha / 2, degreesOfFreedom);
  return { estimate: Math.exp(value), low: Math.exp(value - margin), high: Math.exp(value + margin) };
}

/** A rate with its 95% Wilson interval. */
export function estimateRate(count: number, total: number): Interval {
  const z = 1.96;
  const centre = (count + z ** 2 / 2) / (total + z ** 2);
  const margin = (z * Math.sqrt((count * (total - count)) / total + z ** 2 / 4)) / (total + z ** 2);
  return {
    estimate: count / total,
    low: count === 0 ? 0 : centre - margin,
    high: count === total ? 1 : centre + margin,
  };
}
