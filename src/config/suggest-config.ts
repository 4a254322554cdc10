import type { Metric } from "../result/metric.ts";
import type { Result } from "../result/result.ts";

/** YAML to paste into the config that would decide `metrics`: a larger budget or, alternatively, thresholds. */
export function suggestConfig(
  result: Pick<Result, "plan">,
  metrics: readonly Pick<Metric, "task" | "name" | "needs">[],
): string | undefined {
  if (!result.plan) return undefined;
  const definitions = new Map(result.plan.tasks.map((task) => [task.name, task.definition]));
  // The tasks of a matrix share a definition, which needs the widest of their thresholds.
  const thresholds = new Map<string, Map<string, number>>();
  let budget = 0;
  for (const { task, name, needs } of metrics) {
    budget = Math.max(budget, needs?.budgetSeconds ?? 0);
    const definition = definitions.get(task);
    if (needs?.threshold === undefined || definition === undefined) continue;
    const byName = thresholds.get(definition) ?? new Map<string, number>();
    thresholds.set(definition, byName.set(name, Math.max(byName.get(name) ?? 0, needs.threshold)));
  }
  const lines = budget > 0 ? [`budget: ${formatSuggestedBudget(budget)}`] : [];
  if (thresholds.size > 0) lines.push(...(budget > 0 ? ["# or, at the present budget:"] : []), "tasks:");
  for (const [definition, byName] of thresholds) {
    lines.push(`  ${quoteYamlKey(definition)}:`, "    metrics:");
    for (const [name, threshold] of byName) {
      lines.push(`      ${quoteYamlKey(name)}: { threshold: ${formatSuggestedThreshold(threshold)} }`);
    }
  }
  return lines.length > 0 ? lines.join("\n") : undefined;
}

/** Rounds up, as `formatSuggestedThreshold` does: a suggested value just below the required one would decide nothing. */
export function formatSuggestedBudget(seconds: number): string {
  return seconds <= 60 ? `${Math.ceil(seconds)}s` : `${Math.ceil(seconds / 60)}m`;
}

export function formatSuggestedThreshold(fraction: number): string {
  const steps = fraction < 0.02 ? 1000 : 100;
  return `${Math.ceil(fraction * steps - 1e-9) / (steps / 100)}%`;
}

function quoteYamlKey(key: string): string {
  return /^(?!(?:true|false|null)$)[a-z][\w./-]*$/i.test(key) ? key : JSON.stringify(key);
}
