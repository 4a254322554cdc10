import type { Change } from "../../result/metric.ts";
import type { ProfileSummary } from "../../result/profile-selection.ts";
import { computeMedian } from "../../stats/summary.ts";
import { toLogThreshold } from "../../verdict/rules.ts";
import { findRerunAcross } from "./attribution.ts";
import { computeSlowdown, findPairedStep } from "./levels.ts";
import { getNightlyRun, type History, type Series, toLogSlowdown } from "./series.ts";

/** A slowdown between two commits. It lasts from point `start` until it recovers at point `end` (exclusive). */
export interface RegressionSpan {
  readonly kind: "regression" | "unconfirmed";
  readonly from: string;
  readonly to: string;
  readonly change: Change;
  readonly profile?: ProfileSummary;
  /** A log ratio, or NaN if the earlier value is zero. */
  readonly slowdown: number;
  readonly start: number;
  readonly end: number;
}

/** An unconfirmed slowdown must exceed the worst of this many preceding values. */
const BASELINE_POINT_COUNT = 5;
const RECOVERY_POINT_COUNT = 10;

/** The slowdowns after `acceptedPoint`. `levels` is the result of `computeLevels`. */
export function findRegressionSpans(
  history: History,
  series: Series,
  levels: readonly number[],
  acceptedPoint: number,
): RegressionSpan[] {
  const spans: RegressionSpan[] = [];
  const addSpan = (
    before: number,
    after: number,
    fields: Pick<RegressionSpan, "kind" | "from" | "to" | "change" | "profile">,
  ): void => {
    // A change point's index can shift as points are added, so two reruns can cover one slowdown.
    if (after <= acceptedPoint || spans.some(({ start }) => before < start && start <= after)) return;
    const slowdown = toLogSlowdown(fields.change.estimate, series.better);
    // Recovery requires that at most half of the slowdown remains, and that the remainder is under the threshold.
    const tolerance = Math.min(slowdown / 2 || Number.POSITIVE_INFINITY, toLogThreshold(series.threshold));
    const end = findRecoveryPoint(levels, after + 1, (levels[before] as number) + tolerance);
    spans.push({ ...fields, slowdown, start: before + 1, end });
  };
  const findPoint = (time: string): number =>
    series.nights.findIndex((runIndex) => (history.nights[runIndex]?.time ?? "") >= time);
  for (const { from, to, byId } of history.reruns) {
    const metric = byId.get(series.id);
    if (metric?.verdict !== "regression") continue;
    const { change, profile } = metric;
    const fields = { kind: "regression", from: from.commit, to: to.commit, change, profile } as const;
    addSpan(findPoint(from.time), findPoint(to.time), fields);
  }
  for (let point = Math.max(1, acceptedPoint + 1); point < levels.length; point++) {
    if (!hasValueJump(series, point) || !isIncomparable(history, series, point)) continue;
    const [before, after] = series.values.slice(point - 1, point + 1) as [number, number];
    addSpan(point - 1, point, {
      kind: "unconfirmed",
      from: getNightlyRun(history, series, point - 1).commit,
      to: getNightlyRun(history, series, point).commit,
      change: { estimate: before === 0 ? null : after / before - 1, low: null, high: null },
    });
  }
  return spans;
}

/** Whether the best end of the band at `point` is worse than every recent value by the threshold. */
function hasValueJump(series: Series, point: number): boolean {
  const bestValue = (series.better === "lower" ? series.bandLow : series.bandHigh)[point] as number;
  const logThreshold = toLogThreshold(series.threshold);
  for (let index = point - 1; index >= Math.max(0, point - BASELINE_POINT_COUNT); index--) {
    if (!(computeSlowdown(series, series.values[index] as number, bestValue) >= logThreshold)) return false;
  }
  return true;
}

/** Whether no paired measurement can compare `point - 1` with `point`: their rerun failed, or the metric was renamed. */
function isIncomparable(history: History, series: Series, point: number): boolean {
  if (findPairedStep(history, series, point) !== undefined) return false;
  const rerun = findRerunAcross(history, series, point)?.byId.get(series.id);
  if (rerun) return rerun.change.estimate === null;
  return history.missingMetrics.get(series.id)?.nights.includes(series.nights[point] as number) ?? false;
}

/** The first of two consecutive points under `maxLevel`, from which the median level is also under it. */
function findRecoveryPoint(levels: readonly number[], start: number, maxLevel: number): number {
  for (let point = start; point + 1 < levels.length; point++) {
    const medianLevel = computeMedian(levels.slice(point, point + RECOVERY_POINT_COUNT));
    if (Math.max(...levels.slice(point, point + 2), medianLevel) < maxLevel) return point;
  }
  return levels.length;
}
