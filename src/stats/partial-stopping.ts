import { findOutliers } from "./outliers.ts";
import type { Pairs } from "./pairs.ts";
import { computeQuantizationBias } from "./quantization.ts";
import { createEvidence, MIN_ROUNDS, MIN_ROUNDS_TO_PASS_EARLY } from "./sequential.ts";

// The stopping rule of a shard that measures a task on one of several clusters, and cannot see the others' rounds.
// It decides no verdict. Whether a shard runs another round depends only on its earlier rounds, so the interleaved
// rounds of all shards are again independent draws (Doob's optional skipping), to which the sequential tests apply.

/**
 * The log-likelihood ratio that all shards collect together. Wald's test needs 3. The rest is a margin for each shard's
 * noise estimate, which rests on few rounds.
 */
const TOTAL_LOG_ODDS = 6;
/**
 * With an estimate over this fraction of the threshold, a shard measures until it has a verdict of its own. The merged
 * rounds of a minor slowdown would otherwise be too few for the tests of carryover and of the mean.
 */
const MAX_ESTIMATE_FRACTION = 0.25;
/** A shard stops on a slowdown that is this many standard errors over the threshold. */
const SLOWDOWN_Z = 2.5;
/** The sign-flip test of n slower rounds has the p-value 2 ** (1 - n). This many reach a run's final alpha. */
const MIN_ROUNDS_FOR_SIGN_FLIP = 10;

export interface PartialStoppingSettings {
  readonly clusterCount: number;
  readonly logThreshold: number;
  readonly alphaFraction: number;
  readonly isClocked: boolean;
  /** The task's `minRounds`, which applies to all clusters together. */
  readonly minRounds: number;
}

/** Whether `pairs` hold one cluster's part of the evidence that the merged verdict needs. */
export function hasSufficientEvidence(pairs: Pairs, settings: PartialStoppingSettings): boolean {
  const { clusterCount, logThreshold, alphaFraction, minRounds, isClocked } = settings;
  const roundCount = pairs.base.length;
  const totalRounds = roundCount * clusterCount;
  if (roundCount < MIN_ROUNDS || totalRounds < Math.max(minRounds, MIN_ROUNDS_TO_PASS_EARLY)) return false;
  const evidence = createEvidence(pairs, logThreshold);
  if (evidence.computeZ(logThreshold) > SLOWDOWN_Z)
    return totalRounds >= MIN_ROUNDS_FOR_SIGN_FLIP - Math.log2(alphaFraction);
  if (evidence.computeZ(MAX_ESTIMATE_FRACTION * logThreshold) > 0) return false;
  const passZ = -evidence.computeZ(logThreshold - (isClocked ? computeQuantizationBias(pairs) : 0));
  if (passZ <= 0 || findOutliers(pairs, logThreshold).matter) return false;
  // The log-likelihood ratios of independent shards add up. Without noise, both z-scores may be infinite.
  const logOdds = passZ === Infinity ? Infinity : (passZ ** 2 - evidence.computeZ(0) ** 2) / 2;
  return logOdds >= TOTAL_LOG_ODDS / clusterCount;
}
