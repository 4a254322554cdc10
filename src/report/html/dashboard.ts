import style from "../../../dist/browser/dashboard.css.txt?raw";
import script from "../../../dist/browser/dashboard.js?raw";
import { isSeriesActive } from "../../commands/history/alerts.ts";
import type { Analysis } from "../../commands/history/analysis.ts";
import type { CanarySeries } from "../../commands/history/platform.ts";
import { getNightlyRun, type Series } from "../../commands/history/series.ts";
import { findChangePoints } from "../../stats/change-points.ts";
import { computeMedian } from "../../stats/summary.ts";
import {
  describeChange,
  describeUncheckedDrift,
  formatAlertTitle,
  formatBisectCommand,
  getAlertAdvice,
} from "../history.ts";
import type { DashboardData, DashboardMetric, DashboardSlowdown, Points } from "./dashboard-data.ts";
import { renderPage } from "./page.ts";

const MAX_CANARIES = 5;

export function renderDashboard(analysis: Analysis, repository: string | undefined): string {
  const { history, alerts, canaries, uncheckedSeries } = analysis;
  const rows = history.series
    .map((series) => {
      const metric = createDashboardMetric(analysis, series);
      return { series, metric, slowdown: findSlowdown(analysis, series, metric) };
    })
    .sort(
      (a, b) =>
        b.metric.alerts.length - a.metric.alerts.length ||
        getSlowdownSize(b.slowdown) - getSlowdownSize(a.slowdown) ||
        findLastCodeChange(b.metric) - findLastCodeChange(a.metric),
    );
  const dashboard: DashboardData = {
    title: repository ? `Performance of ${new URL(repository).pathname.slice(1)}` : "Performance history",
    repository: repository ?? null,
    runs: history.nights.map(({ time, commit, reference, disturbed }) => ({
      time: Date.parse(time) / 1000,
      commit,
      reference: reference?.label,
      disturbed,
    })),
    canaries: selectCanaries(canaries, history.nights.length),
    canaryCount: canaries.length,
    alerts: alerts.map((alert) => ({
      kind: alert.kind,
      title: formatAlertTitle(alert),
      from: alert.from,
      to: alert.to,
      metrics: alert.metrics.map(({ series, change }) => ({ id: series.id, change: describeChange(change) })),
      advice: getAlertAdvice(alert),
      command: formatBisectCommand(alert),
    })),
    slowdowns: rows.flatMap(({ slowdown }) => slowdown ?? []),
    warnings: [...describeUncheckedDrift(analysis), ...analysis.warnings],
    isDriftChecked: uncheckedSeries.length === 0 && history.series.some(({ gates }) => gates),
    metrics: rows.map(({ metric }) => metric),
  };
  const points = Object.fromEntries(
    rows.map(({ series }, index) => [`points-${index}`, createPoints(series)]),
  );
  return renderPage({ title: dashboard.title, script, style, data: { dashboard, ...points } });
}

function createDashboardMetric({ history, steps, alerts }: Analysis, series: Series): DashboardMetric {
  const { id, unit, better, gates, threshold } = series;
  return {
    ...{ id, unit, better, gates, threshold },
    hasReference: series.references.some(Boolean),
    acceptances: history.acceptances
      .filter(({ metrics }) => metrics.includes(id))
      .map(({ time, reason, issue }) => ({ time: Date.parse(time) / 1000, reason, issue })),
    alerts: [
      ...new Set(
        alerts
          .filter(({ metrics }) => metrics.some((metric) => metric.series.id === id))
          .map(({ kind }) => kind),
      ),
    ],
    steps: (steps.get(series) ?? []).map(
      ({ index, earliest, latest, change, slowdown, cause, evidence }) => ({
        runIndex: series.nights[index] as number,
        from: getNightlyRun(history, series, earliest - 1).commit,
        to: getNightlyRun(history, series, latest).commit,
        change: describeChange(change),
        isWorse: !(slowdown < 0),
        cause,
        evidence: evidence.join(" "),
      }),
    ),
  };
}

/** The slowdown from the metric's best level to its current one, if it is at least half the threshold and has no alert. */
function findSlowdown(
  { history, steps }: Analysis,
  series: Series,
  { id, alerts, acceptances }: DashboardMetric,
): DashboardSlowdown | undefined {
  if (alerts.length > 0 || !isSeriesActive(history, series)) return undefined;
  let [logSlowdown, firstPoint] = [0, 0];
  for (const { index, slowdown, cause } of steps.get(series) ?? []) {
    if (cause === "platform") continue;
    if (logSlowdown === 0) firstPoint = index;
    // A step from zero has no ratio.
    const step = Number.isNaN(slowdown) ? (series.better === "lower" ? Infinity : -Infinity) : slowdown;
    logSlowdown = Math.max(0, logSlowdown + step) || 0;
  }
  if (logSlowdown < Math.log1p(series.threshold / 2)) return undefined;
  const startTime = Date.parse(getNightlyRun(history, series, firstPoint).time) / 1000;
  return {
    id,
    slowdown: Number.isFinite(logSlowdown) ? roundForChart(Math.expm1(logSlowdown)) : null,
    runIndex: series.nights[firstPoint] as number,
    acceptance: acceptances.findLast(({ time }) => time >= startTime),
  };
}

function getSlowdownSize(entry: DashboardSlowdown | undefined): number {
  return entry ? (entry.slowdown ?? Infinity) : 0;
}

function findLastCodeChange({ steps }: DashboardMetric): number {
  return steps.findLast(({ cause }) => cause !== "platform")?.runIndex ?? -1;
}

/** Rounds to five significant digits, which cuts the page to a third of its size. */
function roundForChart(value: number): number {
  const scale = 10 ** Math.max(0, 4 - Math.floor(Math.log10(Math.abs(value) || 1)));
  return Math.round(value * scale) / scale;
}

/** JSON turns NaN into null. */
function createPoints({ nights, values, bandLow, bandHigh, references }: Series): Points {
  return {
    runs: nights,
    values: values.map(roundForChart),
    low: bandLow.map(roundForChart),
    high: bandHigh.map(roundForChart),
    references: references.map(roundForChart),
  };
}

function selectCanaries(canaries: readonly CanarySeries[], runCount: number): DashboardData["canaries"] {
  return canaries
    .map((canary) => ({
      ...canary,
      median: computeMedian(canary.values),
      maxChange: Math.max(
        0,
        ...findChangePoints(canary.values).map(({ change }) => Math.abs(change.estimate ?? 0)),
      ),
    }))
    .filter(({ median }) => median > 0)
    .sort((a, b) => b.maxChange - a.maxChange)
    .slice(0, MAX_CANARIES)
    .map(({ name, nights, values, median }) => {
      const valuesByRun = new Map(
        nights.map((runIndex, index) => [runIndex, roundForChart((values[index] as number) / median - 1)]),
      );
      return {
        name,
        values: Array.from({ length: runCount }, (_, runIndex) => valuesByRun.get(runIndex) ?? null),
      };
    });
}
