import type { Plan, PlannedTask } from "../../result/plan.ts";
import { resolveMetricSettings } from "../../verdict/rules.ts";
import type { Samples, StudyTrial } from "./study.ts";

export function formatSeriesName(task: string, metric: string): string {
  return `${task}: ${metric}`;
}

/**
 * Groups the samples of each metric, then each canary, by variant and cluster. Warm-up trials are excluded.
 */
export function collectSamples(
  log: readonly StudyTrial[],
  plan: Plan,
  variants: readonly (string | undefined)[],
): Samples[] {
  const tasks = new Map(plan.tasks.map((task) => [task.name, task]));
  const measuredTrials = log.filter(({ kind }) => kind === "measure");
  const metrics = measuredTrials.flatMap((trial) =>
    trial.samples.map((sample) => {
      const { gates, better } = resolveMetricSettings(sample, tasks.get(trial.task) as PlannedTask);
      const name = formatSeriesName(trial.task, sample.name);
      return { ...sample, trial, name, better, kind: gates ? ("gating" as const) : ("other" as const) };
    }),
  );
  const canaries = measuredTrials.flatMap((trial) =>
    trial.canaries.map((reading) => ({
      ...reading,
      trial,
      name: `canary ${reading.name} on ${reading.host}`,
      kind: "canary" as const,
    })),
  );
  return [...Map.groupBy([...metrics, ...canaries], ({ name }) => name)].flatMap(([name, points]) => {
    const [{ unit, better, kind }] = points;
    const byVariant = Map.groupBy(points, ({ trial }) => trial.variant);
    return variants.flatMap((variant) => {
      const byCluster = [...Map.groupBy(byVariant.get(variant) ?? [], ({ trial }) => trial.cluster)].sort(
        ([a], [b]) => a.localeCompare(b, "en", { numeric: true }),
      );
      if (byCluster.length === 0) return [];
      // Clusters from an inventory may share a driver. Its canary readings then come from one machine.
      const machines = byCluster.map(([, [point]]) =>
        "host" in point && point.host === "driver" ? point.trial.machines[0] : point.trial.machines.join(),
      );
      const clusters = byCluster.map(([cluster, clusterPoints]) => ({
        name: cluster,
        values: clusterPoints.map(({ value }) => value),
      }));
      const separateMachines = byCluster.length > 1 && new Set(machines).size === byCluster.length;
      return { name, variant, unit, better, kind, separateMachines, clusters };
    });
  });
}
