import type { Metric } from "../result/metric.ts";
import { formatMetricName } from "../result/metric-name.ts";
import { type Acceptance, isAllowedInconclusive } from "../result/outcome.ts";
import type { Failure, Result, SideInfo } from "../result/result.ts";
import { toPrintableLines, toSingleLine } from "../util/escape.ts";
import {
  abbreviateCommit,
  formatCount,
  formatNumber,
  formatPercent,
  truncateMiddle,
} from "../util/format.ts";
import type { Advice } from "./advice.ts";
import { getLogSlowdown } from "./figures.ts";
import { describeGeometricMeans } from "./geometric-mean.ts";
import { arrangeRows, type Rows, STATUSES, type Status } from "./rows.ts";
import { describeSlowdown, isUnderThresholdRegression } from "./slowdown.ts";

// The sentences that every report shares. They contain user text, which each renderer must escape.

export const VERDICT_TITLES = {
  pass: "Pass",
  regression: "Regression",
  inconclusive: "Inconclusive",
  error: "Error",
} as const;

/** Only a gate with no shard to run passes without a metric. */
const NOTHING_MEASURED = "nothing was measured, since the patch changes no path that a task depends on.";

export const UNAFFECTED_REASON = "both sides run identical code on identical input";
const LOAD_BOTTLENECK_REMEDY =
  "Give the load generator more threads or nodes, so that it saturates the services.";
const MAX_NAMED_TASKS = 5;

/** Sentences about the metrics as a whole: their geometric means, and the tasks that were not measured. */
export function describeSuite({ metrics }: Result, { gating, gatingCount }: Rows): string[] {
  const tasks = [...new Set(gating.unaffected.map(({ task }) => task))];
  // If every metric is unaffected, the headline says so.
  if (tasks.length === 0 || gating.unaffected.length === gatingCount) return describeGeometricMeans(metrics);
  const names = tasks.slice(0, MAX_NAMED_TASKS).map((task) => `\`${truncateMiddle(task, 80)}\``);
  const more =
    tasks.length > names.length ? ` and ${formatCount(tasks.length - names.length, "more task")}` : "";
  return [
    ...describeGeometricMeans(metrics),
    `Unaffected, so not measured: ${names.join(", ")}${more}, where ${UNAFFECTED_REASON}.`,
  ];
}

/** The verdict in a sentence, to follow its title. Names are enclosed in backticks. */
export function formatHeadline(result: Result, rows: Rows): string {
  return `${describeVerdict(result, rows)}${describeLoadBottleneck(result)}${describeLargeRegressions(rows)}`;
}

/** A sentence with a leading space, or the empty string if no load generator limited a gating metric. */
function describeLoadBottleneck({ metrics }: Result): string {
  const [first, ...others] = new Set(metrics.filter(({ loadBound }) => loadBound).map(({ task }) => task));
  if (first === undefined) return "";
  const more = others.length > 0 ? ` and ${formatCount(others.length, "more task")}` : "";
  return ` The load generator is the bottleneck of \`${truncateMiddle(first, 80)}\`${more}, which can hide a slower service.`;
}

const MAX_NAMED_REGRESSIONS = 3;

/** A sentence with a leading space, or the empty string if there is no large non-gating regression. */
function describeLargeRegressions({ largeRegressions }: Rows): string {
  if (largeRegressions.length === 0) return "";
  const clauses = largeRegressions
    .slice(0, MAX_NAMED_REGRESSIONS)
    .map((metric) => `\`${formatMetricName(metric)}\` ${describeSlowdown(metric)}`);
  const omittedCount = largeRegressions.length - clauses.length;
  if (omittedCount > 0) clauses.push(`and ${formatNumber(omittedCount)} more`);
  return ` Not gating: ${clauses.join("; ")}.`;
}

function describeVerdict(result: Result, rows: Rows): string {
  switch (result.verdict) {
    case "error":
      return result.error?.side
        ? `the ${result.error.side} could not be measured.`
        : "the run ended without a verdict.";
    case "regression":
      return describeRegression(rows.gating.regression);
    case "inconclusive":
      return describeInconclusive(rows);
    case "pass":
      return result.metrics.length === 0 ? NOTHING_MEASURED : describePass(rows);
  }
}

/** The title and the headline, as plain text. */
export function formatVerdictSentence(result: Result, acceptance?: Acceptance): string {
  const accepted = acceptance ? `, accepted by ${acceptance.by}` : "";
  return toSingleLine(
    `${VERDICT_TITLES[result.verdict]}${accepted}: ${formatHeadline(result, arrangeRows(result.metrics))}`,
  );
}

function describeRegression(regressions: readonly Metric[]): string {
  const [worst] = regressions;
  if (!worst) return "the patch is slower than its base.";
  const more =
    regressions.length > 1 ? `, and ${formatCount(regressions.length - 1, "more metric")} regressed` : "";
  const threshold = isUnderThresholdRegression(worst) ? "" : ` (threshold ${formatPercent(worst.threshold)})`;
  return `\`${formatMetricName(worst)}\` ${describeSlowdown(worst)}${threshold}${more}.`;
}

