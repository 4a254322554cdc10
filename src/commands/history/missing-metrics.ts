import type { Result } from "../../result/result.ts";
import { isSeriesActive } from "./alerts.ts";
import { getMetricId, type MissingMetric } from "./entries.ts";
import { getRemovedMetrics } from "./nightly-entry.ts";
import { type ConfiguredTask, findConfiguredTask } from "./project.ts";
import { getNightlyRun, type History } from "./series.ts";

/**
 * The gating metrics that `history` or the reference has and the patch side of `result` lacks.
 * A task in `tasks` that this run did not select (`--task`, `--tag`, `--shard`) is not missing.
 */
export function findMissingMetrics(
  history: History,
  result: Result,
  tasks: readonly ConfiguredTask[],
): MissingMetric[] {
  const measuredIds = new Set(result.metrics.filter(({ patch }) => patch !== null).map(getMetricId));
  const selectedTasks = new Set(result.metrics.map(({ task }) => findConfiguredTask(tasks, task)));
  const expectedSeries = history.series.filter((series) => {
    const isImported = !getNightlyRun(history, series, series.nights.length - 1).reference;
    if (!series.gates || isImported || !isSeriesActive(history, series)) return false;
    const task = findConfiguredTask(tasks, series.task);
    return task === undefined || selectedTasks.has(task);
  });
  const missingMetrics = [
    ...expectedSeries.filter((series) => !measuredIds.has(getMetricId(series))),
    ...getRemovedMetrics(result),
  ];
  const byId = new Map(missingMetrics.map((metric) => [getMetricId(metric), metric]));
  return Array.from(byId.values(), ({ task, name, better, threshold }) => ({
    task,
    name,
    better,
    threshold,
  }));
}
