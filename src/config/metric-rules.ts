import type { MetricRule } from "../result/plan.ts";
import type { Config, TaskDefinition } from "./schema.ts";
import { suggestAlternative } from "./suggest.ts";

export type MetricSettings = Omit<MetricRule, "match">;

export function getMetricRules(task: Pick<TaskDefinition, "metrics">): MetricRule[] {
  const rules = Object.entries(task.metrics).map(
    ([match, { threshold, ...settings }]): MetricRule => ({
      match,
      ...settings,
      ...(typeof threshold === "object" ? { absoluteThreshold: threshold } : threshold && { threshold }),
    }),
  );
  // An object enumerates integer keys first, whatever their order in the file, so any glob would override
  // them.
  const isNumber = ({ match }: MetricRule): number => Number(/^\d+$/.test(match));
  return rules.sort((a, b) => isNumber(a) - isNumber(b));
}

/**
 * Merges the settings of the rules that match the metric `name`. Later rules override earlier ones, key by
 * key.
 */
export function resolveRuleSettings(rules: readonly MetricRule[], name: string): MetricSettings {
  const settings: MetricSettings = {};
  for (const { match, threshold, absoluteThreshold, limit, gates, better } of rules) {
    if (!matchesMetric(match, name)) continue;
    if (threshold !== undefined) {
      settings.threshold = threshold;
      delete settings.absoluteThreshold;
    }
    if (absoluteThreshold !== undefined) settings.absoluteThreshold = absoluteThreshold;
    if (limit !== undefined) settings.limit = limit;
    if (gates !== undefined) settings.gates = gates;
    if (better !== undefined) settings.better = better;
  }
  return settings;
}

/** Returns the globs of the rules that set `gates`, `limit` or `threshold` and match none of `metrics`. */
export function findUnusedRules(
  rules: readonly MetricRule[],
  metrics: readonly { name: string }[],
): string[] {
  return findUnmatchedGlobs(
    rules.filter(
      ({ gates, threshold, absoluteThreshold, limit }) =>
        gates || (threshold ?? absoluteThreshold ?? limit) !== undefined,
    ),
    metrics.map(({ name }) => name),
  );
}

/** Finds a rule of the task `definition` that would tighten its gate, but matches none of `names`. */
export function findMistypedRule(
  config: Config,
  definition: string,
  names: readonly string[],
): { match: string; message: string } | undefined {
  const task = Object.hasOwn(config.tasks, definition) ? config.tasks[definition] : undefined;
  const [match] = task
    ? findUnmatchedGlobs(findTighteningRules(getMetricRules(task), task.threshold ?? config.threshold), names)
    : [];
  if (match === undefined) return undefined;
  const message = `"${match}" under the metrics of ${definition} matches none of them, so it would have no effect. Correct it or remove it. ${suggestAlternative(match, names)}`;
  return { match, message };
}

/**
 * Returns the rules without which a slowdown could pass: they set `gates`, `better` or an absolute amount, or lower the
 * threshold.
 */
export function findTighteningRules(rules: readonly MetricRule[], taskThreshold: number): MetricRule[] {
  return rules.filter(({ match, gates, better, absoluteThreshold, limit, threshold = Infinity }, index) => {
    // An earlier rule can match the same metrics as this one only if one of the two is a glob.
    const earlier = rules.slice(0, index).filter((rule) => `${rule.match}${match}`.includes("*"));
    const widest = Math.max(taskThreshold, ...earlier.map((rule) => rule.threshold ?? 0));
    return gates || (better ?? absoluteThreshold ?? limit) !== undefined || threshold < widest;
  });
}

/** Returns the globs of the `rules` that match none of `names`. */
export function findUnmatchedGlobs(rules: readonly MetricRule[], names: readonly string[]): string[] {
  return rules.map(({ match }) => match).filter((match) => !names.some((name) => matchesMetric(match, name)));
}

/**
 * In `glob`, `*` matches any text, including slashes, and every other character matches itself. A path glob
 * is unsuitable, because metric names contain brackets, braces and dots.
 */
export function matchesMetric(glob: string, name: string): boolean {
  const [first = "", ...parts] = glob.split("*");
  const last = parts.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const part of parts) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.length - last.length >= position && name.endsWith(last);
}
