import type { Change, Metric } from "../result/metric.ts";
import { computeSum } from "../stats/summary.ts";
import {
  formatChange,
  formatCount,
  formatInterval,
  NONE,
  scaleValue,
  truncateMiddle,
} from "../util/format.ts";
import { formatLevel } from "./figures.ts";

const MIN_METRIC_COUNT = 3;
const MAX_LISTED_UNITS = 3;

/** One sentence for each of the commonest units among the gating metrics that were compared. Contains user text. */
export function describeGeometricMeans(metrics: readonly Metric[]): string[] {
  const compared = metrics.filter(
    ({ gates, unaffected, change }) => gates && !unaffected && (change.estimate ?? -1) > -1,
  );
  // Scaling to the largest unit groups ns with ms. Mixing kinds would let constant counts dilute a change in time.
  const groups = Map.groupBy(compared, ({ unit, better }) => `${better} ${scaleValue(1, unit, 1e30).unit}`);
  return [...groups.values()]
    .filter((group) => group.length >= MIN_METRIC_COUNT)
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX_LISTED_UNITS)
    .map((group) => {
      const [{ unit, better }] = group;
      const change = computeGeometricMean(group);
      const subject = `${formatCount(group.length, "metric")}${unit ? ` in ${truncateMiddle(unit, 24)}` : ""}`;
      const [interval, level] = [formatInterval(change), formatLevel(change)];
      const bounds = interval === NONE ? "no interval" : `${interval}${level === NONE ? "" : ` at ${level}`}`;
      return `Geometric mean of ${subject}, where ${better} is better: ${formatChange(change.estimate)} (${bounds}).`;
    });
}

/**
 * The geometric mean of `patch / base`, as a change. Every metric must have an estimate. The metrics of one task
 * come from the same trials, so their margins add, as for perfect correlation. Those of tasks add in quadrature.
 */
export function computeGeometricMean(metrics: readonly Metric[]): Change & { estimate: number } {
  const getLogEstimate = ({ change }: Metric): number => Math.log1p(change.estimate ?? Number.NaN);
  const mean = computeSum(metrics.map(getLogEstimate)) / metrics.length;
  const tasks = [...Map.groupBy(metrics, ({ task }) => task).values()];
  const computeBound = (key: "low" | "high", sign: number): number | null => {
    const getMargin = (metric: Metric): number =>
      Math.abs(Math.log1p(metric.change[key] ?? Infinity) - getLogEstimate(metric));
    const margin = Math.sqrt(computeSum(tasks.map((task) => computeSum(task.map(getMargin)) ** 2)));
    return Number.isFinite(margin) ? Math.expm1(mean + (sign * margin) / metrics.length) : null;
  };
  const level = metrics.reduce((min, { change }) => Math.min(min, change.level ?? Number.NaN), 1);
  return {
    estimate: Math.expm1(mean),
    low: computeBound("low", -1),
    high: computeBound("high", 1),
    ...(!Number.isNaN(level) && { level }),
  };
}
