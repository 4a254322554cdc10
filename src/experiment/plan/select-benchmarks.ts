import { matchesMetric } from "../../config/metric-rules.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import { getBenchmarkName } from "../../result/benchmark-task.ts";
import { computeSum } from "../../stats/summary.ts";
import { UserError } from "../../util/errors.ts";
import type { Work } from "../harnesses/expand.ts";

/**
 * Keeps the harness benchmarks that match one of `patterns`, and divides the run's alpha among them. A pattern is a
 * benchmark's full name or, if it is not one, a part of a name in which `*` matches any text.
 */
export function selectBenchmarks({ tasks, plan }: Work, patterns: readonly string[] = []): Work {
  if (patterns.length === 0) return { tasks, plan };
  const names = plan.tasks.flatMap((task) => getBenchmarkName(task) ?? []);
  const selectedNames = new Set(patterns.flatMap((pattern) => findMatches(pattern, names)));
  const selected = plan.tasks.filter((task) => selectedNames.has(getBenchmarkName(task) ?? ""));
  const totalShare = computeSum(selected.map(({ errorShare }) => errorShare));
  const taskNames = new Set(selected.map(({ name }) => name));
  return {
    tasks: tasks.filter(({ name }) => taskNames.has(name)),
    plan: { ...plan, tasks: selected.map((task) => ({ ...task, errorShare: task.errorShare / totalShare })) },
  };
}

function findMatches(pattern: string, names: readonly string[]): string[] {
  if (names.includes(pattern)) return [pattern];
  const matches = names.filter((name) => matchesMetric(`*${pattern}*`, name));
  if (matches.length > 0) return matches;
  const help = suggestAlternative(pattern, names, "Only a task with a `harness` has benchmarks: use --task.");
  throw new UserError(`No benchmark matches --bench "${pattern}". ${help}`);
}
