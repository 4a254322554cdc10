import { findChangePoints } from "../../stats/change-points.ts";
import { computeLogRatio } from "../../stats/ratio.ts";
import { computeMedian, computeRobustDeviation } from "../../stats/summary.ts";
import { formatChange, formatPercent } from "../../util/format.ts";
import type { NightlyRunInfo } from "./series.ts";

const RECENT_RUN_COUNT = 30;
const MIN_RUN_COUNT = 5;
/** The minimum distance of an outlier from recent values, as a log ratio, regardless of their variance. */
const MIN_OUTLIER_LOG_RATIO = Math.log(1.1);
const MIN_CANARY_CHANGE = 0.03;
const MIN_DISPERSION_RATIO = 2;

export interface CanarySeries {
  readonly name: string;
  readonly unit: string;
  readonly nights: number[];
  readonly values: number[];
  readonly ranges: number[];
}

export function createCanarySeries(nightlyRuns: readonly NightlyRunInfo[]): CanarySeries[] {
  const seriesByName = new Map<string, CanarySeries>();
  nightlyRuns.forEach(({ canaries }, runIndex) => {
    for (const { name, unit, median, range } of canaries) {
      const series = seriesByName.get(name) ?? { name, unit, nights: [], values: [], ranges: [] };
      seriesByName.set(name, series);
      series.nights.push(runIndex);
      series.values.push(median);
      series.ranges.push(range ?? 0);
    }
  });
  return [...seriesByName.values()];
}

/** Describes the canaries of `current` that are far from their recent median and from every recent value. */
export function describeCanaryOutliers(
  earlier: readonly NightlyRunInfo[],
  current: NightlyRunInfo,
): string | undefined {
  const recent = createCanarySeries(earlier.slice(-RECENT_RUN_COUNT));
  const outliers = current.canaries.flatMap(({ name, median: value }) => {
    const values = recent.find((series) => series.name === name)?.values ?? [];
    // The log ratio is undefined for a canary with zero values, such as steal time.
    if (values.length < MIN_RUN_COUNT || value <= 0 || values.some((other) => other <= 0)) return [];
    const distances = values.map((other) => computeLogRatio(other, value));
    const distance = computeMedian(distances);
    const isFar = Math.abs(distance) > Math.max(MIN_OUTLIER_LOG_RATIO, 5 * computeRobustDeviation(distances));
    const isNew = distances.every((other) => Math.abs(other) > MIN_OUTLIER_LOG_RATIO / 2);
    return isFar && isNew ? [`${name} is ${formatChange(Math.expm1(distance))} from its recent median`] : [];
  });
  return outliers.join("; ") || undefined;
}

/** A change in a canary or a host fingerprint, between the run indexes `earliest` and `latest`. */
export interface PlatformShift {
  readonly earliest: number;
  readonly latest: number;
  readonly text: string;
}

export function findPlatformShifts(
  nightlyRuns: readonly NightlyRunInfo[],
  canaries: readonly CanarySeries[],
): PlatformShift[] {
  const moves = canaries.flatMap(({ name, nights: nightlyRuns, values }) =>
    findChangePoints(values).flatMap(({ earliest, latest, change: { estimate } }) => {
      if (estimate === null || Math.abs(estimate) < MIN_CANARY_CHANGE) return [];
      const text = `The canary ${name} moved by ${formatChange(estimate)}.`;
      return [{ earliest: nightlyRuns[earliest] as number, latest: nightlyRuns[latest] as number, text }];
    }),
  );
  nightlyRuns.forEach(({ platform }, runIndex) => {
    // In a heterogeneous host pool the fingerprint alternates, so a value seen in a recent run is not a change.
    const before = nightlyRuns.slice(Math.max(0, runIndex - MIN_RUN_COUNT), runIndex);
    for (const [property, value] of Object.entries(platform)) {
      const previousValue = before.at(-1)?.platform[property];
      if (previousValue === undefined || before.some((other) => other.platform[property] === value)) continue;
      moves.push({
        earliest: runIndex,
        latest: runIndex,
        text: `The ${property} changed from ${previousValue} to ${value}.`,
      });
    }
  });
  return moves;
}

/** Describes the canaries whose dispersion recently at least doubled, within a run or between runs. */
export function describeNoisierCanaries(
  nightlyRuns: readonly NightlyRunInfo[],
  canaries: readonly CanarySeries[],
): string[] {
  return canaries.flatMap((canary) => {
    const steps = canary.values
      .slice(1)
      .map((value, index) => Math.abs(computeLogRatio(canary.values[index] as number, value)));
    const kinds = [
      { dispersions: canary.ranges, scope: "within a run", indexOffset: 0 },
      { dispersions: steps, scope: "between runs", indexOffset: 1 },
    ];
    return kinds.flatMap(({ dispersions, scope, indexOffset }) => {
      const lastChange = findChangePoints(dispersions).at(-1);
      if (!lastChange || dispersions.length - lastChange.index < MIN_RUN_COUNT) return [];
      const runIndex = canary.nights[lastChange.index + indexOffset] as number;
      if (
        lastChange.after < Math.max(MIN_DISPERSION_RATIO * lastChange.before, MIN_CANARY_CHANGE) ||
        nightlyRuns.length - runIndex > RECENT_RUN_COUNT
      )
        return [];
      const [startDate, currentDispersion, previousDispersion] = [
        nightlyRuns[runIndex]?.time.slice(0, 10),
        formatPercent(lastChange.after),
        formatPercent(lastChange.before),
      ];
      return [
        `The platform is noisier since ${startDate}: ${canary.name} varies by ${currentDispersion} ${scope}, up from ${previousDispersion}.`,
      ];
    });
  });
}
