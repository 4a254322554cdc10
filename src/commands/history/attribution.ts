import type { Change } from "../../result/metric.ts";
import { type ChangePoint, findChangePoints } from "../../stats/change-points.ts";
import { estimateShiftAt } from "../../stats/change-points-locate.ts";
import { abbreviateCommit, formatChange, formatInterval } from "../../util/format.ts";
import type { Slowdown } from "../../verdict/rules.ts";
import type { PlatformShift } from "./platform.ts";
import {
  getNightlyRun,
  type History,
  type KnownRerun,
  type Series,
  toLogSlowdown,
  toSlowdown,
} from "./series.ts";

export type Cause = "code" | "platform" | "unknown";

/** A change point of a metric and its attributed cause. Indexes are into the series' points. */
export interface Step extends Pick<ChangePoint, "index" | "earliest" | "latest"> {
  readonly change: Change;
  /** A log ratio, positive if the metric got worse. */
  readonly slowdown: number;
  readonly cause: Cause;
  /** Sentences for reports that justify `cause`. */
  readonly evidence: readonly string[];
}

/** Change points at most this many points apart are treated as one. */
const MAX_MERGE_DISTANCE = 2;
const NEIGHBOUR_POINT_COUNT = 10;

export function findSteps(history: History, series: Series, moves: readonly PlatformShift[]): Step[] {
  const ratioChangePoints = findRatioChangePoints(history, series);
  const valueChangePoints = findChangePoints(series.values);
  const createStep = (point: ChangePoint, presumedCause: Cause, ...observations: string[]): Step => {
    const { index, earliest, latest, change } = point;
    const slowdown = toLogSlowdown(change.estimate, series.better);
    const [first, last] = [series.nights[earliest - 1] as number, series.nights[latest] as number];
    const platformEvidence = moves
      .filter((move) => move.latest > first - MAX_MERGE_DISTANCE && move.earliest < last + MAX_MERGE_DISTANCE)
      .map(({ text }) => text);
    const rerunAttribution = attributeByRerun(history, series, point, slowdown);
    const cause =
      rerunAttribution?.cause ??
      (presumedCause === "unknown" && platformEvidence.length > 0 ? "platform" : presumedCause);
    return {
      index,
      earliest,
      latest,
      change,
      slowdown,
      cause,
      evidence: [...(rerunAttribution ? [rerunAttribution.text] : []), ...observations, ...platformEvidence],
    };
  };
  const steps = ratioChangePoints.map((point) =>
    createStep(point, "code", "Its ratio to the reference moved."),
  );
  valueChangePoints.forEach((point, position) => {
    const bounds = [
      valueChangePoints[position - 1]?.index ?? 0,
      valueChangePoints[position + 1]?.index ?? series.values.length,
    ] as const;
    const cause = inferCause(
      computeRatioShift(history, series, point.index, bounds),
      toLogSlowdown(point.change.estimate, series.better),
    );
    const isInRatio = ratioChangePoints.some(
      (other) =>
        other.latest + MAX_MERGE_DISTANCE >= point.earliest &&
        other.earliest - MAX_MERGE_DISTANCE <= point.latest,
    );
    if (cause === "platform") steps.push(createStep(point, cause, "The reference moved with it."));
    else if (isInRatio) return;
    else
      steps.push(
        cause
          ? createStep(point, cause, "The reference did not move with it.")
          : createStep(point, "unknown"),
      );
  });
  return steps.sort((a, b) => a.index - b.index);
}

/** Change points in the ratio to the reference, in which host variation cancels. Each reference is searched separately. */
function findRatioChangePoints(history: History, series: Series): ChangePoint[] {
  const spans: number[][] = [];
  let reference: string | undefined;
  series.drift.forEach((drift, point) => {
    if (Number.isNaN(drift)) return;
    const commit = getNightlyRun(history, series, point).reference?.commit;
    if (commit !== reference || spans.length === 0) spans.push([]);
    reference = commit;
    spans.at(-1)?.push(point);
  });
  const sign = series.better === "lower" ? 1 : -1;
  return spans.flatMap((points) =>
    findChangePoints(points.map((point) => Math.exp(sign * (series.drift[point] as number)))).map(
      (found) => ({
        ...found,
        index: points[found.index] as number,
        earliest: (points[found.earliest - 1] as number) + 1,
        latest: points[found.latest] as number,
      }),
    ),
  );
}

/** The shift in the ratio to the reference at `index`. Undefined unless one reference has points on both sides. */
function computeRatioShift(
  history: History,
  series: Series,
  index: number,
  [start, end]: readonly [number, number],
): Slowdown | undefined {
  const reference = getNightlyRun(history, series, index).reference?.commit;
  const selectRatios = (from: number, to: number): number[] =>
    series.drift
      .slice(from, to)
      .filter(
        (drift, position) =>
          !Number.isNaN(drift) &&
          getNightlyRun(history, series, from + position).reference?.commit === reference,
      );
  const before = selectRatios(Math.max(start, index - NEIGHBOUR_POINT_COUNT), index);
  const after = selectRatios(index, Math.min(end, index + NEIGHBOUR_POINT_COUNT));
  return before.length > 0 && after.length > 0
    ? estimateShiftAt(new Float64Array([...before, ...after]), before.length)
    : undefined;
}

/** Attributes a slowdown of log ratio `size` to the code if at least half of it appears in `betweenCommits`, a paired measurement. */
function inferCause(betweenCommits: Slowdown | undefined, size: number): Cause | undefined {
  if (!betweenCommits) return undefined;
  const { estimate, low, high } = betweenCommits;
  if (estimate / size >= 0.5 && Math.min(low / size, high / size) > 0) return "code";
  return Math.max(low / size, high / size) < 0.5 ? "platform" : undefined;
}

/** The latest rerun of `series` whose `from` precedes `point` and whose `to` does not. */
export function findRerunAcross(history: History, series: Series, point: number): KnownRerun | undefined {
  const { time } = getNightlyRun(history, series, point);
  return history.reruns.findLast(
    ({ from, to, byId }) => from.time < time && time <= to.time && byId.has(series.id),
  );
}

/** Attributes a change point from a repeated commit or a rerun. An inconclusive rerun gives evidence but no cause. */
function attributeByRerun(
  history: History,
  series: Series,
  point: ChangePoint,
  size: number,
): { cause?: Cause; text: string } | undefined {
  if (
    getNightlyRun(history, series, point.earliest - 1).commit ===
    getNightlyRun(history, series, point.latest).commit
  ) {
    return { cause: "platform", text: "The same commit was measured before and after." };
  }
  const rerun = findRerunAcross(history, series, point.index);
  const change = rerun?.byId.get(series.id)?.change;
  if (!rerun || !change) return undefined;
  const commits = `${abbreviateCommit(rerun.from.commit)} and ${abbreviateCommit(rerun.to.commit)}`;
  if (change.estimate === null) return { text: `${commits} could not be compared again.` };
  const text = `Rerun on the same host, ${commits} differ by ${formatChange(change.estimate)} (${formatInterval(change)}).`;
  return { cause: inferCause(toSlowdown(change, series.better), size), text };
}
