import type { Alert } from "../commands/history/alerts.ts";
import type { Analysis } from "../commands/history/analysis.ts";
import { getNightlyRun } from "../commands/history/series.ts";
import type { Change } from "../result/metric.ts";
import type { ProfileSummary } from "../result/profile-selection.ts";
import {
  escapeMarkdown,
  escapeTerminalText,
  formatMarkdownBlock,
  formatMarkdownCode,
  formatShellCommand,
  toSingleLine,
} from "../util/escape.ts";
import {
  abbreviateCommit,
  formatChange,
  formatCount,
  formatInterval,
  formatPercent,
  NONE,
  truncateMiddle,
} from "../util/format.ts";
import { type Column, formatMarkdownTable, formatTextTable, type Row } from "../util/table.ts";
import { renderProfilesMarkdown } from "./profiles/markdown.ts";
import { formatProfileLines } from "./profiles/text.ts";

const RECENT_RUN_COUNT = 30;
const MAX_ROWS = 50;
const MAX_LISTED_SLOWDOWNS = 10;
const MAX_PROFILE_BYTES = 12_000;
const MAX_NAME_LENGTH = 120;
const ALERT_COLUMNS: readonly Column[] = [
  { title: "Metric" },
  { title: "Change" },
  { title: "Threshold", align: "right" },
];
const STEP_COLUMNS: readonly Column[] = ["Date", "Metric", "Change", "Cause", "Commits"].map((title) => ({
  title,
}));

export function describeChange(change: Change): string {
  if (change.estimate === null) return NONE;
  const hasInterval = change.low !== null || change.high !== null;
  return `${formatChange(change.estimate)}${hasInterval ? ` (${formatInterval(change)})` : ""}`;
}

/** Contains user text, which the caller must escape. */
export function formatAlertTitle({ kind, metrics, from }: Alert): string {
  const others = metrics.length > 1 ? ` and ${formatCount(metrics.length - 1, "other metric")}` : "";
  const subject = `${toSingleLine(truncateMiddle(metrics[0]?.series.id ?? "", MAX_NAME_LENGTH))}${others}`;
  return {
    regression: `Regression in ${subject}`,
    unconfirmed: `Unconfirmed slowdown in ${subject}`,
    drift: `Drift in ${subject} since ${abbreviateCommit(from)}`,
    missing: `No result for ${subject}`,
  }[kind];
}

const ALERT_ADVICE: Readonly<Record<Alert["kind"], string>> = {
  regression: "Find the commit:",
  drift: "Find the commit:",
  unconfirmed:
    "The two commits could not be rerun together, so the cause may be the code or the platform. Fix the slowdown, or accept it:",
  missing: "Restore the metric, map it to its new name in history.renames, or accept its removal:",
};

/** The sentence that introduces `alertCommand`. */
export function getAlertAdvice({ kind }: Alert): string {
  return ALERT_ADVICE[kind];
}

/** The command that bisects an alert's worst metric, or accepts it if its commits cannot be compared. */
export function formatBisectCommand({ kind, from, to, metrics }: Alert): string {
  const { id = "", task = "", name = "" } = metrics[0]?.series ?? {};
  if (kind === "missing" || kind === "unconfirmed") {
    return formatShellCommand(["noisegate", "history", "accept", id, "--reason", "REASON"]);
  }
  return formatShellCommand([
    "noisegate",
    "bisect",
    from.slice(0, 12),
    to.slice(0, 12),
    "--task",
    task,
    "--metric",
    name,
  ]);
}

function getAlertProfiles({ metrics }: Alert): ProfileSummary[] {
  return metrics.flatMap(({ profile }) => profile ?? []);
}

function createAlertRows({ metrics }: Alert): Row[] {
  return metrics.map(({ series, change }) => [
    truncateMiddle(series.id, MAX_NAME_LENGTH),
    describeChange(change),
    formatPercent(series.threshold),
  ]);
}

/** The change points of the last `RECENT_RUN_COUNT` runs, newest first. */
function createStepRows({ history, steps }: Analysis): Row[] {
  return [...steps]
    .flatMap(([series, all]) =>
      all
        .filter(({ index }) => history.nights.length - (series.nights[index] as number) <= RECENT_RUN_COUNT)
        .map(({ index, earliest, latest, change, cause }) => [
          getNightlyRun(history, series, index).time.slice(0, 10),
          truncateMiddle(series.id, MAX_NAME_LENGTH),
          describeChange(change),
          cause,
          [earliest - 1, latest]
            .map((point) => abbreviateCommit(getNightlyRun(history, series, point).commit))
            .join(".."),
        ]),
    )
    .sort(([a = ""], [b = ""]) => b.localeCompare(a));
}

function formatHeadline({ history, alerts }: Analysis): string {
  const state = alerts.length > 0 ? `${formatCount(alerts.length, "alert")} open` : "No alert is open";
  return `${state}: ${formatCount(history.series.length, "metric")} over ${formatCount(history.nights.length, "nightly run")}.`;
}

