import { matchesMetric } from "../config/metric-rules.ts";
import { formatSuggestedBudget, formatSuggestedThreshold, suggestConfig } from "../config/suggest-config.ts";
import type { Metric } from "../result/metric.ts";
import type { Result } from "../result/result.ts";
import { computeSum } from "../stats/summary.ts";
import { formatCount, formatPercent, NONE, truncateMiddle } from "../util/format.ts";
import { mayWidenThreshold, toLogThreshold } from "../verdict/rules.ts";
import { formatFigures, getLogSlowdown, toSlowdownFraction } from "./figures.ts";
import type { Rows } from "./rows.ts";
import { describeSlowdown, isUnderThresholdRegression } from "./slowdown.ts";

const MAX_EXPLAINED = 10;
/** GitHub's limit for a job on a hosted runner. No larger budget is suggested. */
const MAX_BUDGET_SECONDS = 6 * 3600;

/** What a report advises. Every string contains user text. */
export interface Advice {
  /** The worst gating metrics that need more explanation than their row gives. */
  readonly findings: readonly { readonly metric: Metric; readonly text: string }[];
  /** YAML to merge into the config, which would decide every inconclusive metric. */
  readonly config: string | undefined;
  readonly hasThresholds: boolean;
  /** What the samples of one of the result's rows resolved, and what would decide it. Empty if the row says it all. */
  explain(metric: Metric): string;
}

export function createAdvice(result: Result, rows: Rows): Advice {
  const undecided = rows.gating.inconclusive;
  const widenable = findWidenableMetrics(result, rows);
  const explain = (metric: Metric): string => explainMetric(metric, widenable.has(metric));
  // Thresholds are an alternative to the budget only if they decide the whole run.
  const hasThresholds =
    widenable.size > 0 && widenable.size === undecided.length && widenable.size <= MAX_EXPLAINED;
  const budgetSeconds = computeBudget(result, undecided);
  const suggestions = undecided.map(({ task, name, needs }) => ({
    task,
    name,
    needs: { budgetSeconds, threshold: hasThresholds ? needs?.threshold : undefined },
  }));
  const findings = rows.notable
    .values()
    .filter(({ gates }) => gates)
    .map((metric) => ({ metric, text: explain(metric) }))
    .filter(({ text }) => text !== "")
    .take(MAX_EXPLAINED)
    .toArray();
  return { findings, config: suggestConfig(result, suggestions), hasThresholds, explain };
}

/**
 * The inconclusive metrics for which a wider threshold may be suggested. A rule applies to every task of a matrix or
 * harness, so each gating metric that the rule would match must qualify too.
 */
function findWidenableMetrics({ plan }: Result, { gating }: Rows): Set<Metric> {
  const candidates = new Set(
    gating.inconclusive.filter(
      (metric) =>
        metric.needs?.threshold !== undefined &&
        mayWidenThreshold(getLogSlowdown(metric), toLogThreshold(metric.threshold), metric.rounds),
    ),
  );
  if (candidates.size === 0) return candidates;
  const definitions = new Map(plan?.tasks.map(({ name, definition }) => [name, definition]));
  const getDefinition = ({ task }: Metric): string => definitions.get(task) ?? task;
  const others = Object.values(gating)
    .flat()
    .filter((metric) => !candidates.has(metric));
  const otherNames = new Map(
    [...Map.groupBy(others, getDefinition)].map(([key, group]) => [
      key,
      new Set(group.map(({ name }) => name)),
    ]),
  );
  return new Set(
    [...candidates].filter((metric) => {
      const names = otherNames.get(getDefinition(metric)) ?? new Set<string>();
      return metric.name.includes("*")
        ? !names.values().some((name) => matchesMetric(metric.name, name))
        : !names.has(metric.name);
    }),
  );
}

/**
 * Each metric's estimate assumes that its task gets all the extra time, so the extra times of one shard's tasks add up.
 * Every shard has the whole budget, so the shard that needs the most decides.
 */
function computeBudget({ plan }: Result, undecided: readonly Metric[]): number | undefined {
  if (!plan) return undefined;
  const metricsByTask = Map.groupBy(undecided, ({ task }) => task);
  const getExtraSeconds = ({ name }: { name: string }): number =>
    (metricsByTask.get(name) ?? []).reduce(
      (max, { needs }) => Math.max(max, (needs?.budgetSeconds ?? 0) - plan.budgetSeconds),
      0,
    );
  const tasksByShard = Map.groupBy(plan.tasks, ({ shard }) => shard);
  const extraSeconds = Math.max(
    0,
    ...tasksByShard.values().map((tasks) => computeSum(tasks.map(getExtraSeconds))),
  );
  const seconds = plan.budgetSeconds + extraSeconds;
  return extraSeconds > 0 && seconds <= MAX_BUDGET_SECONDS ? seconds : undefined;
}

function explainMetric(metric: Metric, mayWiden: boolean): string {
  const { verdict, reason, needs } = metric;
  const sentences = [
    verdict === "inconclusive" && describeInterval(metric),
    isUnderThresholdRegression(metric) &&
      `It ${describeSlowdown(metric)}. The estimate is under the threshold, but a significant slowdown passes only if its whole interval is.`,
    reason && truncateMiddle(reason, 500),
    describeNeeds(metric),
    mayWiden &&
      needs?.threshold !== undefined &&
      `It shows no sign of a slowdown, and these samples would pass a threshold of ${formatSuggestedThreshold(needs.threshold)} for this metric alone, which lets smaller slowdowns through.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function describeInterval(metric: Metric): string | undefined {
  const { rounds, better, change } = metric;
  const { interval, level } = formatFigures(metric);
  if (interval === NONE) return undefined;
  const confidence = level === NONE ? "" : ` (${level} confidence)`;
  const slowdown =
    better === "higher" && change.low !== null && change.low > -1 && change.low < 0
      ? `, a slowdown of up to ${formatPercent(toSlowdownFraction(change.low, metric))}`
      : "";
  return `After ${formatCount(rounds, "round")}, the change is ${interval}${confidence}${slowdown}.`;
}

function describeNeeds({ needs = {}, threshold }: Metric): string | undefined {
  const { rounds, budgetSeconds } = needs;
  const subject = `A verdict at ${formatPercent(threshold)}`;
  if (budgetSeconds !== undefined && budgetSeconds > MAX_BUDGET_SECONDS)
    return `${subject} would need a budget of over ${MAX_BUDGET_SECONDS / 3600} hours, so reduce the noise instead.`;
  const requirements = [
    ...(rounds === undefined ? [] : [`about ${formatCount(rounds, "round")}`]),
    ...(budgetSeconds === undefined ? [] : [`a budget of ${formatSuggestedBudget(budgetSeconds)}`]),
  ];
  return requirements.length > 0 ? `${subject} needs ${requirements.join(" and ")}.` : undefined;
}
