import type { Health } from "../../result/health.ts";
import type { Round } from "../../result/log.ts";
import { SIDES } from "../../result/verdicts.ts";
import { computeSortedQuantile, sortAscending } from "../../stats/summary.ts";
import { formatCount, formatValue, truncateMiddle } from "../../util/format.ts";
import {
  type Canary,
  collectCanaries,
  computeCanaryQuantile,
  createOutlierTest,
  estimateCanaryShift,
  getCanaryKey,
  isLoad,
} from "./canaries.ts";

/** A canary with fewer outliers than this has a long tail, which is not a disturbance. */
const MIN_OUTLIERS = { fraction: 0.1, count: 2 };
const MIN_REPORTED_SHIFT = 0.2;
const MIN_SHIFT_READINGS = 5;

export function computeHealth(log: readonly Round[]): Health {
  const measured = log.filter(({ kind }) => kind === "measure");
  const kept = measured.filter(({ setAside }) => setAside === undefined);
  const discarded = measured.filter(({ setAside }) => setAside !== undefined);
  const discardedCanaries = collectCanaries(discarded);
  const canaries = [...collectCanaries(log).values()];
  const disturbances = canaries
    .sort((a, b) => Number(isLoad(b.reading)) - Number(isLoad(a.reading)))
    .flatMap((canary) => {
      const discardedValues = discardedCanaries.get(getCanaryKey(canary.reading))?.values ?? [];
      return describeDisturbance(canary, canaries.length, discardedValues) ?? [];
    });
  return {
    roundsSetAside: discarded.length,
    disturbances: [...describeLeakedProcesses(log), ...disturbances],
    canaries: [...collectCanaries(kept).values()].map(({ reading: { host, name, unit }, values }) => {
      const sorted = sortAscending(values);
      const median = computeSortedQuantile(sorted, 0.5);
      const spread = computeSortedQuantile(sorted, 1) - computeSortedQuantile(sorted, 0);
      return { host, name, unit, median, range: median === 0 ? null : spread / Math.abs(median) };
    }),
  };
}

/** `discardedValues` are the canary's readings in the rounds that were discarded. */
function describeDisturbance(
  canary: Canary,
  canaryCount: number,
  discardedValues: readonly number[],
): string | undefined {
  const { reading, values, after } = canary;
  const name = getCanaryKey(reading);
  const formatReading = (value: number): string => formatValue(Number(value.toPrecision(3)), reading.unit);
  const readingCount = Math.min(after.base.length, after.patch.length);
  if (readingCount >= MIN_SHIFT_READINGS && estimateCanaryShift(canary, canaryCount) >= MIN_REPORTED_SHIFT) {
    const [base, patch] = SIDES.map((side) =>
      formatReading(computeCanaryQuantile(reading, after[side], 0.5)),
    );
    return `${name} was ${patch} with the patch and ${base} with the base`;
  }
  const typical = isLoad(reading) ? 0 : computeCanaryQuantile(reading, values, 0.25);
  const isOutlier = createOutlierTest(reading, values, typical);
  const outlierCount = values.filter(isOutlier).length;
  const isFrequent =
    outlierCount >= Math.max(isLoad(reading) ? 1 : MIN_OUTLIERS.count, MIN_OUTLIERS.fraction * values.length);
  if (!isFrequent && !discardedValues.some(isOutlier)) return undefined;
  const worst = `${name} ${reading.better === "lower" ? "rose" : "fell"} to ${formatReading(computeCanaryQuantile(reading, values, 1))}`;
  return isFrequent
    ? `${worst}, with outliers in ${outlierCount} of ${formatCount(values.length, "reading")}`
    : worst;
}

function describeLeakedProcesses(log: readonly Round[]): string[] {
  const trials = log.flatMap(({ task, trials }) => trials.map((trial) => ({ task, ...trial })));
  return SIDES.flatMap((side) => {
    const leaking = trials.filter((trial) => trial.side === side && trial.leftovers?.length);
    const [first] = leaking;
    if (!first) return [];
    return `the ${side} left a process running after ${formatCount(leaking.length, "trial")}: ${first.leftovers?.[0]}, in ${truncateMiddle(first.task, 60)}`;
  });
}
