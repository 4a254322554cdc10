import type { Change } from "../../result/metric.ts";
import type { ProfileSummary } from "../../result/profile-selection.ts";
import { computeMedian } from "../../stats/summary.ts";
import { isPassed, toChange, toLogThreshold } from "../../verdict/rules.ts";
import { findRerunAcross } from "./attribution.ts";
import type { RegressionSpan } from "./regressions.ts";
import { getNightlyRun, type History, type Series } from "./series.ts";

/** A metric too noisy to decide from one nightly run is decided from this many. */
const POOLED_POINT_COUNT = 10;

/** The state of the drift test since one reference commit. */
interface DriftState {
  /** The reference commit that the drift is relative to. */
  readonly origin: string;
  readonly firstPoint: number;
  /** The accepted slowdown relative to `origin`, as a log ratio. */
  readonly acceptedSlowdown: number;
  readonly recentEstimates: number[];
  /** The slowdown of the current reference relative to `origin`, as a log ratio. */
  offset: number;
  /** Consecutive points whose slowdown is significant and estimated at the threshold or more. */
  significantCount: number;
  isAlerting: boolean;
}

/**
 * The open drift of `series`, excluding the level at `acceptedPoint` and the regressions in `spans`.
 * A new reference resets the test only if no slowdown is pending, so a release tag cannot close an alert.
 */
export function findDrift(
  history: History,
  series: Series,
  levels: readonly number[],
  acceptedPoint: number,
  spans: readonly RegressionSpan[],
): { from: string; to: string; change: Change; profile?: ProfileSummary } | undefined {
  const logThreshold = toLogThreshold(series.threshold);
  const getReference = (point: number): string | undefined =>
    getNightlyRun(history, series, point).reference?.commit;
  let state: DriftState | undefined;
  let lastPoint = acceptedPoint;
  for (let point = acceptedPoint + 1; point < series.values.length; point++) {
    const [reference, drift] = [getReference(point), series.drift[point] as number];
    if (reference === undefined || Number.isNaN(drift)) continue;
    const isNewReference = lastPoint < 0 || reference !== getReference(lastPoint);
    if (state && isNewReference && (state.isAlerting || state.significantCount > 0)) {
      const step = (levels[point] as number) - (levels[lastPoint] as number);
      state.offset += (series.drift[lastPoint] as number) + step - drift;
    } else if (!state || isNewReference) {
      state = {
        origin: reference,
        firstPoint: point,
        acceptedSlowdown: isNewReference ? 0 : Math.max(0, series.drift[acceptedPoint] || 0),
        recentEstimates: [],
        offset: 0,
        significantCount: 0,
        isAlerting: false,
      };
    }
    lastPoint = point;
    let shift = state.offset - state.acceptedSlowdown;
    for (const { start, end, slowdown } of spans) {
      if (state.firstPoint <= start && start <= point && point < end) shift -= slowdown;
    }
    if (Number.isNaN(shift)) continue;
    const estimate = drift + shift;
    const low = (series.driftLow[point] as number) + shift;
    const high = (series.driftHigh[point] as number) + shift;
    const { recentEstimates } = state;
    if (recentEstimates.push(estimate) > POOLED_POINT_COUNT) recentEstimates.shift();
    state.significantCount = estimate >= logThreshold && low > 0 ? state.significantCount + 1 : 0;
    if (high < logThreshold) state.isAlerting = false;
    else if (state.significantCount >= 2) state.isAlerting = true;
    else if (low >= logThreshold && !hasPassingRerun(history, series, point)) state.isAlerting = true;
    else if (recentEstimates.length === POOLED_POINT_COUNT) {
      state.isAlerting = state.isAlerting
        ? computeMedian(recentEstimates) >= logThreshold / 2
        : Math.min(...recentEstimates) >= logThreshold / 2 && computeMedian(recentEstimates) >= logThreshold;
    }
  }
  if (!state?.isAlerting) return undefined;
  const { origin, offset } = state;
  const [estimate = 0, low = 0, high = 0] = [series.drift, series.driftLow, series.driftHigh].map(
    (column) => (column[lastPoint] as number) + offset,
  );
  const to = getNightlyRun(history, series, series.values.length - 1).commit;
  // A profile against a later reference does not cover the whole drift.
  const profile = getReference(series.values.length - 1) === origin ? series.profile : undefined;
  return { from: origin, to, change: toChange({ estimate, low, high }, series.better), profile };
}

function hasPassingRerun(history: History, series: Series, point: number): boolean {
  const metric = findRerunAcross(history, series, point)?.byId.get(series.id);
  return metric !== undefined && isPassed(metric);
}
