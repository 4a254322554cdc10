import {
  computeInterval,
  estimateGeometricMean,
  estimateRatio,
  estimateVariation,
  type LogEstimate,
} from "../../stats/estimates.ts";
import { computeMedian } from "../../stats/summary.ts";
import { getClusterSamples } from "./noise.ts";
import type { Noise, RankedVariant, Ranking } from "./study.ts";

/**
 * The family-wise error rate for one metric: the probability that equally noisy variants get different ranks.
 */
const RANKING_ALPHA = 0.05;

export type Prices = ReadonlyMap<string | undefined, number>;

/** Returns one ranking for each gating metric that was measured under several variants. */
export function rankVariants(series: readonly Noise[], baseline: string, prices: Prices): Ranking[] {
  const gating = series.filter(({ kind }) => kind === "gating");
  return [...Map.groupBy(gating, ({ name }) => name)]
    .filter(([, variants]) => variants.length > 1)
    .map(([name, variants]) => ({ name, baseline, variants: rankSeries(variants, baseline, prices) }));
}

function rankSeries(series: readonly Noise[], baseline: string, prices: Prices): RankedVariant[] {
  const base = series.find(({ variant }) => variant === baseline);
  const variations = series.map((noise) => estimateVariation(getClusterSamples(noise)));
  const alpha = RANKING_ALPHA / ((series.length * (series.length - 1)) / 2);
  const ranked = series.map((noise, index) => {
    const variation = variations[index] as LogEstimate;
    const speed = base && estimateSpeed(noise, base);
    const [price, basePrice] = [prices.get(noise.variant), prices.get(baseline)];
    return {
      variant: String(noise.variant),
      rank: 1 + variations.filter((other) => isSignificantlyLower(other, variation, alpha)).length,
      cv: computeInterval(variation),
      speed,
      price,
      speedForPrice: speed && price && basePrice && (speed.estimate * basePrice) / price,
    };
  });
  return ranked.sort((a, b) => a.rank - b.rank || a.cv.estimate - b.cv.estimate);
}

function isSignificantlyLower(variation: LogEstimate, other: LogEstimate, alpha: number): boolean {
  return computeInterval(estimateRatio(variation, other), alpha).high < 1;
}

function estimateSpeed(noise: Noise, base: Noise): RankedVariant["speed"] {
  if (!noise.better || noise.min <= 0 || base.min <= 0) return undefined;
  if (noise === base) return { estimate: 1, low: 1, high: 1 };
  return computeInterval(
    noise.better === "higher" ? estimateLevelRatio(noise, base) : estimateLevelRatio(base, noise),
  );
}

/**
 * Variants that were measured on the same clusters are compared pairwise, which cancels the cluster effect.
 */
function estimateLevelRatio(numerator: Noise, denominator: Noise): LogEstimate {
  const medians = new Map(denominator.clusters.map(({ name, values }) => [name, computeMedian(values)]));
  const isPaired =
    medians.size > 1 &&
    medians.size === numerator.clusters.length &&
    numerator.clusters.every(({ name }) => medians.has(name));
  return isPaired
    ? estimateGeometricMean(
        numerator.clusters.map(({ name, values }) => [computeMedian(values) / Number(medians.get(name))]),
      )
    : estimateRatio(
        estimateGeometricMean(getClusterSamples(numerator)),
        estimateGeometricMean(getClusterSamples(denominator)),
      );
}
