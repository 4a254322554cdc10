import { matchesMetric } from "../../config/metric-rules.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import type { Metric } from "../../result/metric.ts";
import type { Profile } from "../../result/profile.ts";
import { selectRegressionProfiles } from "../../result/profile-selection.ts";
import type { Result } from "../../result/result.ts";
import { UserError } from "../../util/errors.ts";
import { abbreviateCommit } from "../../util/format.ts";
import { isPassed } from "../../verdict/rules.ts";
import { getMetricId } from "./entries.ts";
import type { Measure } from "./measurer.ts";

/** Bisection stops after this many inconclusive commits, since each one consumes a full budget. */
const MAX_INCONCLUSIVE_STEPS = 6;
/** An inconclusive commit that still separates suspects is measured again with this many times the budget. */
const RETRY_BUDGET_FACTOR = 4;
const MAX_RETRIES = 3;

export interface BisectOptions {
  /** The good commit, then each after it up to the bad one. */
  readonly commits: readonly string[];
  /** A name or glob. Default: every gating metric that regressed. */
  readonly metric?: string;
  readonly measure: Measure;
  readonly signal?: AbortSignal;
  onStep?(step: BisectStep, remainingCount: number): void;
}

export interface BisectStep {
  readonly commit: string;
  /** `broken`: the build or the workload fails. */
  readonly verdict: "good" | "bad" | "broken" | "inconclusive";
}

export interface Bisection {
  /** `range`: one of several commits. `none`: the bad commit passes. `inconclusive`: it neither passes nor fails. */
  readonly outcome: "commit" | "range" | "none" | "inconclusive";
  /** The candidates for the first slow commit, oldest first. */
  readonly suspects: readonly string[];
  /** The last suspect compared with the last good commit or, with no suspect, the bad commit compared with the good one. */
  readonly metrics: readonly Metric[];
  /** For those of `metrics` that are regressions. */
  readonly profiles?: readonly Profile[];
  readonly steps: readonly BisectStep[];
}

