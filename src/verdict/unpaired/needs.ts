import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import type { Metric } from "../../result/metric.ts";
import { UNBOUNDED } from "../../stats/ratio.ts";
import { mayWidenThreshold } from "../rules.ts";
import { computeSeparationProbability } from "./rank-sum.ts";
import { BOUND_ALPHA, type Shift } from "./shift.ts";
import { computeAlphaPerMetric, MIN_SAMPLES } from "./significance.ts";

/** The type II error rate: the advised sample count decides a metric with 80% power. */
const BETA = 0.2;
/** No sample count above this is advised. */
const MAX_ADVISED_SAMPLES = 100_000;

/** Returns why a metric is undecided, and the sample count or threshold that would decide it. `logThreshold` is the threshold as a log ratio. */
export function estimateUnpairedNeeds(
  shift: Shift,
  logThreshold: number,
  metricCount: number,
): Pick<Metric, "reason" | "needs"> {
  const { estimate, low, high, costs } = shift;
  const [base, patch] = [costs.base.length, costs.patch.length];
  if (Math.min(base, patch) < MIN_SAMPLES && (high === Number.POSITIVE_INFINITY || low > 0)) {
    return {
      reason: `Too few samples: the base has ${base} and the patch ${patch}, and at least ${MIN_SAMPLES} a side are needed.`,
      needs: { rounds: MIN_SAMPLES },
    };
  }
  const correctedAlpha = computeAlphaPerMetric(metricCount);
  // The standard error with one sample per side. It falls with the square root of the sample count.
  const standardError =
    ((high - low) / (2 * computeCriticalZ(BOUND_ALPHA))) * Math.sqrt(2 / (1 / base + 1 / patch));
  const computeSampleCount = (distance: number, alpha: number): number =>
    Math.ceil((((computeCriticalZ(alpha) + computeCriticalZ(BETA)) * standardError) / distance) ** 2);
  const samplesToPass =
    estimate < logThreshold
      ? computeSampleCount(logThreshold - estimate, BOUND_ALPHA)
      : Number.POSITIVE_INFINITY;
  const samplesToFail =
    estimate >= logThreshold / 2
      ? Math.max(computeSampleCount(estimate, correctedAlpha), computeMinSampleCount(correctedAlpha))
      : Number.POSITIVE_INFINITY;
  const rounds = Math.max(Math.min(samplesToPass, samplesToFail), Math.min(base, patch) + 1);
  if (low > 0 && estimate >= logThreshold / 2) {
    const among = metricCount > 1 ? `among ${metricCount} metrics, ` : "";
    return {
      reason: `The estimate is slower, but ${among}it is not statistically significant.`,
      needs: { rounds },
    };
  }
  return {
    needs: {
      ...(rounds <= MAX_ADVISED_SAMPLES && { rounds }),
      // Just above the bound, since a slowdown of exactly the threshold does not pass.
      ...(high < UNBOUNDED / 2 &&
        mayWidenThreshold(shift, logThreshold, Math.min(base, patch)) && {
          threshold: Math.expm1(high) + 1e-6,
        }),
    },
  };
}

function computeCriticalZ(alpha: number): number {
  return -normalQuantile(alpha, 0, 1);
}

function computeMinSampleCount(alpha: number): number {
  let count = MIN_SAMPLES;
  while (computeSeparationProbability(count, count) > alpha) count++;
  return count;
}
