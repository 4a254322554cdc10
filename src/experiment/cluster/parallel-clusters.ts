import type { Task } from "../../config/tasks.ts";
import type { Plan } from "../../result/plan.ts";
import { waitForAll } from "../../util/promises.ts";
import { createParallelRunner } from "../scheduler/parallel-runner.ts";
import type { Runner } from "../scheduler/runner.ts";
import type { HostPool } from "./host-pool.ts";

/** Records in `plan` the number of clusters on which `hostPool` placed each of `tasks`. */
export function addClusterCounts(plan: Plan, tasks: readonly Task[], hostPool: HostPool): Plan {
  const counts = new Map(tasks.map((task) => [task.name, hostPool.countClusters(task)]));
  return {
    ...plan,
    tasks: plan.tasks.map((planned) => {
      const clusterCount = counts.get(planned.name) ?? 1;
      return clusterCount > 1 ? { ...planned, clusterCount } : planned;
    }),
  };
}

/**
 * Creates a runner that uses all of each task's clusters at once. `createRunner` gets the tasks that have a cluster of
 * `clusterIndex`, which for 0 are all of them.
 */
export async function createRunnerOnAllClusters<Measured extends Task>(
  { tasks, plan }: { readonly tasks: readonly Measured[]; readonly plan: Plan },
  hostPool: HostPool,
  createRunner: (tasks: readonly Measured[], clusterIndex: number) => Promise<Runner>,
): Promise<Runner> {
  const spreadTasks = tasks.filter((task) => hostPool.countClusters(task) > 1);
  if (spreadTasks.length === 0) return createRunner(tasks, 0);
  const maxCount = Math.max(...spreadTasks.map((task) => hostPool.countClusters(task)));
  const runners = await waitForAll(
    Array.from({ length: maxCount }, (_, clusterIndex) =>
      createRunner(
        tasks.filter((task) => clusterIndex < hostPool.countClusters(task)),
        clusterIndex,
      ),
    ),
  );
  const runnersByTask = new Map(
    spreadTasks.map((task) => [
      task.name,
      runners
        .slice(0, hostPool.countClusters(task))
        .map((runner, index) => ({ cluster: `${task.cluster}-${index + 1}`, runner })),
    ]),
  );
  return createParallelRunner(runners[0] as Runner, runnersByTask, plan.seed);
}
