import type { Metric } from "../result/metric.ts";
import { computeLogRatio } from "../stats/ratio.ts";

/** The smallest slowdown or speed-up that counts as large, as a fraction. A wider threshold replaces it. */
const MIN_LARGE_CHANGE = 0.25;
/** If the interval does not decide it, every patch sample must differ from every base sample by this fraction. */
const MIN_SAMPLE_SEPARATION = 1;
const MIN_SAMPLE_COUNT = 3;

/**
 * The direction of a large, significant change in a non-gating metric. Measuring stops once the gating metrics are
 * decided, often before a non-gating metric has enough rounds for a verdict, so its interval is tested too.
 */
export function classifyLargeChange(metric: Metric): "worse" | "better" | undefined {
  const { gates, verdict, change, threshold, better } = metric;
  if (gates) return undefined;
  const [increase, decrease] =
    better === "lower" ? (["worse", "better"] as const) : (["better", "worse"] as const);
  const minRatio = 1 + Math.max(MIN_LARGE_CHANGE, threshold);
  // These verdicts already establish significance, so only the estimate must be large.
  const isDecided = verdict === "regression" || verdict === "improvement";
  const [low, high] = isDecided ? [change.estimate, change.estimate] : [change.low, change.high];
  if (low !== null && 1 + low >= minRatio) return increase;
  if (high !== null && 1 + high <= 1 / minRatio) return decrease;
  const { base, patch } = metric.samples;
  const separation = Math.log(Math.max(minRatio, 1 + MIN_SAMPLE_SEPARATION));
  if (isSeparated(base, patch, separation)) return increase;
  return isSeparated(patch, base, separation) ? decrease : undefined;
}

function isSeparated(lower: readonly number[], upper: readonly number[], minLogRatio: number): boolean {
  if (Math.min(lower.length, upper.length) < MIN_SAMPLE_COUNT) return false;
  const lowerMax = lower.reduce((max, value) => Math.max(max, value));
  return upper.every((value) => computeLogRatio(lowerMax, value) >= minLogRatio);
}
