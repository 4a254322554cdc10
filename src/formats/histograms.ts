import { decodeFromCompressedBase64 } from "hdr-histogram-js";
import type { JsHistogram } from "hdr-histogram-js/dist/JsHistogram.js";
import { computeHistogramQuantile, countObservations, type Histogram } from "../stats/distribution.ts";
import { computeSum } from "../stats/summary.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { parsePercentileName } from "./percentiles.ts";
import type { Reading } from "./reader.ts";

const SUMMARY_PERCENTILES = [50, 90, 99];

/**
 * Sets the operation `count` of each reading that has none, and gives the percentiles among `readings` their `histogram`, which must be
 * in their unit.
 */
export function attachObservations(
  count: number | undefined,
  readings: readonly Reading[],
  histogram?: Histogram,
): Reading[] {
  const hasHistogram = histogram !== undefined && countObservations(histogram) > 0;
  return readings.map((reading) => ({
    ...reading,
    count: reading.count ?? count,
    ...(hasHistogram && parsePercentileName(reading.name) && { histogram }),
  }));
}

export function createHistogram(values: readonly number[]): Histogram {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts];
}

/** Converts pairs of an upper bound and the number of observations up to it. */
export function convertCumulativeCounts(cumulativeCounts: Histogram): Histogram {
  let previousCount = 0;
  return cumulativeCounts
    .toSorted(([a], [b]) => a - b)
    .map(([value, cumulativeCount]) => {
      const count = Math.max(0, cumulativeCount - previousCount);
      previousCount += count;
      return [value, count];
    });
}

/** Decodes HdrHistogram's compressed V2 encoding. Each bucket's value is its upper bound divided by `divisor`. */
export function decodeHdrHistogram(base64: string, divisor = 1): Histogram {
  let decoded: JsHistogram;
  try {
    decoded = decodeFromCompressedBase64(base64, 64) as JsHistogram;
  } catch (error) {
    throw new UserError(`a histogram is not a base64 HdrHistogram (${getErrorMessage(error)}).`);
  }
  const buckets: [number, number][] = [];
  for (let index = 0; index < decoded.countsArrayLength; index++) {
    const count = decoded.getCountAtIndex(index);
    if (count > 0)
      buckets.push([decoded.highestEquivalentValue(decoded.valueFromIndex(index)) / divisor, count]);
  }
  return buckets;
}

/** `percentiles` is keyed by rank, such as 99. */
export function summarizeHistogram(histogram: Histogram): {
  mean: number;
  percentiles: Record<number, number>;
} {
  return {
    mean: computeSum(histogram.map(([value, count]) => value * count)) / countObservations(histogram),
    percentiles: Object.fromEntries(
      SUMMARY_PERCENTILES.map((rank) => [rank, computeHistogramQuantile(histogram, rank / 100)]),
    ),
  };
}
