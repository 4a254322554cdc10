import type { Health } from "../../result/health.ts";
import type { Round } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import { type RunVerdict, SIDES } from "../../result/verdicts.ts";
import { computeMissedOutlierRate } from "../../stats/outliers.ts";
import { computeMean, computeMedian } from "../../stats/summary.ts";
import { applyLimit } from "../limits.ts";
import { derivePatchValue, downgradeOnFailedRequests, getRunVerdict, isPassed, toChange } from "../rules.ts";
import { summarizeClusters } from "./clusters.ts";
import { computeHealth } from "./health.ts";
import { reviewLoadBottleneck } from "./load-bottleneck.ts";
import { estimateNeeds } from "./needs.ts";
import { createTaskNotes } from "./notes.ts";
import type { Series } from "./series.ts";
import { accumulateRounds, type TaskAccumulator } from "./task-accumulator.ts";
import { createUnaffectedMetrics } from "./unaffected.ts";
import { downgradeOnUnfinishedWork } from "./unfinished-work.ts";

export interface Judgement {
  readonly verdict: RunVerdict;
  readonly metrics: Metric[];
  readonly health: Health;
  readonly notes: string[];
}

const UNKNOWN_CHANGE = { estimate: null, low: null, high: null };

/** A pure function of the plan and the log, so anyone can recompute a verdict. */
export function judge(plan: Plan, rounds: readonly Round[]): Judgement {
  const tasks = accumulateRounds(plan, rounds).map((accumulator) => ({
    accumulator,
    metrics: createMetrics(accumulator, plan.budgetSeconds),
  }));
  const metrics = tasks.flatMap((task) => task.metrics);
  const notes = tasks.flatMap((task) => createTaskNotes(task.accumulator, task.metrics));
  if (!metrics.some(({ gates, verdict }) => gates && verdict !== "new")) {
    notes.push("No gating metric was measured on both sides, so nothing shows that the patch is not slower.");
  }
  return { verdict: getRunVerdict(metrics), metrics, health: computeHealth(rounds), notes };
}

function createMetrics(accumulator: TaskAccumulator, budgetSeconds: number): Metric[] {
  const { task, series, unaffectedRound } = accumulator;
  if (unaffectedRound) return createUnaffectedMetrics(task, unaffectedRound);
  if (series.size === 0) return [createPlaceholderMetric(task)];
  const metrics = [...series.values()].map((one) => {
    const metric = createMetric(one, accumulator, budgetSeconds);
    return downgradeOnUnfinishedWork(
      accumulator.layouts?.reviewMetric(metric, one) ?? metric,
      one,
      accumulator,
    );
  });
  return downgradeOnFailedRequests(
    reviewLoadBottleneck(metrics, accumulator),
    ({ name }) => series.get(name)?.sample.role === "success",
  )
    .map((metric) => applyLimit(metric, series.get(metric.name)?.limit))
    .map((metric) => accumulator.renamedMetrics.annotate(metric));
}

function createMetric(series: Series, accumulator: TaskAccumulator, budgetSeconds: number): Metric {
  const { slowdown, level, ...finding } = series.conclude();
  const { rounds, settings, sample, pairs, sign } = series;
  const convertToValues = (costs: number[]): number[] => costs.map((cost) => cost * sign);
  const samples =
    rounds === 0
      ? series.unpaired
      : { base: convertToValues(pairs.base), patch: convertToValues(pairs.patch) };
  const [base = null, patch = null] = SIDES.map((side) =>
    samples[side].length > 0
      ? (finding.statistic === "mean" ? computeMean : computeMedian)(samples[side])
      : null,
  );
  const hasRatio = slowdown && (base !== 0 || slowdown.estimate === 0);
  const change = hasRatio
    ? { ...toChange(slowdown, settings.better), ...(level && { level }) }
    : UNKNOWN_CHANGE;
  const isOpen = settings.gates && finding.verdict === "inconclusive" && series.canBeResolved();
  const needs = isOpen ? estimateNeeds(series, accumulator, slowdown, budgetSeconds) : undefined;
  return {
    task: accumulator.task.name,
    name: sample.name,
    unit: sample.unit,
    ...settings,
    rounds,
    ...finding,
    change,
    unaffected: false,
    base,
    patch: derivePatchValue(base, change) ?? patch,
    samples,
    ...(isPassed(finding) && { missedStallRate: computeMissedOutlierRate(rounds) }),
    ...(series.clusters && { clusters: summarizeClusters(series) }),
    ...(needs && { needs }),
  };
}

/** Represents a task that has no samples, so that it appears in reports and prevents a pass. */
function createPlaceholderMetric({ name, threshold, presence }: PlannedTask): Metric {
  return {
    task: name,
    name: "all metrics",
    unit: "",
    better: "lower",
    gates: true,
    threshold,
    rounds: 0,
    ...(presence === "both"
      ? { verdict: "inconclusive", reason: "The run ended before this task was measured." }
      : { verdict: presence }),
    change: UNKNOWN_CHANGE,
    unaffected: false,
    base: null,
    patch: null,
    samples: { base: [], patch: [] },
  };
}
