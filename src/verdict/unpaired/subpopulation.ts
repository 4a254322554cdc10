import type { Shift } from "./shift.ts";

/** The family-wise probability of downgrading a pass when every quantile is slower by exactly the threshold. */
const SUBPOPULATION_ALPHA = 0.05;

/**
 * Whether some quantile of the patch is significantly slower than the base's by more than `logThreshold`, by a
 * one-sided Kolmogorov-Smirnov test with Smirnov's asymptotic p-value. The median shift misses this when a metric
 * pools different benchmarks and only some of them regress. `metricCount` sets the Bonferroni correction.
 */
export function hasSlowerSubpopulation(
  { costs: { base, patch } }: Shift,
  logThreshold: number,
  metricCount: number,
): boolean {
  let maxDistance = 0;
  let patchRank = 0;
  for (let baseRank = 1; baseRank <= base.length; baseRank++) {
    const bound = (base[baseRank - 1] as number) + logThreshold;
    while (patchRank < patch.length && (patch[patchRank] as number) <= bound) patchRank++;
    maxDistance = Math.max(maxDistance, baseRank / base.length - patchRank / patch.length);
  }
  const effectiveCount = (base.length * patch.length) / (base.length + patch.length);
  return Math.exp(-2 * effectiveCount * maxDistance ** 2) < SUBPOPULATION_ALPHA / metricCount;
}
