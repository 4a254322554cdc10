import { computeLogRatio } from "../../stats/ratio.ts";
import { findRerunAcross } from "./attribution.ts";
import { getNightlyRun, type History, type Series, toLogSlowdown } from "./series.ts";

/** The cumulative slowdown at each point since point 0, as a log ratio. It is continuous across reference changes. */
export function computeLevels(history: History, series: Series): number[] {
  let level = 0;
  return series.values.map((value, point) => {
    if (point === 0) return level;
    level +=
      findPairedStep(history, series, point) ??
      computeSlowdown(series, series.values[point - 1] as number, value);
    return level;
  });
}

/** The slowdown from `point - 1` to `point`, if paired measurements determine it. Host variation cancels in those. */
export function findPairedStep(history: History, series: Series, point: number): number | undefined {
  const drift = series.drift[point] as number;
  let step = drift - (series.drift[point - 1] as number);
  if (hasNewReference(history, series, point)) {
    const rerunChange = findRerunAcross(history, series, point)?.byId.get(series.id)?.change.estimate ?? null;
    const [previous, current] = [
      getNightlyRun(history, series, point - 1),
      getNightlyRun(history, series, point),
    ];
    if (previous.commit === current.commit) step = 0;
    else if (rerunChange === null && previous.commit === current.reference?.commit) step = drift;
    else step = toLogSlowdown(rerunChange, series.better);
  }
  return Number.isFinite(step) ? step : undefined;
}

/** The log ratio of two absolute values, positive if `after` is worse. It includes host variation. */
export function computeSlowdown({ better }: Pick<Series, "better">, before: number, after: number): number {
  return computeLogRatio(before, after) * (better === "lower" ? 1 : -1);
}

export function hasNewReference(history: History, series: Series, point: number): boolean {
  const previous = getNightlyRun(history, series, point - 1).reference?.commit;
  return previous !== undefined && previous !== getNightlyRun(history, series, point).reference?.commit;
}
