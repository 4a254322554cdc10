import { computeMean, computeSum } from "../../stats/summary.ts";
import type { Runner } from "./runner.ts";
import type { TaskRounds } from "./task-rounds.ts";

/** Bounds a trial's duration, and so the time between the two sides of a serial round. */
export const MAX_BATCH_SIZE = 20;

/**
 * Returns the tasks whose next round runs in the same processes as that of `current`. It prefers those with a similar
 * round count, since their warm-up and cross-check rounds then coincide too.
 */
export function selectBatchPeers(
  current: TaskRounds,
  runner: Runner,
  tasks: readonly TaskRounds[],
  needsRound: (task: TaskRounds) => boolean,
): TaskRounds[] {
  const batch = runner.getBatch?.(current.task.name);
  if (!batch) return [];
  const getDistance = ({ accumulator }: TaskRounds): number =>
    Math.abs(accumulator.rounds.length - current.accumulator.rounds.length);
  return tasks
    .filter((other) => other !== current && runner.getBatch?.(other.task.name) === batch && needsRound(other))
    .sort((a, b) => getDistance(a) - getDistance(b))
    .slice(0, MAX_BATCH_SIZE - 1);
}

/** The seconds until every task that has started can have a verdict. Tasks of one batch share each round's duration. */
export function estimateMinSeconds(tasks: readonly TaskRounds[], runner: Runner): number {
  const started = tasks.filter(({ expectedSeconds }) => expectedSeconds > 0);
  const groups = Map.groupBy(started, (one) => runner.getBatch?.(one.task.name) ?? one);
  return computeSum(
    Array.from(
      groups.values(),
      (group) =>
        Math.ceil(group.length / MAX_BATCH_SIZE) *
        computeMean(group.map((one) => one.remainingMinRounds * one.expectedSeconds)),
    ),
  );
}
