import type { Change } from "../../result/metric.ts";
import type { ProfileSummary } from "../../result/profile-selection.ts";
import { findDrift } from "./drift.ts";
import { computeLevels } from "./levels.ts";
import { findRegressionSpans } from "./regressions.ts";
import { getNightlyRun, type History, type NightlyRunInfo, type Series, toLogSlowdown } from "./series.ts";

/**
 * In report order.
 * - `regression`: a slowdown between two commits that a rerun confirmed.
 * - `unconfirmed`: a slowdown in absolute values between two commits that cannot be rerun together.
 * - `drift`: a cumulative slowdown relative to the reference.
 * - `missing`: a gating metric is no longer reported.
 */
const ALERT_KINDS = ["regression", "unconfirmed", "drift", "missing"] as const;

/** One cause, with every metric that it affects. */
export interface Alert {
  /** Stable across nightly runs. */
  readonly id: string;
  readonly kind: (typeof ALERT_KINDS)[number];
  readonly from: string;
  readonly to: string;
  readonly metrics: AlertMetric[];
}

interface AlertMetric {
  readonly series: Pick<Series, "id" | "task" | "name" | "better" | "threshold">;
  readonly change: Change;
  /** Compares the alert's two commits. */
  readonly profile?: ProfileSummary;
}

type MetricAlert = Omit<Alert, "id" | "metrics"> & AlertMetric;

/** A series is inactive once it has had no point for this many nightly runs and this many days. */
const INACTIVE_AFTER = 7;
const DAY_MILLISECONDS = 86_400_000;

export function isSeriesActive(history: History, series: Series): boolean {
  const { time } = getNightlyRun(history, series, series.nights.length - 1);
  const dayCount = (Date.parse(history.nights.at(-1)?.time ?? time) - Date.parse(time)) / DAY_MILLISECONDS;
  return Math.min(dayCount, history.nights.length - 1 - (series.nights.at(-1) as number)) < INACTIVE_AFTER;
}

export function findAlerts(history: History): Alert[] {
  const metricAlerts = [
    ...history.series
      .filter((series) => series.gates && isSeriesActive(history, series))
      .flatMap((series) => findSlowdownAlerts(history, series)),
    ...findMissingMetricAlerts(history),
  ];
  const getSlowdown = ({ series, change }: AlertMetric): number =>
    toLogSlowdown(change.estimate, series.better) || 0;
  return [...Map.groupBy(metricAlerts, formatAlertId)]
    .map(([id, group]) => {
      const { kind, from, to } = group[0] as MetricAlert;
      const metrics = group.map(({ series, change, profile }) => ({ series, change, profile }));
      return { id, kind, from, to, metrics: metrics.sort((a, b) => getSlowdown(b) - getSlowdown(a)) };
    })
    .sort((a, b) => ALERT_KINDS.indexOf(a.kind) - ALERT_KINDS.indexOf(b.kind));
}

/** GitHub issues store these ids, so their format must not change. */
function formatAlertId({ kind, from, to }: MetricAlert): string {
  if (kind === "drift") return `drift-${from}`;
  return kind === "regression" ? `${from}..${to}` : `${kind}-${from}..${to}`;
}

/** The time of the last acceptance of `metricId`, or the empty string, which sorts before every time. */
function getAcceptanceTime(history: History, metricId: string): string {
  return history.acceptances.findLast(({ metrics }) => metrics.includes(metricId))?.time ?? "";
}

function findSlowdownAlerts(history: History, series: Series): MetricAlert[] {
  const acceptanceTime = getAcceptanceTime(history, series.id);
  const acceptedPoint = series.nights.findLastIndex(
    (_, point) => getNightlyRun(history, series, point).time <= acceptanceTime,
  );
  const levels = computeLevels(history, series);
  const spans = findRegressionSpans(history, series, levels, acceptedPoint);
  const drift = findDrift(history, series, levels, acceptedPoint, spans);
  return [
    ...spans.filter(({ end }) => end === series.values.length).map((span) => ({ ...span, series })),
    ...(drift ? [{ ...drift, kind: "drift" as const, series }] : []),
  ];
}

/** A missing metric alerts until it is measured again, is mapped by `history.renames`, or is accepted. */
function findMissingMetricAlerts(history: History): MetricAlert[] {
  const lastRunIndexes = new Map(history.series.map(({ id, nights }) => [id, nights.at(-1) as number]));
  return [...history.missingMetrics].flatMap(([id, { metric, nights }]) => {
    const lastIndex = lastRunIndexes.get(id) ?? -1;
    const firstMissingIndex = nights.find((index) => index > lastIndex);
    if (firstMissingIndex === undefined) return [];
    const { time, commit, reference } = history.nights[firstMissingIndex] as NightlyRunInfo;
    if (time <= getAcceptanceTime(history, id)) return [];
    return {
      kind: "missing" as const,
      from: history.nights[lastIndex]?.commit ?? reference?.commit ?? commit,
      to: commit,
      series: { ...metric, id },
      change: { estimate: null, low: null, high: null },
    };
  });
}
