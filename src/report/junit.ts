import type { Metric } from "../result/metric.ts";
import { allowsInconclusive, exitCodeOf } from "../result/outcome.ts";
import type { Mode } from "../result/plan.ts";
import { getProfileKey } from "../result/profile-selection.ts";
import type { Result } from "../result/result.ts";
import { escapeXml, toSingleLine } from "../util/escape.ts";
import { formatNumber, formatPercent, NONE } from "../util/format.ts";
import { type Advice, createAdvice } from "./advice.ts";
import { formatFigures, reconcileMetric } from "./figures.ts";
import { getTaskModes } from "./modes.ts";
import { formatProfileLines } from "./profiles/text.ts";
import { arrangeRows, formatVerdictLabel, type Rows } from "./rows.ts";
import {
  describeSuite,
  formatErrorContext,
  formatVerdictSentence,
  getOutputTail,
  UNAFFECTED_REASON,
} from "./summary.ts";

interface TestCase {
  readonly name: string;
  readonly outcome?: "failure" | "error" | "skipped";
  readonly message: string;
  readonly detail: string;
}

/** The verdict, then each task's metrics. One is a failure or an error exactly when the exit code is not 0. */
export function createTestCases(storedResult: Result): Map<string, TestCase[]> {
  const result = { ...storedResult, metrics: storedResult.metrics.map(reconcileMetric) };
  const rows = arrangeRows(result.metrics);
  const [advice, modes] = [createAdvice(result, rows), getTaskModes(result)];
  const suites = new Map<string, TestCase[]>([["noisegate", [createVerdictCase(result, rows)]]]);
  const profiles = new Map(result.profiles?.map((profile) => [getProfileKey(profile), profile]));
  for (const metric of result.metrics) {
    const cases = suites.get(metric.task) ?? [];
    const testCase = createMetricCase(metric, result, advice, modes.get(metric.task));
    const profile = profiles.get(getProfileKey(metric));
    const lines = [testCase.detail, ...(profile ? formatProfileLines(profile) : [])];
    cases.push({ ...testCase, detail: lines.filter(Boolean).join("\n") });
    suites.set(metric.task, cases);
  }
  return suites;
}

/** A suite for each task and a case for each metric. */
export function renderJunit(result: Result): string {
  const suites = createTestCases(result);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="noisegate" ${formatTotals([...suites.values()].flat())} time="${result.seconds.toFixed(3)}">`,
    ...[...suites].map(([name, cases]) => renderSuite(name, cases)),
    "</testsuites>\n",
  ].join("\n");
}

/** A run can fail without a failing metric, so its verdict is a test case too. */
function createVerdictCase(result: Result, rows: Rows): TestCase {
  const { error, verdict, notes } = result;
  const outcome = verdict === "error" ? "error" : "failure";
  return {
    name: "verdict",
    ...(exitCodeOf(result) === 0 ? {} : { outcome }),
    message: formatVerdictSentence(result),
    detail: [
      ...(error ? [error.message, formatErrorContext(error), getOutputTail(error)] : []),
      ...describeSuite(result, rows),
      ...notes,
    ].join("\n"),
  };
}

function createMetricCase(metric: Metric, result: Result, advice: Advice, mode: Mode | undefined): TestCase {
  const { base, patch, change, interval, level } = formatFigures(metric);
  const figures = metric.unaffected
    ? `not measured, because ${UNAFFECTED_REASON}`
    : `base ${base}, patch ${patch}, change ${change} (${interval}${level === NONE ? "" : ` at ${level}`}), threshold ${formatPercent(metric.threshold)}, rounds ${formatNumber(metric.rounds)}${mode ? `, mode ${mode}` : ""}`;
  const fails = metric.verdict === "regression" || (metric.verdict !== "new" && !allowsInconclusive(result));
  const passes = metric.verdict === "pass" || metric.verdict === "improvement";
  return {
    name: metric.name,
    ...(passes ? {} : { outcome: metric.gates && fails ? "failure" : "skipped" }),
    message: `${formatVerdictLabel(metric)}: ${figures}`,
    detail: advice.explain(metric),
  };
}

function renderSuite(name: string, cases: readonly TestCase[]): string {
  const suiteName = escapeAttribute(name);
  const lines = cases.map(({ name, outcome, message, detail }) => {
    const text = escapeXml(`${message}\n${detail}`.trim());
    const body = outcome
      ? `<${outcome} message="${escapeAttribute(message)}">${text}</${outcome}>`
      : `<system-out>${text}</system-out>`;
    return `    <testcase classname="${suiteName}" name="${escapeAttribute(name)}">${body}</testcase>`;
  });
  return `  <testsuite name="${suiteName}" ${formatTotals(cases)}>\n${lines.join("\n")}\n  </testsuite>`;
}

function formatTotals(cases: readonly TestCase[]): string {
  const countOutcome = (outcome: TestCase["outcome"]): number =>
    cases.filter((testCase) => testCase.outcome === outcome).length;
  return `tests="${cases.length}" failures="${countOutcome("failure")}" errors="${countOutcome("error")}" skipped="${countOutcome("skipped")}"`;
}

function escapeAttribute(text: string): string {
  return escapeXml(toSingleLine(text));
}
