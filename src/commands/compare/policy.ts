import type { FormatName } from "../../config/format-names.ts";
import { findMistypedRule, findUnmatchedGlobs, getMetricRules } from "../../config/metric-rules.ts";
import { type Config, configSchema } from "../../config/schema.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import { expandTasks, requireMatches, type Task } from "../../config/tasks.ts";
import { isBenchmarkTaskName } from "../../result/benchmark-task.ts";
import type { Metric } from "../../result/metric.ts";
import type { MetricRule } from "../../result/plan.ts";
import { UserError } from "../../util/errors.ts";

const DEFAULT_THRESHOLD = configSchema.shape.threshold.parse(undefined);

/** These options override the config. */
export interface PolicyOptions {
  /** Supplies the default threshold, and each task's settings for the results of that name. */
  readonly config?: Config | undefined;
  /** The task that produced the files. If the results name their tasks, only this one is compared. */
  readonly task?: string | undefined;
  /** Default: the task's, or `auto`. */
  readonly format?: FormatName | undefined;
  readonly pattern?: readonly string[] | undefined;
  /** A fraction: 0.05 is 5%. */
  readonly threshold?: number | undefined;
  readonly rules?: readonly MetricRule[] | undefined;
}

export interface TaskPolicy {
  readonly format: FormatName;
  readonly pattern: readonly string[] | undefined;
  readonly threshold: number;
  readonly rules: readonly MetricRule[];
}

/** Creates a function that returns the format, threshold and rules for a task name. */
export function createPolicy(options: PolicyOptions): (task: string) => TaskPolicy {
  const tasks = options.config ? expandTasks(options.config) : [];
  // A direction is a property of the metric, so it applies even where the task is not known.
  const directions = tasks.flatMap(({ metrics }) =>
    Object.entries(metrics).flatMap(([match, { better }]) =>
      better && match !== "*" ? [{ match, better }] : [],
    ),
  );
  if (options.config && options.task) requireMatches(tasks, { tasks: [options.task] });
  return (name) => {
    const task = tasks.find((one) => belongsToTask(name, one));
    const rules = task ? getMetricRules(task) : directions;
    return {
      format: options.format ?? (options.pattern ? "pattern" : task?.format) ?? "auto",
      pattern: options.pattern ?? task?.pattern,
      threshold: options.threshold ?? task?.threshold ?? options.config?.threshold ?? DEFAULT_THRESHOLD,
      rules: [...rules, ...(options.rules ?? [])],
    };
  };
}

/** A harness's results are named `task[benchmark]`. */
function belongsToTask(results: string, { name, definition, harness }: Task): boolean {
  return (
    results === name ||
    results === definition ||
    (harness !== undefined && isBenchmarkTaskName(results, name))
  );
}

/** A mistyped name would leave the gate less strict than requested. */
export function requireRulesMatch({ rules = [], config }: PolicyOptions, metrics: readonly Metric[]): void {
  const listNames = (subset: readonly Metric[]): string[] => [...new Set(subset.map(({ name }) => name))];
  const [flag] = findUnmatchedGlobs(
    rules.filter(({ gates }) => gates !== false),
    listNames(metrics),
  );
  if (flag !== undefined) {
    throw new UserError(
      `"${flag}" matches no metric. In a name, * stands for any text. ${suggestAlternative(flag, listNames(metrics))}`,
    );
  }
  if (!config) return;
  const tasks = expandTasks(config);
  const results = [...new Set(metrics.map(({ task }) => task))];
  for (const definition of Object.keys(config.tasks)) {
    const parts = tasks.filter((task) => task.definition === definition);
    // Files may hold any part of a harness's suite, or of a matrix.
    if (parts.some((part) => part.harness || !results.some((name) => belongsToTask(name, part)))) continue;
    const names = listNames(metrics.filter(({ task }) => parts.some((part) => belongsToTask(task, part))));
    const mistake = findMistypedRule(config, definition, names);
    if (mistake) throw new UserError(mistake.message);
  }
}

/** Returns a note if the config has per-task thresholds or gates, and some results match no task. */
export function createUnknownTaskNotes({ config }: PolicyOptions, metrics: readonly Metric[]): string[] {
  const tasks = config ? expandTasks(config) : [];
  const results = [...new Set(metrics.map(({ task }) => task))];
  if (results.every((name) => tasks.some((task) => belongsToTask(name, task)))) return [];
  const hasSettings = tasks.some(
    (task) =>
      task.threshold !== undefined ||
      getMetricRules(task).some(({ gates, threshold }) => gates !== undefined || threshold !== undefined),
  );
  return hasSettings
    ? [
        "The thresholds and gates under the config's tasks do not apply to results of no known task. Name theirs with --task.",
      ]
    : [];
}
