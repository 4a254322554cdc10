import { getServiceKey } from "../../config/tasks.ts";
import { createRandom } from "../../stats/random.ts";
import { type BurstTrial, measureBursts } from "../trial/measure-bursts.ts";
import { RoundMerger, type RoundShape } from "./round-merger.ts";
import { measureEachSide } from "./serial.ts";
import type { TaskContext, TaskRunner } from "./task-runner.ts";

export interface BurstRequest extends RoundShape {
  readonly runner: TaskRunner;
  /** For one burst. Default: the task's `timeout`. */
  readonly timeoutSeconds?: number;
}

/** The tasks that share one start of their services in each round. A task with only `bursts` is a group of one. */
export class ServiceGroup extends RoundMerger<BurstRequest, BurstTrial[]> {
  readonly taskNames: readonly string[];

  /** The loads of a round run in the order of `taskNames`. */
  constructor(taskNames: readonly string[]) {
    super();
    this.taskNames = taskNames;
  }

  /** Returns the trials of the requesting task. Omits the base's if the task is new and the base cannot run it. */
  measureRound(request: BurstRequest): Promise<BurstTrial[]> {
    return this.requestRound(request);
  }

  protected async measureMerged(
    { runner, order, isInterleaved }: BurstRequest,
    group: readonly BurstRequest[],
  ): Promise<BurstTrial[][]> {
    const getIndex = (request: BurstRequest): number => this.taskNames.indexOf(request.runner.task.name);
    const sorted = group.toSorted((a, b) => getIndex(a) - getIndex(b));
    const loads = sorted.map(({ runner: member, timeoutSeconds }) => ({
      context: member.beginRound(),
      trialContexts: member.trialContexts,
      timeoutSeconds,
    }));
    const random = createRandom(runner.context.seed + runner.roundCount);
    const starts = isInterleaved
      ? [await measureBursts(loads, order, random)]
      : await measureEachSide(runner, order, (side) => measureBursts(loads, [side], random));
    return group.map((request) => {
      runner.context.isolation.shareTrialRecords(runner.task.name, request.runner.task.name);
      return starts.flatMap((trialsByLoad) => trialsByLoad[sorted.indexOf(request)] ?? []);
    });
  }
}

/** Returns the group of each task that has `bursts` or `shareServices`, by task name. */
export function createServiceGroups(
  contexts: readonly Pick<TaskContext, "task" | "added">[],
): Map<string, ServiceGroup> {
  const byKey = Map.groupBy(
    contexts.filter(({ task }) => task.bursts !== undefined || task.shareServices),
    // The base may fail a task that the patch adds, which must not fail the others.
    ({ task, added }) => (!added && getServiceKey(task)) || task,
  );
  return new Map(
    byKey.values().flatMap((members) => {
      const group = new ServiceGroup(members.map(({ task }) => task.name));
      return group.taskNames.map((name) => [name, group] as const);
    }),
  );
}