/** One sentence if any gating metric was not tested for drift. */
export function describeUncheckedDrift({ uncheckedSeries }: Analysis): string[] {
  if (uncheckedSeries.length === 0) return [];
  return [
    `Drift was not checked for ${formatCount(uncheckedSeries.length, "gating metric")} with no reference value: imported, or not reported by the reference commit.`,
  ];
}

/** `analysis.warnings`, preceded by the metrics that were not tested for drift and their lasting slowdowns. */
function getHistoryWarnings(analysis: Analysis): string[] {
  const { history, steps, uncheckedSeries, warnings } = analysis;
  const slowdowns = uncheckedSeries.flatMap((series) => {
    const seriesSteps = steps.get(series) ?? [];
    const slowdown = seriesSteps.reduce((total, step) => total + step.slowdown, 0);
    if (!(slowdown >= Math.log1p(series.threshold))) return [];
    const date = getNightlyRun(history, series, seriesSteps[0]?.index ?? 0).time.slice(0, 10);
    return `The change points of ${truncateMiddle(series.id, MAX_NAME_LENGTH)} since ${date} add up to a slowdown of ${formatPercent(Math.expm1(slowdown))}, from the code or the platform.`;
  });
  const omittedCount = slowdowns.length - MAX_LISTED_SLOWDOWNS;
  return [
    ...describeUncheckedDrift(analysis),
    ...slowdowns.slice(0, MAX_LISTED_SLOWDOWNS),
    ...(omittedCount > 0 ? [`The same applies to ${formatCount(omittedCount, "more metric")}.`] : []),
    ...warnings,
  ];
}

function formatOmittedRows(rows: readonly Row[]): string[] {
  return rows.length > MAX_ROWS
    ? [`The dashboard has ${formatCount(rows.length - MAX_ROWS, "more row")}.`]
    : [];
}

export function renderHistory(analysis: Analysis): string {
  const formatRows = (columns: readonly Column[], rows: readonly Row[]): string[] => [
    ...formatTextTable(
      columns,
      rows.slice(0, MAX_ROWS).map((row) => row.map(escapeTerminalText)),
    ).map((line) => `  ${line}`),
    ...formatOmittedRows(rows),
  ];
  const steps = createStepRows(analysis);
  const blocks = [
    [formatHeadline(analysis), ...getHistoryWarnings(analysis).map(escapeTerminalText)],
    ...analysis.alerts.map((alert) => [
      escapeTerminalText(formatAlertTitle(alert)),
      ...formatRows(ALERT_COLUMNS, createAlertRows(alert)),
      ...getAlertProfiles(alert).slice(0, 1).flatMap(formatProfileLines),
      escapeTerminalText(`${getAlertAdvice(alert)} ${formatBisectCommand(alert)}`),
    ]),
    ...(steps.length > 0
      ? [[`Changes in the last ${RECENT_RUN_COUNT} runs`, ...formatRows(STEP_COLUMNS, steps)]]
      : []),
  ];
  return `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

function renderMarkdownRows(columns: readonly Column[], rows: readonly Row[]): string[] {
  const formatCell = (text: string, index: number): string =>
    columns[index]?.title === "Metric" ? formatMarkdownCode(text) : text;
  return [
    formatMarkdownTable(
      columns,
      rows.slice(0, MAX_ROWS).map((row) => row.map(formatCell)),
    ),
    ...formatOmittedRows(rows),
  ];
}

/** Uses full commit ids, which GitHub renders as links. */
export function renderAlertMarkdown(alert: Alert): string {
  const commits = `${alert.from}...${alert.to}`;
  const opening = {
    regression: `A commit in ${commits} made this slower. Both commits were rerun on the same host, so the platform is not the cause.`,
    unconfirmed: `The value measured after ${commits} is worse than the recent values by more than the threshold.`,
    drift: `Changes in ${commits} add up to more than the threshold. Each nightly run measures the reference on the same host, so the platform is not the cause.`,
    missing: `Since ${commits}, these gating metrics are not reported, so a slowdown in them cannot be detected.`,
  }[alert.kind];
  return [
    opening,
    ...renderMarkdownRows(ALERT_COLUMNS, createAlertRows(alert)),
    renderProfilesMarkdown(getAlertProfiles(alert), MAX_PROFILE_BYTES),
    getAlertAdvice(alert),
    formatMarkdownBlock(formatBisectCommand(alert), "sh"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function renderHistoryMarkdown(analysis: Analysis): string {
  const steps = createStepRows(analysis);
  const blocks = [
    `## ${formatHeadline(analysis)}`,
    ...getHistoryWarnings(analysis).map(escapeMarkdown),
    ...analysis.alerts.flatMap((alert) => [
      `### ${escapeMarkdown(formatAlertTitle(alert))}`,
      renderAlertMarkdown(alert),
    ]),
    ...(steps.length > 0
      ? [`### Changes in the last ${RECENT_RUN_COUNT} runs`, ...renderMarkdownRows(STEP_COLUMNS, steps)]
      : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}
