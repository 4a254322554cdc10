import type { Metric } from "../../result/metric.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeMedian } from "../../stats/summary.ts";
import { isPassed } from "../rules.ts";
import type { Series } from "./series.ts";
import type { TaskAccumulator } from "./task-accumulator.ts";

/**
 * Downgrades a pass if the patch appears to skip or background its work. More rounds cannot detect that, so
 * it needs review.
 */
export function downgradeOnUnfinishedWork(
  metric: Metric,
  series: Series,
  accumulator: TaskAccumulator,
): Metric {
  if (!metric.gates || !isPassed(metric)) return metric;
  const reason = describeBackgroundWork(accumulator) ?? describeZeroTime(metric, series);
  if (reason === undefined) return metric;
  return { ...metric, verdict: "inconclusive", reason, minor: undefined, missedStallRate: undefined };
}

function describeBackgroundWork({ task, rounds }: TaskAccumulator): string | undefined {
  const countLeakingRounds = (side: Side): number =>
    rounds.filter(({ trials }) => trials.some((trial) => trial.side === side && trial.leftovers)).length;
  if (!task.timed || countLeakingRounds("base") > 0 || countLeakingRounds("patch") <= rounds.length / 2)
    return undefined;
  return "The patch's command ends while work that it started still runs, and that work is not timed. Have it wait.";
}

function describeZeroTime(
  { base, samples, better }: Metric,
  { isClocked, sample }: Series,
): string | undefined {
  if (
    !isClocked ||
    better !== "lower" ||
    sample.role !== "primary" ||
    base === 0 ||
    computeMedian(samples.patch) !== 0
  )
    return undefined;
  return "The patch reports a time of exactly zero. Check that the benchmark still does its work.";
}
