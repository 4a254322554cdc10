import { describeCost } from "../../result/describe-cost.ts";
import type { Round } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import { formatMetricName } from "../../result/metric-name.ts";
import type { Mode } from "../../result/plan.ts";
import type { Result } from "../../result/result.ts";
import { SIDES } from "../../result/verdicts.ts";
import { formatShellCommand } from "../../util/escape.ts";
import { formatCount, formatDuration, formatPercent, NONE } from "../../util/format.ts";
import { createAdvice } from "../advice.ts";
import { formatFigures, toSlowdownFraction } from "../figures.ts";
import { formatHealthLine } from "../health.ts";
import { createMetricTable, type MetricTable } from "../metric-table.ts";
import { getTaskModes } from "../modes.ts";
import { rankProfiles } from "../profiles/describe.ts";
import {
  arrangeRows,
  formatVerdictLabel,
  getStatus,
  isMuted,
  type Rows,
  STATUSES,
  type Status,
} from "../rows.ts";
import { createErrorSection } from "../sections.ts";
import { describeSlowdown, isUnderThresholdRegression } from "../slowdown.ts";
import {
  countByStatus,
  describeSide,
  describeSuite,
  formatNextStep,
  formatUngatedCount,
  formatVerdictSentence,
  UNAFFECTED_REASON,
} from "../summary.ts";
import { createProfileSections } from "./profile-sections.ts";
import {
  collectPoints,
  createSequentialPoints,
  createTrack,
  renderReport,
  type TimedTrial,
} from "./report.ts";
import type { Bar, ReportData, Section } from "./report-data.ts";

const COLOURS: Readonly<Record<Status, string>> = {
  regression: "bad",
  inconclusive: "warn",
  removed: "warn",
  minor: "series-3",
  improvement: "good",
  new: "link",
  pass: "good",
  unaffected: "muted",
};
const MAX_LISTED_REGRESSIONS = 10;
const SIDE_COLOURS = { base: "series-1", patch: "series-4" };

/** The result of a run or a comparison, as one file that needs no network. */
export function renderHtml(result: Result): string {
  const rows = arrangeRows(result.metrics);
  const metrics = rows.notable.concat(rows.others);
  const [table, modes] = [createMetricTable(metrics), getTaskModes(result)];
  const timelines = [...Map.groupBy(result.rounds, ({ task }) => task)].map(([task, rounds]) => ({
    task,
    trials: createTimedTrials(rounds),
  }));
  const tasks = new Map(
    timelines.map(({ task, trials }, track) => [task, { track, points: collectPoints(trials) }]),
  );
  const { sections, flameGraphs } = createProfileSections(rankProfiles(result.profiles, metrics));
  return renderReport({
    title: quoteNames(formatVerdictSentence(result)),
    summary: formatSummary(result, rows),
    before: [
      ...(result.error ? [createErrorSection(result.error)] : []),

      ...createFindingSections(result, rows, table),
      ...sections.map((section) => ({ ...section, lines: section.lines?.map(quoteNames) })),
    ],
    flameGraphs,
    changes: createChangeChart(metrics, table),
    after: createDetailSections(result),
    tracks: timelines.map(({ trials }) => createTrack(trials)),
    metrics: metrics.map((metric, index) => {
      const { unit, better, samples } = metric;
      const task = tasks.get(metric.task);
      const points = task?.points.get(metric.name);
      const groups = SIDES.map((side) => ({
        name: side,
        colour: SIDE_COLOURS[side],
        ...(points?.get(side) ?? createSequentialPoints(samples[side])),
        clusters: samples[side].length > 0 ? [{ name: "", values: samples[side] }] : [],
      }));

      return {
        name: formatMetricName(metric),
        badge: formatVerdictLabel(metric),
        colour: getMetricColour(metric),
        summary: formatMetricSummary(metric, modes.get(metric.task)),
        isSecondary: !metric.gates && index >= rows.notable.length,
        panel: {
          unit,
          better,
          track: points && task?.track,
          groups: groups.filter(({ values }) => values.length > 0),
        },
      };
    }),
  });
}

/** Replaces the backticks around names, since the page does not render Markdown. */
function quoteNames(text: string): string {
  return text.replace(/`(.*?)`/g, "“$1”");
}

function formatMetricSummary(metric: Metric, mode: Mode | undefined): string {
  if (metric.unaffected) return `not measured, because ${UNAFFECTED_REASON}`;
  const { base, patch, change, level } = formatFigures(metric);
  return [
    `${base} → ${patch}${change === NONE ? "" : ` (${change})`}`,
    formatCount(metric.rounds, mode ? `${mode} round` : "round"),
    ...(level === NONE ? [] : [`interval at ${level}`]),
  ].join(", ");
}