/** Each step is a paired comparison with `commits[0]`, so a change in host speed between steps cancels. */
export async function bisectCommits({
  commits,
  metric,
  measure,
  signal,
  onStep,
}: BisectOptions): Promise<Bisection> {
  const compareCommits = async (
    base: number,
    patch: number,
    { tasks, budget, isCulprit }: { tasks?: string[]; budget?: number; isCulprit?: boolean },
  ): Promise<Result> => {
    const result = await measure({
      base: commits[base] as string,
      patch: commits[patch] as string,
      tasks,
      ...(budget && { budget }),
      ...(!isCulprit && { profile: false }),
    });
    if (signal?.aborted) throw new UserError("The bisection was interrupted.");
    return result;
  };
  let [good, bad] = [0, commits.length - 1];
  const isSingleCommit = commits.length === 2;
  const endpoints = await compareCommits(good, bad, { isCulprit: isSingleCommit });
  const endpointMetrics = selectMetrics(endpoints, metric);
  const regressedMetrics = endpointMetrics.filter(({ verdict }) => verdict === "regression");
  if (regressedMetrics.length === 0)
    return {
      outcome: endpointMetrics.every(isPassed) ? "none" : "inconclusive",
      suspects: [],
      metrics: endpointMetrics,
      steps: [],
    };

  const tasks = [...new Set(regressedMetrics.map(({ task }) => task))];
  const ids = new Set(regressedMetrics.map(getMetricId));
  const selectTrackedMetrics = ({ metrics, error }: Result): Metric[] =>
    error ? [] : metrics.filter((candidate) => ids.has(getMetricId(candidate)));
  const steps: BisectStep[] = [];
  const skipped: number[] = [];
  /** The budget of each inconclusive step that has not been retried, by commit index. */
  const inconclusiveBudgets = new Map<number, number>();
  const isSuspect = (index: number): boolean => good < index && index < bad;
  for (let retryCount = 0; ;) {
    const mayAdvance =
      steps.filter(({ verdict }) => verdict === "inconclusive").length < MAX_INCONCLUSIVE_STEPS;
    const untested = mayAdvance
      ? findWidestGapMidpoint([good, ...skipped.filter(isSuspect), bad])
      : undefined;
    const retries = retryCount < MAX_RETRIES ? [...inconclusiveBudgets.keys()].filter(isSuspect) : [];
    const next = untested ?? retries.sort((a, b) => a - b)[Math.floor(retries.length / 2)];
    if (next === undefined) break;
    const firstBudget = inconclusiveBudgets.get(next);
    if (inconclusiveBudgets.delete(next)) retryCount++;
    const result = await compareCommits(0, next, {
      tasks,
      budget: firstBudget && RETRY_BUDGET_FACTOR * firstBudget,
    });
    if (result.error && result.error.side !== "patch") throw createBisectError(result);
    const step = {
      commit: commits[next] as string,
      verdict: result.error ? "broken" : getStepVerdict(selectTrackedMetrics(result), ids.size),
    } as const;
    if (step.verdict === "good") good = next;
    else if (step.verdict === "bad") bad = next;
    else skipped.push(next);
    if (step.verdict === "inconclusive" && firstBudget === undefined && result.plan)
      inconclusiveBudgets.set(next, result.plan.budgetSeconds);
    steps.push(step);
    onStep?.(step, bad - good);
  }
  // A final run measures the suspect's own slowdown, which is less than the total if small slowdowns accumulate.
  const culprit = isSingleCommit ? endpoints : await compareCommits(good, bad, { tasks, isCulprit: true });
  const metrics = selectTrackedMetrics(culprit);
  return {
    outcome: bad - good === 1 ? "commit" : "range",
    suspects: commits.slice(good + 1, bad + 1),
    metrics,
    profiles: selectRegressionProfiles(culprit.profiles, metrics),
    steps,
  };
}

function selectMetrics(result: Result, glob: string | undefined): Metric[] {
  if (result.error) throw createBisectError(result);
  const compared = result.metrics.filter(({ verdict }) => verdict !== "new" && verdict !== "removed");
  const selected = compared.filter((metric) =>
    glob === undefined ? metric.gates : getMetricNames(metric).some((name) => matchesMetric(glob, name)),
  );
  if (selected.length > 0) return selected;
  const expected = glob === undefined ? "a gating metric" : `a metric named "${glob}"`;
  const suggestion = suggestAlternative(glob, compared.map(getMetricId), "They share no metric.");
  throw new UserError(`Both commits must report ${expected}, and they do not. ${suggestion}`);
}

/** The names that `--metric` accepts: bare, as in the history, and as in a run's report. */
function getMetricNames(metric: Metric): string[] {
  return [metric.name, getMetricId(metric), `${metric.task}: ${metric.name}`];
}

function getStepVerdict(metrics: readonly Metric[], expectedCount: number): BisectStep["verdict"] {
  if (metrics.some(({ verdict }) => verdict === "regression")) return "bad";
  return metrics.filter(isPassed).length === expectedCount ? "good" : "inconclusive";
}

function findWidestGapMidpoint(testedIndexes: number[]): number | undefined {
  const gaps = testedIndexes
    .sort((a, b) => a - b)
    .map((end, index) => ({ end, width: end - (testedIndexes[index - 1] ?? end) }));
  const { end, width } = gaps.reduce((a, b) => (b.width > a.width ? b : a));
  return width > 1 ? end - Math.ceil(width / 2) : undefined;
}

function createBisectError({ error, sides }: Result): UserError {
  const commit = error?.side && sides?.[error.side].commit;
  return new UserError(
    [
      `Cannot bisect${commit ? `, because ${abbreviateCommit(commit)} fails` : ""}: ${error?.message}`,
      error?.output ?? "",
    ]
      .join("\n")
      .trim(),
  );
}
