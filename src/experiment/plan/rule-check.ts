import { findMistypedRule } from "../../config/metric-rules.ts";
import type { Config } from "../../config/schema.ts";
import { expandTasks } from "../../config/tasks.ts";
import { RunFailure } from "../../result/failure.ts";
import type { Round } from "../../result/log.ts";
import type { Plan } from "../../result/plan.ts";
import type { Configs } from "./policy.ts";

/**
 * A mistyped name under `metrics` would leave the gate looser than its config says. A rule needs one match, on
 * either side, in any task of its definition. So only a definition that was measured whole can show a mistake.
 */
export function requireRulesMatch({ patch, policy }: Configs, plan: Plan, log: readonly Round[]): void {
  const measured = listMetricsOfCompleteDefinitions(patch, plan, log);
  // The patch's rules become the policy once it is merged, so they are checked even where the base's hold.
  for (const [definition, names] of measured) {
    const mistake = findMistypedRule(patch, definition, names);
    if (mistake) throw new RunFailure(mistake.message, { task: definition });
  }
  // The patch has fixed a rule or removed its metric. The error names the base, so a maintainer can accept
  // it.
  for (const [definition, names] of measured) {
    const match = findMistypedRule(policy, definition, names)?.match;
    if (match === undefined) continue;
    throw new RunFailure(
      `The base's config has a rule for "${match}", and with the patch's task neither side reports such a metric. Report it again, or have a maintainer accept the change.`,
      { task: definition, side: "base" },
    );
  }
}

/** The metrics' names, for each definition none of whose tasks was left out, dropped or cut off by the budget. */
function listMetricsOfCompleteDefinitions(
  config: Config,
  plan: Plan,
  log: readonly Round[],
): Map<string, string[]> {
  const byTask = new Map<string, Set<string>>();
  for (const { task, trials } of log) {
    const names = byTask.get(task) ?? new Set();
    for (const { samples } of trials) for (const { name } of samples) names.add(name);
    byTask.set(task, names);
  }
  const byDefinition = new Map<string, Set<string>>();
  for (const { name, definition } of plan.tasks) {
    const names = byDefinition.get(definition) ?? new Set();
    for (const metric of byTask.get(name) ?? []) names.add(metric);
    byDefinition.set(definition, names);
  }
  const parentTasks = new Set(plan.tasks.map(({ parentTask }) => parentTask));
  const missing = [
    ...plan.tasks.filter(({ name }) => !byTask.has(name)),
    ...expandTasks(config).filter(({ name, harness }) =>
      // One part of a split has only some of a harness's benchmarks.
      harness ? plan.shard !== undefined || !parentTasks.has(name) : !byTask.has(name),
    ),
  ];
  for (const { definition } of missing) byDefinition.delete(definition);
  return new Map(Array.from(byDefinition, ([definition, names]) => [definition, [...names]]));
}
