import { UserError } from "../util/errors.ts";
import { quoteExcerpt } from "./numbers.ts";
import { formatParameters } from "./parameters.ts";
import type { Reading } from "./reader.ts";
import { getUnitFactor } from "./units.ts";

/** The readings of one benchmark. The first reading identifies it. */
export type BenchmarkReadings = readonly Reading[];

/** A harness's estimates for one benchmark do not differ by more than this factor between runs. */
const MAX_REPEAT_RATIO = 10;

/**
 * Separates the benchmarks of one process that share a name and parameters, by adding the parameter `occurrence`.
 * Pooling them would let the slower benchmark hide a regression in the faster one.
 */
export function separateDuplicates(benchmarks: readonly BenchmarkReadings[]): Reading[] {
  return numberOccurrences(benchmarks, 1).flat();
}

/**
 * As `separateDuplicates`, for output that may hold several runs and does not mark where each starts.
 * The least frequent name gives the run count. Throws where the remaining repeats cannot be of one benchmark.
 */
export function separateDuplicatesAcrossRuns(benchmarks: readonly BenchmarkReadings[]): Reading[] {
  const counts = Array.from(Map.groupBy(benchmarks, getIdentity).values(), (group) => group.length);
  const minCount = counts.reduce((min, count) => Math.min(min, count), Number.POSITIVE_INFINITY);
  const hasWholeRuns = counts.every((count) => count % minCount === 0);
  const numbered = hasWholeRuns ? numberOccurrences(benchmarks, minCount) : benchmarks;
  for (const repeats of Map.groupBy(numbered, getIdentity).values()) checkRepeatRatio(repeats);
  return numbered.flat();
}

function getIdentity([first]: BenchmarkReadings): string {
  return first ? first.name + formatParameters(first.parameters ?? {}) : "";
}

function numberOccurrences(benchmarks: readonly BenchmarkReadings[], runCount: number): BenchmarkReadings[] {
  const groups = Map.groupBy(benchmarks, getIdentity);
  const seenCounts = new Map<string, number>();
  return benchmarks.map((readings) => {
    const identity = getIdentity(readings);
    const countPerRun = (groups.get(identity)?.length ?? 0) / runCount;
    if (countPerRun === 1) return readings;
    const index = seenCounts.get(identity) ?? 0;
    seenCounts.set(identity, index + 1);
    const occurrence = (index % countPerRun) + 1;
    return readings.map((reading) => ({ ...reading, parameters: { ...reading.parameters, occurrence } }));
  });
}

function checkRepeatRatio(repeats: readonly BenchmarkReadings[]): void {
  const first = repeats[0]?.[0];
  for (const [other] of repeats) {
    if (!first || !other) continue;
    const ratio = (other.value * (getUnitFactor(other.unit, first.unit) ?? 1)) / first.value;
    if (!(Math.max(ratio, 1 / ratio) > MAX_REPEAT_RATIO)) continue;
    throw new UserError(
      `${quoteExcerpt(first.name)} is reported as ${first.value} ${first.unit} and as ${other.value} ${other.unit}, ` +
        "so two different benchmarks have the same name. Rename one, or give each its own task or file.",
    );
  }
}
