import type { Sample } from "../result/log.ts";
import { computeHistogramQuantile, estimateMixtureQuantile } from "../stats/distribution.ts";
import { computeMean, computeMedian, computeSum } from "../stats/summary.ts";
import { parsePercentileName } from "./percentiles.ts";
import type { Observations } from "./reader.ts";
import { getTimeExponent } from "./units.ts";

export type LoadSample = Sample & Observations;

/** One run of a load on one node. */
export interface LoadResult {
  /** Wall time of its process. */
  readonly seconds: number;
  readonly samples: readonly LoadSample[];
}

export interface CombinedLoads {
  readonly samples: Sample[];
  /** The percentile metrics that were estimated, since a load gave no histogram. */
  readonly estimatedNames: string[];
}

/** One metric in one load. */
interface Part {
  readonly sample: LoadSample;
  readonly load: LoadResult;
  readonly nodeIndex: number;
}

/** A load does fixed work if at least this fraction of its wall time varies inversely with its rate. */
const MIN_FIXED_WORK_FRACTION = 0.05;

/**
 * Combines the loads of one trial into one sample per metric. `bursts[i][j]` is burst `i` on node `j`: bursts ran
 * sequentially, and a burst's nodes concurrently. Each metric must have one unit. No load is trimmed as an outlier.
 *
 * - A rate is total work over total time on each node, summed over the nodes.
 * - A percentile is that of all loads' requests together.
 * - A success rate is that of the worst node.
 * - Any other metric is a mean, weighted by `count` where every load has one.
 */
export function combineLoads(bursts: readonly (readonly LoadResult[])[]): CombinedLoads {
  const allParts = bursts.flatMap((loads) =>
    loads.flatMap((load, nodeIndex) => load.samples.map((sample): Part => ({ sample, load, nodeIndex }))),
  );
  const estimatedNames: string[] = [];
  const samples = Array.from(
    Map.groupBy(allParts, ({ sample }) => sample.name),
    ([name, parts]): Sample => {
      const { count, histogram, ...first } = (parts[0] as Part).sample;
      if (parts.length === 1) return first;
      const byNode = [...Map.groupBy(parts, ({ nodeIndex }) => nodeIndex).values()];
      const repeats = parts.map(({ sample }) => sample.value);
      if (first.role === "success") {
        return { ...first, repeats, value: Math.min(...byNode.map(computeWeightedMean)) };
      }
      const timeExponent = getTimeExponent(first.unit);
      if (timeExponent < 0) return { ...first, repeats, value: computeSum(byNode.map(computeOverallRate)) };
      const fraction = timeExponent > 0 ? parsePercentileName(name)?.fraction : undefined;
      if (fraction === undefined) return { ...first, repeats, value: computeWeightedMean(parts) };
      if (parts.every(({ sample }) => sample.histogram)) {
        const merged = parts.flatMap(({ sample }) => sample.histogram ?? []);
        return { ...first, repeats, value: computeHistogramQuantile(merged, fraction) };
      }
      estimatedNames.push(name);
      return { ...first, repeats, value: estimatePercentile(parts, fraction) };
    },
  );
  return { samples, estimatedNames };
}

/** Each part's `count`, or equal weights if one has none. */
function getWeights(parts: readonly Part[]): number[] {
  const counts = parts.map(({ sample }) => sample.count ?? 0);
  return counts.every((count) => count > 0) ? counts : counts.fill(1);
}

function computeWeightedMean(parts: readonly Part[]): number {
  return weighValues(parts, getWeights(parts));
}

function weighValues(parts: readonly Part[], weights: readonly number[]): number {
  const total = computeSum(weights);
  return computeSum(parts.map(({ sample }, index) => sample.value * ((weights[index] as number) / total)));
}

/** Total work over total time, which is the mean of the rates weighted by their durations. */
function computeOverallRate(parts: readonly Part[]): number {
  if (parts.length === 1) return (parts[0] as Part).sample.value;
  const hasWork =
    parts.every(({ sample }) => sample.value > 0) &&
    (parts.every(({ sample }) => sample.count) || isFixedWork(parts));
  const counts = getWeights(parts);
  return weighValues(
    parts,
    parts.map(({ sample, load }, index) =>
      hasWork ? (counts[index] as number) / sample.value : load.seconds,
    ),
  );
}

/**
 * Distinguishes a fixed request count from a fixed duration by regressing wall time on the inverse rate. With a
 * fixed count, wall times are the wrong weights: they include the process's start-up, which would dilute a stall.
 */
function isFixedWork(parts: readonly Part[]): boolean {
  const inverseRates = parts.map(({ sample }) => 1 / sample.value);
  const wallTimes = parts.map(({ load }) => load.seconds);
  const meanInverseRate = computeMean(inverseRates);
  const deviations = inverseRates.map((value) => value - meanInverseRate);
  const work =
    computeSum(deviations.map((deviation, index) => deviation * (wallTimes[index] as number))) /
    computeSum(deviations.map((deviation) => deviation ** 2));
  return work * computeMedian(inverseRates) >= MIN_FIXED_WORK_FRACTION * computeMedian(wallTimes);
}

/** Uses all percentiles that each load reports for the same latency. */
function estimatePercentile(parts: readonly Part[], fraction: number): number {
  const weights = getWeights(parts);
  const summaries = parts.map(({ sample, load }, index) => {
    const family = parsePercentileName(sample.name)?.family;
    const others = load.samples.flatMap(({ name, unit, value }) => {
      const percentile = parsePercentileName(name);
      const isRelated = percentile && percentile.family === family && unit === sample.unit;
      return isRelated && percentile.fraction !== fraction ? [{ fraction: percentile.fraction, value }] : [];
    });
    return { weight: weights[index] as number, quantiles: [{ fraction, value: sample.value }, ...others] };
  });
  return estimateMixtureQuantile(summaries, fraction);
}
