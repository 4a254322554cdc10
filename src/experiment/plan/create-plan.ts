import { randomInt } from "node:crypto";
import { getMetricRules } from "../../config/metric-rules.ts";
import type { Config } from "../../config/schema.ts";
import { expandTasks, type Selection, selectTasks, type Task } from "../../config/tasks.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import type { Configs } from "./policy.ts";

export interface PlanOptions extends Selection {
  /** In seconds. Default: the config's. */
  readonly budget?: number;
  /** A fraction that replaces the top-level and task thresholds. A metric's own threshold still applies. */
  readonly threshold?: number;
  readonly seed?: number;
}

/** Determines, before the first trial, every input of the verdict other than the samples. */
export function createPlan(tasks: readonly Task[], { patch, policy }: Configs, options: PlanOptions): Plan {
  const kept = new Set(selectTasks(expandTasks(patch), options).map((task) => task.name));
  const removed = selectTasks(expandTasks(policy), options).filter((task) => !kept.has(task.name));
  const planTask = (task: Task, presence: PlannedTask["presence"]): PlannedTask => ({
    name: task.name,
    definition: task.definition,
    presence,
    ...getTaskPolicy(task, policy),
    ...(options.threshold !== undefined && { threshold: options.threshold }),
    mode: task.mode,
    timed: task.format === undefined,
    warmupRounds: task.warmup,
    errorShare: 1 / tasks.length,
  });
  return {
    seed: options.seed ?? randomInt(2 ** 31),
    // A patch may raise the budget, but not lower it, which could force a pass under `inconclusive: pass`.
    budgetSeconds: options.budget ?? Math.max(patch.budget, policy.budget),
    inconclusive: policy.inconclusive,
    tasks: [
      ...tasks.map((task) => planTask(task, "both")),
      ...removed.map((task) => planTask(task, "removed")),
    ],
  };
}

/** A task that is absent from `policy` uses its own settings, since it can only add to the gate. */
function getTaskPolicy(task: Task, policy: Config): Pick<PlannedTask, "threshold" | "rules" | "minRounds"> {
  const settings = Object.hasOwn(policy.tasks, task.definition)
    ? (policy.tasks[task.definition] ?? task)
    : task;
  return {
    threshold: settings.threshold ?? policy.threshold,
    rules: getMetricRules(settings),
    minRounds: settings.minRounds ?? policy.minRounds,
  };
}
