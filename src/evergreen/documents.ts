import { createTestCases } from "../report/junit.ts";
import { type MarkdownOptions, renderMarkdown } from "../report/markdown.ts";
import { type Annotation, createAnnotations } from "../report/profiles/annotations.ts";
import { formatVerdictSentence } from "../report/summary.ts";
import { renderTerminal } from "../report/terminal.ts";
import { type Acceptance, exitCodeOf } from "../result/outcome.ts";
import type { Result } from "../result/result.ts";
import { computeMedian } from "../stats/summary.ts";
import { toSingleLine } from "../util/escape.ts";

const SUMMARY_LIMIT = 65_535;
const STATUSES = { passed: "pass", failure: "fail", error: "fail", skipped: "skip" } as const;
/** Evergreen shows a silent failure, and lets the task pass. */
const ACCEPTED_STATUSES = { ...STATUSES, failure: "silentfail", error: "silentfail" } as const;

function getTimeRange({ startedAt, seconds }: Result): { start: number; end: number } {
  const start = Date.parse(startedAt) / 1000;
  return { start, end: start + seconds };
}

/** The input of `attach.results`. It contains a `fail`, which fails the task, exactly when the gate should fail. */
export function createTestResults(result: Result, acceptance?: Acceptance): object {
  const statuses = acceptance ? ACCEPTED_STATUSES : STATUSES;
  const results = [...createTestCases(result)].flatMap(([task, cases]) =>
    cases.map(({ name, outcome = "passed" as const, message, detail }) => ({
      test_file: toSingleLine(`${task}/${name}`),
      status: statuses[outcome],
      ...getTimeRange(result),
      log_raw: `${message}\n${detail}`.trim(),
    })),
  );
  const [verdict, ...metrics] = results;
  const lead = acceptance ? `${formatVerdictSentence(result, acceptance)}\n\n` : "";
  return { results: [{ ...verdict, log_raw: lead + renderTerminal(result) }, ...metrics] };
}

/** A shard fails only if it could not measure, so "restart failed tasks" includes it. The gate task reports the verdict. */
export function createShardTestResults(result: Result): object {
  const status = result.verdict === "error" ? "fail" : "pass";
  return {
    results: [
      { test_file: "noisegate/measured", status, ...getTimeRange(result), log_raw: renderTerminal(result) },
    ],
  };
}

/** The input of `create_check_run`. */
export function createCheckRun(
  result: Result,
  options: MarkdownOptions,
): { title: string; summary: string; annotations?: Annotation[] } {
  const renderSummary = (maxBytes: number): string =>
    escapeExpansions(renderMarkdown(result, { ...options, maxBytes }));
  const fullSummary = renderSummary(SUMMARY_LIMIT);
  // Escaping expansions adds at most three bytes for every two.
  const summary =
    Buffer.byteLength(fullSummary) <= SUMMARY_LIMIT ? fullSummary : renderSummary(SUMMARY_LIMIT / 2.5);
  const isGreen = options.acceptance !== undefined || exitCodeOf(result) === 0;
  const annotations = createAnnotations(result, isGreen)
    .filter(({ path }) => path === escapeExpansions(path))
    .map((annotation) => ({
      ...annotation,
      title: escapeExpansions(annotation.title),
      message: escapeExpansions(annotation.message),
    }));
  return {
    title: escapeExpansions(toSingleLine(formatVerdictSentence(result, options.acceptance))),
    summary,
    ...(annotations.length > 0 && { annotations }),
  };
}

/** Evergreen expands `${name}` in a check run, which would let a metric's name publish a project's secret. */
function escapeExpansions(text: string): string {
  return text.replaceAll("${", "$\u200b{");
}

/** The input of `perf.send` and its successor: the patch's median of each metric. */
export function createPerfResults(result: Result): object[] {
  const { start, end } = getTimeRange(result);
  const measured = result.metrics.filter(({ samples }) => samples.patch.length > 0);
  return [...new Set(measured.map(({ task }) => task))].map((task) => ({
    // `args` accepts only int32 values, so matrix values stay in the name.
    info: { test_name: task, args: {} },
    created_at: new Date(start * 1000).toISOString(),
    completed_at: new Date(end * 1000).toISOString(),
    metrics: measured
      .filter((metric) => metric.task === task)
      .map(({ name, samples, unit, better }) => ({
        name,
        type: "MEDIAN",
        value: computeMedian(samples.patch),
        // `perf.send` drops this. MongoDB's drivers send it to the successor.
        metadata: { improvement_direction: better === "higher" ? "up" : "down", measurement_unit: unit },
      })),
  }));
}
