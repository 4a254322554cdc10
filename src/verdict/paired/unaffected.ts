import type { Round } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { PlannedTask } from "../../result/plan.ts";
import { resolveMetricSettings } from "../rules.ts";

/** Returns a passing metric for each sample of `round`, a task's traced round. Tracing distorts its values. */
export function createUnaffectedMetrics(task: PlannedTask, round: Round): Metric[] {
  const samples = new Map(
    round.trials.flatMap((trial) => trial.samples).map((sample) => [sample.name, sample]),
  );
  return Array.from(samples.values(), (sample) => ({
    task: task.name,
    name: sample.name,
    unit: sample.unit,
    ...resolveMetricSettings(sample, task),
    rounds: 0,
    verdict: "pass",
    change: { estimate: null, low: null, high: null },
    unaffected: true,
    base: null,
    patch: null,
    samples: { base: [], patch: [] },
  }));
}
