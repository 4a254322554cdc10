import { styleText } from "node:util";

import { describeCost } from "../result/describe-cost.ts";
import type { Metric } from "../result/metric.ts";
import { formatMetricName } from "../result/metric-name.ts";
import type { Failure, Result } from "../result/result.ts";
import { escapeTerminalLines, escapeTerminalText } from "../util/escape.ts";
import { formatCount, formatDuration } from "../util/format.ts";
import { formatTextTable } from "../util/table.ts";
import { type Advice, createAdvice } from "./advice.ts";
import { formatHealthLine } from "./health.ts";
import { createMetricTable } from "./metric-table.ts";
import { getTaskModes } from "./modes.ts";
import { rankProfiles } from "./profiles/describe.ts";
import { formatProfileParagraphs } from "./profiles/text.ts";
import { arrangeRows, formatVerdictLabel, getStatus, isMuted, type Rows, STATUSES } from "./rows.ts";
import {
  countByStatus,
  describeSide,
  describeSuite,
  formatErrorContext,
  formatHeadline,
  formatNextStep,
  formatUngatedCount,
  getOutputTail,
  VERDICT_TITLES,
} from "./summary.ts";

type Styler = (format: Parameters<typeof styleText>[0], text: string) => string;

/** Above this row count, the table omits the metrics that passed. */
const MAX_ROWS = 60;
const VERDICT_COLOURS = { pass: "green", regression: "red", inconclusive: "yellow", error: "red" } as const;

/** The verdict is printed last, so that it remains visible when the output scrolls. */
export function renderTerminal(result: Result, options: { colour?: boolean } = {}): string {
  const applyStyle: Styler = (format, text) =>
    options.colour ? styleText(format, text, { validateStream: false }) : text;
  const rows = arrangeRows(result.metrics);
  const advice = createAdvice(result, rows);
  const health = formatHealthLine(result);
  const paragraphs = [
    formatSides(result).map((line) => applyStyle("dim", line)),
    formatTable(result, rows, applyStyle),
    describeSuite(result, rows).map(escapeTerminalText),
    ...formatExplanations(advice),
    [...result.notes.map((note) => `Note: ${note}`), ...(health ? [`Machine: ${health}`] : [])].map(
      escapeTerminalText,
    ),
    result.cost ? [escapeTerminalText(`EC2: ${describeCost(result.cost)}`)] : [],
    ...formatProfileParagraphs(rankProfiles(result.profiles, rows.notable)),
    formatVerdict(result, rows, advice, applyStyle),
    result.error ? formatFailureLines(result.error) : [],
  ];
  return `${paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

function formatSides({ sides, seconds, kind }: Result): string[] {
  if (!sides) return [];
  const took = kind === "run" ? [`Took:  ${formatDuration(seconds)}`] : [];
  return [
    `Base:  ${escapeTerminalText(describeSide(sides.base))}`,
    `Patch: ${escapeTerminalText(describeSide(sides.patch))}`,
    ...took,
  ];
}

function formatTable(result: Result, { notable, others, gating }: Rows, style: Styler): string[] {
  const fits = notable.length + gating.pass.length <= MAX_ROWS;
  const shown = fits ? notable.concat(gating.pass) : notable.slice(0, MAX_ROWS);
  const omittedCount = notable.length + others.filter(({ unaffected }) => !unaffected).length - shown.length;
  const table = createMetricTable(shown, getTaskModes(result));
  const subject = fits
    ? `${formatCount(omittedCount, "non-gating metric")} with no significant change`
    : formatCount(omittedCount, "metric");
  const footnotes = [
    ...(table.prefixNote ? [escapeTerminalText(table.prefixNote)] : []),
    ...(omittedCount > 0 ? [`${subject} not shown: see --markdown or --json.`] : []),
  ].map((line) => style("dim", line));
  if (shown.length === 0) return footnotes;
  const [heading = "", ...lines] = formatTextTable(
    [{ title: "" }, { title: "Metric" }, ...table.columns, { title: "Verdict" }],
    shown.map((metric) =>
      [
        STATUSES[getStatus(metric)].symbol,
        table.formatName(metric),
        ...table.formatCells(metric),
        formatVerdictLabel(metric),
      ].map(escapeTerminalText),
    ),
  );
  const styleLine = (metric: Metric, index: number): string =>
    style(isMuted(metric) ? "dim" : STATUSES[getStatus(metric)].colour, lines[index] ?? "");
  return [style("bold", heading), ...shown.map(styleLine), ...footnotes];
}

function formatExplanations({ findings, config }: Advice): string[][] {
  return [
    findings.map(({ metric, text }) =>
      escapeTerminalText(`${STATUSES[getStatus(metric)].symbol} ${formatMetricName(metric)}: ${text}`),
    ),
    config ? ["To get a verdict, put this in the config:", "", ...escapeTerminalLines(config)] : [],
  ];
}

function formatVerdict(result: Result, rows: Rows, advice: Advice, style: Styler): string[] {
  const title = style(["bold", VERDICT_COLOURS[result.verdict]], `${VERDICT_TITLES[result.verdict]}:`);
  const counts = [...countByStatus(rows).map((count) => count.text), ...formatUngatedCount(result, rows)];
  return [
    ...(counts.length > 0 ? [`Metrics: ${counts.join(", ")}`] : []),
    `${title} ${escapeTerminalText(formatHeadline(result, rows))}`,
    ...(result.verdict === "inconclusive" ? [formatNextStep(result, rows, advice)] : []),
  ];
}

export function formatFailureLines(error: Failure): string[] {
  const [context, output] = [formatErrorContext(error), getOutputTail(error)];
  return [
    ...escapeTerminalLines(error.message),
    ...(context ? [escapeTerminalText(`At ${context}.`)] : []),
    ...(output ? ["The end of its output:", ...escapeTerminalLines(output).map((line) => `  ${line}`)] : []),
  ];
}
