import type { Metric } from "../result/metric.ts";
import { formatPercent } from "../util/format.ts";
import { toLogThreshold } from "../verdict/rules.ts";
import { getLogSlowdown, toSlowdownFraction } from "./figures.ts";

const TIME_OR_RATE_UNIT = /^(?:ns|us|µs|ms|s)(?:\/|$)|\/s(?:ec)?$/;

/** Whether `metric` failed on its upper bound, with an estimate under its threshold. */
export function isUnderThresholdRegression(metric: Metric): boolean {
  return (
    metric.verdict === "regression" && getLogSlowdown(metric).estimate < toLogThreshold(metric.threshold)
  );
}

/** A predicate that follows the metric's name: `is 20% worse`. */
export function describeSlowdown(metric: Metric): string {
  const { better, change, statistic, threshold, unit } = metric;
  const average = statistic === "mean" ? " on average" : "";
  if (change.estimate === null) return "is worse";
  if (isUnderThresholdRegression(metric)) {
    const { low, high } = getLogSlowdown(metric);
    const [min, max] = [low, high].map((bound) => formatPercent(Math.expm1(bound)));
    const range = Number.isFinite(high) ? `${min?.slice(0, -1)}-${max}` : `${min} or more`;
    const adjective = TIME_OR_RATE_UNIT.test(unit) ? "slower" : "worse";
    return `is ${adjective} by ${range}${average}; could not be shown to be under ${formatPercent(threshold)}`;
  }
  if (better === "lower") return `is ${formatPercent(change.estimate)} worse${average}`;
  // The table shows the fall, but the threshold applies to the slowdown, which is infinite for a fall to zero.
  const slowdown =
    change.estimate > 1e-6 - 1
      ? `, a slowdown of ${formatPercent(toSlowdownFraction(change.estimate, metric))}`
      : "";
  return `fell ${formatPercent(-change.estimate)}${average}${slowdown}`;
}
