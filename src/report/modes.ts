import type { Mode } from "../result/plan.ts";
import type { Result } from "../result/result.ts";

/** By task name: the mode of its last measured round, which is the only mode that counts towards the verdict. */
export function getTaskModes({ rounds, metrics }: Result): Map<string, Mode> {
  const measuredTasks = new Set(metrics.filter(({ unaffected }) => !unaffected).map(({ task }) => task));
  return new Map(
    rounds
      .filter(({ kind, task }) => kind === "measure" && measuredTasks.has(task))
      .map(({ task, mode }) => [task, mode]),
  );
}
