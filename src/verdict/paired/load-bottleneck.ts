import type { CpuUsage, Round } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeMedian } from "../../stats/summary.ts";
import { formatPercent } from "../../util/format.ts";
import { isPassed, toLogThreshold } from "../rules.ts";
import { Series } from "./series.ts";
import type { TaskAccumulator } from "./task-accumulator.ts";

// A saturated load generator sets the throughput, so a slower service only loses idle time. The generator's CPU time
// is proportional to its request count, so the services' CPU time divided by it shows the slowdown instead.

const MIN_LOAD_UTILIZATION = 0.9;
const MAX_SERVICE_UTILIZATION = 0.8;
/** A suspected rise in the services' CPU time is tested once, after this many rounds or at the end of the budget. */
const MAX_SUSPECTED_ROUNDS = 30;
/** A larger ratio is a rise from a CPU time that rounds to zero. */
const MAX_REPORTED_RATIO = 100;
const COST_SAMPLE = {
  name: "service CPU time",
  value: 1,
  unit: "",
  better: "lower",
  role: "secondary",
} as const;

export interface LoadBottleneck {
  /** Medians of the base's trials. */
  readonly loadUtilization: number;
  readonly serviceUtilization: number;
  /** The services' CPU time divided by the load's. */
  readonly cost: Series;
}

function getCpuUsage({ trials }: Round, side: Side): CpuUsage | undefined {
  return trials.find((trial) => trial.side === side)?.cpuUsage;
}

/** Only the base is examined: where it saturates the services, any slowdown shows in the load's metrics. */
export function findLoadBottleneck(accumulator: TaskAccumulator): LoadBottleneck | undefined {
  const { task, rounds, disturbanceDetector } = accumulator;
  const usages = rounds.flatMap((round) => getCpuUsage(round, "base") ?? []);
  if (usages.length <= rounds.length / 2) return undefined;
  const loadUtilization = computeMedian(usages.map(({ load }) => load.utilization));
  const serviceUtilization = computeMedian(usages.map(({ services }) => services.utilization));
  if (loadUtilization < MIN_LOAD_UTILIZATION || serviceUtilization > MAX_SERVICE_UTILIZATION)
    return undefined;
  const cost = new Series(COST_SAMPLE, { ...task, rules: [] }, disturbanceDetector);
  cost.alphaFraction = task.errorShare;
  for (const round of rounds) {
    const computeCost = (side: Side): number | undefined => {
      const usage = getCpuUsage(round, side);
      return usage?.load.seconds ? usage.services.seconds / usage.load.seconds : undefined;
    };
    cost.add(
      { base: computeCost("base"), patch: computeCost("patch") },
      { isDiscarded: false, isBalanced: true },
    );
  }
  return { loadUtilization, serviceUtilization, cost };
}

/** Whether a task whose metrics have passed needs more rounds to test its services' CPU time. */
export function isHiddenSlowdownSuspected(accumulator: TaskAccumulator): boolean {
  const { rounds, series } = accumulator;
  return (
    rounds.length < MAX_SUSPECTED_ROUNDS &&
    rounds.at(-1)?.trials[0]?.cpuUsage !== undefined &&
    findLoadBottleneck(accumulator)?.cost.isSuspectedRegression() === true &&
    series.values().every((one) => !one.settings.gates || isPassed(one.conclude()))
  );
}

/**
 * Marks the passes that a saturated load generator produced, and downgrades them if the services' CPU time per
 * request rose by their threshold. That is not a regression by itself, since no gating metric was shown to be worse.
 */
export function reviewLoadBottleneck(metrics: readonly Metric[], accumulator: TaskAccumulator): Metric[] {
  const bottleneck = findLoadBottleneck(accumulator);
  if (!bottleneck) return [...metrics];
  const { verdict, slowdown } = bottleneck.cost.conclude();
  const isSpeed = (metric: Metric): boolean => {
    const series = accumulator.series.get(metric.name);
    return (
      metric.gates && isPassed(metric) && series?.sample.role !== "success" && series?.isClocked === true
    );
  };
  // A faster generator uses less CPU time per request, which raises the cost ratio by as much.
  const logSpeedUp = metrics
    .filter(isSpeed)
    .reduce(
      (max, { better, change }) =>
        Math.max(max, (better === "higher" ? 1 : -1) * Math.log1p(change.estimate ?? 0)),
      0,
    );
  return metrics.map((metric): Metric => {
    if (!isSpeed(metric)) return metric;
    const logRise = verdict === "regression" && slowdown ? slowdown.estimate - logSpeedUp : 0;
    if (logRise < toLogThreshold(metric.threshold)) return { ...metric, loadBound: true };
    const { minor: _minor, missedStallRate: _rate, ...rest } = metric;
    const rise = logRise < Math.log(MAX_REPORTED_RATIO) ? formatRoughPercent(Math.expm1(logRise)) : "far";
    const reason = `The services use ${rise} more CPU time per request with the patch, which this metric cannot show, since the load generator is the bottleneck.`;
    return { ...rest, verdict: "inconclusive", loadBound: true, reason };
  });
}

export function createLoadBottleneckNotes(accumulator: TaskAccumulator): string[] {
  const bottleneck = findLoadBottleneck(accumulator);
  if (!bottleneck) return [];
  const { loadUtilization, serviceUtilization, cost } = bottleneck;
  const { slowdown } = cost.conclude();
  const [low, high] = [Math.exp(slowdown?.low ?? -Infinity), Math.exp(slowdown?.high ?? Infinity)];
  const interval =
    high < MAX_REPORTED_RATIO
      ? ` With the patch, their CPU time relative to the generator's is ${low.toFixed(2)} to ${high.toFixed(2)} times the base's.`
      : "";
  return [
    `The load generator of "${accumulator.task.name}" was ${formatRoughPercent(loadUtilization)} busy and the services ${formatRoughPercent(serviceUtilization)}, so its metrics measure the generator.${interval} Give the generator more threads or nodes, or use a faster one.`,
  ];
}

function formatRoughPercent(fraction: number): string {
  return formatPercent(Number(fraction.toFixed(2)));
}