function getMetricColour(metric: Metric): string {
  return isMuted(metric) ? "muted" : COLOURS[getStatus(metric)];
}

function createTimedTrials(rounds: readonly Round[]): TimedTrial[] {
  const mode = rounds.findLast(({ kind }) => kind === "measure")?.mode;
  const createMark = (round: Round): TimedTrial["mark"] => {
    if (round.setAside !== undefined)
      return { kind: "setAside", text: `discarded and repeated: ${round.setAside}` };
    if (round.kind === "warmup") return { kind: "uncounted", text: "warm-up" };
    if (round.kind === "crosscheck") return { kind: "uncounted", text: "serial cross-check" };
    return round.mode === mode
      ? undefined
      : { kind: "uncounted", text: `${round.mode}, which was abandoned` };
  };
  return rounds.flatMap((round) =>
    round.trials.map((trial) => ({ ...trial, group: trial.side, mark: createMark(round) })),
  );
}

function formatSummary(result: Result, rows: Rows): string {
  const { sides, kind, seconds } = result;
  const took = kind === "run" ? `, in ${formatDuration(seconds)}` : "";
  const counts = [...countByStatus(rows).map(({ text }) => text), ...formatUngatedCount(result, rows)].join(
    ", ",
  );
  return [
    sides && `Compared ${describeSide(sides.patch)} with ${describeSide(sides.base)}${took}.`,
    counts && `Metrics: ${counts}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function createChangeChart(metrics: readonly Metric[], table: MetricTable): ReportData["changes"] {
  const bars = metrics.map((metric, metricIndex): Bar => {
    const { change, interval, level } = formatFigures(metric);
    const bounds = interval === NONE ? "" : ` (${interval}${level === NONE ? "" : ` at ${level}`})`;
    return {
      label: table.formatName(metric),
      ...{ low: metric.change.low, point: metric.change.estimate, high: metric.change.high },
      limit: metric.unaffected ? undefined : toSlowdownFraction(metric.threshold, metric),
      colour: getMetricColour(metric),
      text: `${change === NONE ? "" : `${change}${bounds} `}${formatVerdictLabel(metric)}`,
      metricIndex,
    };
  });
  const notes = table.prefixNote ? [quoteNames(table.prefixNote)] : [];
  return { bars, scale: "change", limitName: "threshold, on the worse side", notes };
}

/** The regressions first, then what is undecided, then the suite and the machine. */
function createFindingSections(result: Result, rows: Rows, table: MetricTable): Section[] {
  const advice = createAdvice(result, rows);
  const regressions = rows.gating.regression;
  const omittedCount = regressions.length - MAX_LISTED_REGRESSIONS;
  const describeRegression = (metric: Metric): string =>
    isUnderThresholdRegression(metric)
      ? advice.explain(metric)
      : `It ${describeSlowdown(metric)} (threshold ${formatPercent(metric.threshold)}). ${advice.explain(metric)}`;
  const formatFinding = (metric: Metric, text: string): string =>
    `${STATUSES[getStatus(metric)].symbol} ${table.formatName(metric)}: ${text}`.trimEnd();
  const health = formatHealthLine(result);
  const lines = [
    ...regressions
      .slice(0, MAX_LISTED_REGRESSIONS)
      .map((metric) => formatFinding(metric, describeRegression(metric))),
    ...(omittedCount > 0 ? [`The chart below has ${formatCount(omittedCount, "more regression")}.`] : []),
    ...advice.findings
      .filter(({ metric }) => metric.verdict !== "regression")
      .map(({ metric, text }) => formatFinding(metric, text)),
    ...[...describeSuite(result, rows), ...(health ? [`Machine: ${health}`] : [])].map(quoteNames),
    ...(result.verdict === "inconclusive" ? [formatNextStep(result, rows, advice)] : []),
    ...(advice.config ? ["To get a verdict, put this in the config:"] : []),
  ];
  return lines.length > 0 ? [{ title: "Findings", lines, code: advice.config }] : [];
}

function createDetailSections(result: Result): Section[] {
  const lines = [
    ...result.notes,
    ...result.hosts.map(
      ({ name, fingerprint: { cpu, cpus, kernel } }) =>
        `${name}: ${cpu}, ${formatCount(cpus, "CPU")}, Linux ${kernel}.`,
    ),
    ...(result.cost ? [`EC2: ${describeCost(result.cost)}.`] : []),
    `Noisegate ${result.noisegate}, started at ${result.startedAt}. To reproduce it:`,
  ];
  return [{ title: "Details", lines, code: formatShellCommand(result.command) }];
}
