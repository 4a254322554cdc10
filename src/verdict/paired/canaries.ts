import normalCdf from "@stdlib/stats-base-dists-normal-cdf";
import type { CanaryReading, Round } from "../../result/log.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeLogRatio } from "../../stats/ratio.ts";
import { convertTToZ } from "../../stats/student.ts";
import {
  computeMedian,
  computeRobustDeviation,
  computeSortedQuantile,
  sortAscending,
} from "../../stats/summary.ts";
import { computeTrimmedMean, type TrimmedMean } from "../../stats/trimmed-mean.ts";

/**
 * These canaries are percentages of all CPUs, often exactly zero, so their limits are in percentage points.
 */
const LOAD_LIMITS = new Map([
  ["steal time", 10],
  ["other load", 20],
]);
/**
 * A reading of any other canary is an outlier when it is twice as slow as typical and six deviations away.
 */
const OUTLIER_LIMITS = { logRatio: Math.LN2, deviations: 6 };
export const MIN_READINGS = 3;
/** The family-wise alpha for a difference between the sides in any of a task's canaries. */
const SHIFT_ALPHA = 0.05;

/** One canary on one host, and its readings after each side's trials. */
export interface Canary {
  readonly reading: CanaryReading;
  readonly values: number[];
  readonly after: Record<Side, number[]>;
}

export function getCanaryKey({ host, name }: Pick<CanaryReading, "host" | "name">): string {
  return `${name} on ${host}`;
}

export function isLoad({ name, unit }: CanaryReading): boolean {
  return unit === "%" && LOAD_LIMITS.has(name);
}

/** A round's readings, each with the side that it followed. In lockstep both trials hold the same ones, which follow neither. */
export function getRoundReadings({ mode, trials }: Round): { side?: Side; reading: CanaryReading }[] {
  if (mode !== "serial") return (trials[0]?.canaries ?? []).map((reading) => ({ reading }));
  return trials.flatMap(({ side, canaries }) => canaries.map((reading) => ({ side, reading })));
}

export function collectCanaries(
  rounds: readonly Round[],
  canaries = new Map<string, Canary>(),
): Map<string, Canary> {
  for (const { side, reading } of rounds.flatMap(getRoundReadings)) {
    const canary = canaries.get(getCanaryKey(reading)) ?? {
      reading,
      values: [],
      after: { base: [], patch: [] },
    };
    canaries.set(getCanaryKey(reading), canary);
    canary.values.push(reading.value);
    if (side) canary.after[side].push(reading.value);
  }
  return canaries;
}

/** How much worse `value` is than `typical`: as a log ratio, or for a load as a fraction of all CPUs. */
export function computeDegradation(canary: CanaryReading, typical: number, value: number): number {
  if (isLoad(canary)) return (value - typical) / 100;
  return canary.better === "lower" ? computeLogRatio(typical, value) : computeLogRatio(value, typical);
}

/** The quantile of `values` at `fraction`, counted from the best reading. */
export function computeCanaryQuantile(
  { better }: CanaryReading,
  values: readonly number[],
  fraction: number,
): number {
  return computeSortedQuantile(sortAscending(values), better === "lower" ? fraction : 1 - fraction);
}

/** Creates a predicate for readings far worse than `typical`. */
export function createOutlierTest(
  canary: CanaryReading,
  values: readonly number[],
  typical: number,
): (value: number) => boolean {
  const computeDeviation = (): number =>
    computeRobustDeviation(
      values.map((value) => computeDegradation(canary, typical, value)),
      0,
    );
  const limit = isLoad(canary)
    ? (LOAD_LIMITS.get(canary.name) as number) / 100
    : Math.max(OUTLIER_LIMITS.logRatio, OUTLIER_LIMITS.deviations * computeDeviation());
  return (value) => computeDegradation(canary, typical, value) > limit;
}

/**
 * How much worse a canary is after the patch's trials than after the base's; 0 unless the shift is
 * significant.
 */
export function estimateCanaryShift({ reading, values, after }: Canary, canaryCount: number): number {
  if (Math.min(after.base.length, after.patch.length) < MIN_READINGS) return 0;
  const typical = computeMedian(values);
  const computeLevelAfter = (side: Side): TrimmedMean =>
    computeTrimmedMean(
      after[side].map((value) => computeDegradation(reading, typical, value)),
      0,
    );
  const [base, patch] = [computeLevelAfter("base"), computeLevelAfter("patch")];
  const shift = patch.value - base.value;
  const z = convertTToZ(
    shift / Math.hypot(base.standardError, patch.standardError),
    base.degreesOfFreedom + patch.degreesOfFreedom,
  );
  return normalCdf(-z, 0, 1) <= SHIFT_ALPHA / canaryCount ? shift : 0;
}
