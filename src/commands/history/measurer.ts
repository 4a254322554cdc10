import { loadConfig } from "../../config/load.ts";
import { expandTasks } from "../../config/tasks.ts";
import { isBenchmarkTaskName } from "../../result/benchmark-task.ts";
import type { Result } from "../../result/result.ts";
import { type RunOptions, run } from "../run.ts";
import { getConfigPath } from "./project.ts";

/** Compares two commits with the work tree's tasks. `tasks` holds task names as in metrics, and overrides the caller's selection. */
export type Measure = (
  request: { base: string; patch: string; profile?: boolean } & Pick<
    RunOptions,
    "tasks" | "precise" | "budget"
  >,
) => Promise<Result>;

export function createMeasurer(options: RunOptions): Measure {
  return async ({ tasks, ...request }) => {
    const harnesses = expandTasks(await loadConfig(await getConfigPath(options))).filter(
      ({ harness }) => harness,
    );
    // A harness's benchmarks are discovered only after the build, so they are selected by the harness task's name.
    const getSelectableName = (task: string): string =>
      harnesses.find(({ name }) => isBenchmarkTaskName(task, name))?.name ?? task;
    const selection = {
      tasks: (tasks ?? options.tasks)?.map(getSelectableName),
      tags: tasks ? [] : options.tags,
    };
    return run({ ...options, ...request, ...selection, policy: "patch", ignorePaths: true });
  };
}
