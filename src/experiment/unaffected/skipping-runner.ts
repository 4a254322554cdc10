import type { MeasuredTask } from "../harnesses/harness.ts";
import type { Runner } from "../scheduler/runner.ts";
import type { UnaffectedDetector } from "./detector.ts";

/** Marks a task's first round if it shows that the task is unaffected. The round loop then requests no other. */
export function skipUnaffectedTasks(
  runner: Runner,
  tasks: readonly MeasuredTask[],
  detector: UnaffectedDetector,
): Runner {
  const unstarted = new Map(tasks.map((task) => [task.name, task]));
  return {
    ...runner,
    async round(request) {
      const task = unstarted.get(request.task);
      if (!task) return runner.round(request);
      unstarted.delete(request.task);
      // The traced round is never a measured one, even with `warmup: 0`.
      const rounds = await runner.round({ ...request, kind: "warmup" });
      const [first] = rounds;
      if (first && (await detector.isUnaffected(task, first))) return [{ ...first, unaffected: true }];
      return request.kind === "warmup" ? rounds : runner.round(request);
    },
  };
}