/** A clause with a leading separator: the largest slowdown that the intervals of `metrics` allow, if it is over the threshold. */
function describeUpperBound(metrics: readonly Metric[]): string {
  const bound = metrics.reduce((max, metric) => Math.max(max, getLogSlowdown(metric).high), -Infinity);
  const slowdown = Math.ceil(Math.expm1(bound) * 1000 - 1e-9) / 1000;
  if (!Number.isFinite(slowdown) || metrics.every(({ threshold }) => slowdown < threshold)) return "";
  return `; a slowdown of up to ${formatPercent(slowdown)} is not ruled out`;
}

function describeInconclusive({ gating: { inconclusive, removed } }: Rows): string {
  const formatSubject = ([first, ...rest]: readonly Metric[]): string =>
    first && rest.length === 0
      ? `\`${formatMetricName(first)}\``
      : formatCount(rest.length + 1, "gating metric");
  if (inconclusive.length > 0)
    return `cannot tell whether ${formatSubject(inconclusive)} got worse by ${formatThreshold(inconclusive)}${describeUpperBound(inconclusive)}.`;
  if (removed.length > 0) return `the patch drops ${formatSubject(removed)}.`;
  return "there is not enough to compare the patch with its base.";
}

function describePass({ gating }: Rows): string {
  const compared = gating.pass.concat(gating.minor, gating.improvement);
  if (compared.length === 0 && gating.unaffected.length > 0) {
    return gating.new.length > 0
      ? `every existing gating metric is unaffected: ${UNAFFECTED_REASON}.`
      : `every gating metric is unaffected, so nothing was measured: ${UNAFFECTED_REASON}.`;
  }
  const improved =
    gating.improvement.length > 0 ? `, and ${formatNumber(gating.improvement.length)} improved` : "";
  return `no gating metric is worse by ${formatThreshold(compared)} or more${improved}.`;
}

function formatThreshold(metrics: readonly Metric[]): string {
  const threshold = metrics[0]?.threshold;
  const shared = threshold !== undefined && metrics.every((metric) => metric.threshold === threshold);
  return shared ? formatPercent(threshold) : "the threshold";
}

export function formatNextStep(result: Result, rows: Rows, advice: Advice): string {
  switch (result.verdict) {
    case "error":
      return result.error?.side === "base"
        ? "Fix the base, then run again."
        : "Fix the error below, then run again.";
    case "regression":
      return "Reproduce the slowdown and fix it.";
    case "inconclusive":
      if (isAllowedInconclusive(result)) return "The config lets an inconclusive run through.";
      if (rows.gating.inconclusive.some(({ loadBound }) => loadBound))
        return `Check why the services use more CPU time. ${LOAD_BOTTLENECK_REMEDY}`;
      if (advice.hasThresholds) return "Measure for longer, or set a threshold that this noise allows.";
      if (rows.gating.inconclusive.length > 0) return "Measure for longer, or reduce the noise.";
      return rows.gating.removed.length > 0
        ? "Restore what was dropped."
        : "Check that both sides report a metric that gates.";
    case "pass":
      return rows.largeRegressions.length > 0
        ? "Check that the large changes below are intended. To make a metric block a merge, set `gates: true` for it."
        : result.metrics.some(({ loadBound }) => loadBound)
          ? LOAD_BOTTLENECK_REMEDY
          : "Nothing to do.";
  }
}

/** `2 regressions`, `1 inconclusive`, and so on, for the metrics that gate. */
export function countByStatus(rows: Rows): { status: Status; text: string }[] {
  const nouns: readonly Status[] = ["regression", "minor", "improvement"];
  return (Object.keys(STATUSES) as Status[])
    .filter((status) => rows.gating[status].length > 0)
    .map((status) => {
      const { label } = STATUSES[status];
      return {
        status,
        text: formatCount(rows.gating[status].length, label, nouns.includes(status) ? `${label}s` : label),
      };
    });
}

export function formatUngatedCount(result: Result, rows: Rows): string[] {
  const count = result.metrics.length - rows.gatingCount;
  return count > 0 ? [formatCount(count, "that does not gate", "that do not gate")] : [];
}

export function describeSide({ label, commit, dirty }: SideInfo): string {
  const name = truncateMiddle(label, 120);
  const changes = dirty ? " with uncommitted changes" : "";
  if (commit === undefined) return `${name}${changes}`;
  return commit.startsWith(label)
    ? `${abbreviateCommit(commit)}${changes}`
    : `${name} (${abbreviateCommit(commit)}${changes})`;
}

/** `task load, side patch, round 3, host local`, omitting the fields that are not set. */
export function formatErrorContext({ task, side, round, host }: Failure): string {
  return Object.entries({ task, side, round, host })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} \`${truncateMiddle(String(value), 120)}\``)
    .join(", ");
}

export function getOutputTail({ output = "" }: Failure): string {
  return toPrintableLines(output.trimEnd().slice(-4000)).slice(-40).join("\n");
}
