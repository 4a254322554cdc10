import { computeMedian } from "../../stats/summary.ts";
import { toLogThreshold } from "../../verdict/rules.ts";
import type { Analysis } from "./analysis.ts";
import { findRerunAcross, type Step } from "./attribution.ts";
import { computeLevels, hasNewReference } from "./levels.ts";
import { getNightlyRun, type History, type NightlyRunInfo, type Series } from "./series.ts";

/** A rerun request: the two runs whose commits to compare, and the series to decide. */
export interface RerunCandidate {
  readonly from: NightlyRunInfo;
  readonly to: NightlyRunInfo;
  readonly series: readonly Series[];
}

type Suspect = Pick<Step, "index" | "earliest" | "latest" | "slowdown">;

const RECENT_RUN_COUNT = 30;
const BASELINE_POINT_COUNT = 5;

/** The highest-priority change that no rerun covers: slowdowns before improvements, and code changes before platform changes. */
export function findNextRerun({ history, steps }: Analysis): RerunCandidate | undefined {
  const suspects = history.series
    .filter((series) => series.gates && series.nights.at(-1) === history.nights.length - 1)
    .flatMap((series) => {
      const largeSteps = (steps.get(series) ?? []).filter(
        ({ slowdown }) => !(Math.abs(slowdown) < toLogThreshold(series.threshold) / 2),
      );
      return [...findLatestJump(history, series), ...largeSteps]
        .filter(({ index }) => history.nights.length - (series.nights[index] as number) <= RECENT_RUN_COUNT)
        .filter(({ index }) => !findRerunAcross(history, series, index))
        .map((suspect) => ({
          series,
          time: getNightlyRun(history, series, suspect.index).time,
          from: getNightlyRun(history, series, suspect.earliest - 1),
          to: getNightlyRun(history, series, suspect.latest),
          priority: "cause" in suspect && suspect.cause === "platform" ? 0 : suspect.slowdown || 0,
        }));
    })
    // An imported commit may predate the tasks, and comparing a commit with itself gives no information.
    .filter(({ from, to }) => from.reference && from.commit !== to.commit)
    .sort((a, b) => b.priority - a.priority);
  if (!suspects[0]) return undefined;
  const { from, to } = suspects[0];
  const coveredSuspects = suspects.filter(({ time }) => from.time < time && time <= to.time);
  return { from, to, series: [...new Set(coveredSuspects.map(({ series }) => series))] };
}

/** Change point detection needs several points, so a jump or a new reference at the last point is rerun immediately. */
function findLatestJump(history: History, series: Series): Suspect[] {
  const index = series.values.length - 1;
  if (index < 1) return [];
  const levels = computeLevels(history, series);
  const latestLevel = levels.pop() as number;
  const slowdown =
    latestLevel - Math.max(computeMedian(levels.slice(-BASELINE_POINT_COUNT)), levels.at(-1) as number);
  const margin = (series.drift[index] as number) - (series.driftLow[index] as number) || 0;
  const isJump = slowdown >= Math.max(toLogThreshold(series.threshold), margin);
  return isJump || hasNewReference(history, series, index)
    ? [{ index, earliest: index, latest: index, slowdown }]
    : [];
}
