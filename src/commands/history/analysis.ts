import { type Alert, findAlerts, isSeriesActive } from "./alerts.ts";
import { findSteps, type Step } from "./attribution.ts";
import {
  type CanarySeries,
  createCanarySeries,
  describeNoisierCanaries,
  findPlatformShifts,
} from "./platform.ts";
import type { History, NightlyRunInfo, Series } from "./series.ts";

export interface Analysis {
  readonly history: History;
  readonly steps: ReadonlyMap<Series, readonly Step[]>;
  readonly canaries: readonly CanarySeries[];
  readonly alerts: readonly Alert[];
  /** The active gating series whose last point has no reference value, so that drift is not tested. */
  readonly uncheckedSeries: readonly Series[];
  /** The last run, if it failed or is otherwise excluded from analysis. */
  readonly failure: NightlyRunInfo | undefined;
  /** Messages about the hosts and the last run. They never open an alert. */
  readonly warnings: readonly string[];
}

/** A pure function of `history`, so every reader of a store computes the same alerts. */
export function analyzeHistory(history: History): Analysis {
  const canaries = createCanarySeries(history.nights);
  const moves = findPlatformShifts(history.nights, canaries);
  const lastRun = history.nights.at(-1);
  const failure = history.excluded.findLast(({ time }) => time > (lastRun?.time ?? ""));
  return {
    history,
    canaries,
    steps: new Map(history.series.map((series) => [series, findSteps(history, series, moves)])),
    alerts: findAlerts(history),
    uncheckedSeries: history.series.filter(
      (series) => series.gates && isSeriesActive(history, series) && Number.isNaN(series.drift.at(-1)),
    ),
    failure,
    warnings: [
      ...(failure
        ? [`The run of ${failure.time.slice(0, 10)} is excluded from analysis. ${failure.excluded}`]
        : []),
      ...(lastRun?.disturbed
        ? [`The host of the last nightly run was disturbed: ${lastRun.disturbed}.`]
        : []),
      ...describeNoisierCanaries(history.nights, canaries),
    ],
  };
}
