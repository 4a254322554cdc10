import normalCdf from "@stdlib/stats-base-dists-normal-cdf";
import { computeSlowdowns, type Evidence, type Pairs } from "./pairs.ts";
import { createRankEvidence } from "./ranks.ts";
import { estimateQuantizationStep, listDistinctValues } from "./ratio.ts";
import { computeTrimmedMean, createMeanEvidence } from "./trimmed-mean.ts";

export const MIN_ROUNDS = 3;
/** A z-score beyond this passes a metric at any ratio of noise to threshold. */
export const CRITICAL_Z = 3.2;
/** If a quarter of the trials are slowed, this many rounds all miss them with probability 0.75 ** 12 = 3.2%. */
export const MIN_ROUNDS_TO_PASS_EARLY = 12;

const CHANGE_ALPHA = 0.01;
/** With fewer rounds, even complete separation does not reach `CRITICAL_Z`. */
const MIN_ROUNDS_FOR_RANKS = 7;
/**
 * Quantization biases a rank estimate by up to half a step, so the step must be small relative to the
 * threshold.
 */
const MIN_STEPS_PER_THRESHOLD = 20;
/** Wald's ln(1 / 0.05), plus a small-sample correction for the uncertain noise estimate. */
const LOG_ODDS = { asymptotic: 3, smallSample: 2 };

/**
 * The first interim analysis is at `minRounds`. Later ones follow every round up to 32, and then 16 times per
 * doubling.
 */
export function isInterimAnalysis(rounds: number, minRounds: number): boolean {
  const first = Math.max(MIN_ROUNDS, minRounds);
  return (
    rounds === first || (rounds > first && rounds % 2 ** Math.max(0, Math.floor(Math.log2(rounds)) - 4) === 0)
  );
}

/** `pairs` must hold at least two rounds. */
export function createEvidence(pairs: Pairs, logThreshold: number): Evidence {
  if (pairs.base.length >= MIN_ROUNDS_FOR_RANKS && canUseRanks(pairs, logThreshold))
    return createRankEvidence(pairs);
  return createMeanEvidence(
    computeTrimmedMean(computeSlowdowns(pairs), estimateQuantizationStep(pairs.base, pairs.patch)),
  );
}

function canUseRanks({ base, patch }: Pairs, logThreshold: number): boolean {
  const costs = base.concat(patch);
  if (!costs.every((cost) => cost > 0) && !costs.every((cost) => cost < 0)) return false;
  if (listDistinctValues(costs).length > base.length) return true;
  const step = estimateQuantizationStep(base, patch);
  return step > 0 && step <= logThreshold / MIN_STEPS_PER_THRESHOLD;
}

/**
 * The critical z-score by which the slowdown must be under the threshold to pass. It is Wald's sequential
 * probability ratio test of no change against the threshold, which minimizes the expected round count on
 * unchanged code.
 */
export function computePassBoundary(evidence: Evidence, logThreshold: number, rounds: number): number {
  const zDistance = evidence.computeZ(0) - evidence.computeZ(logThreshold);
  const logOdds = LOG_ODDS.asymptotic + LOG_ODDS.smallSample / rounds;
  return zDistance > 0 ? Math.min(CRITICAL_Z, logOdds / zDistance + zDistance / 2) : CRITICAL_Z;
}

/** Whether a change is significant at `alphaFraction` of `CHANGE_ALPHA`. It never fails a run. */
export function isSignificantChange(evidence: Evidence, alphaFraction: number): boolean {
  return normalCdf(-Math.abs(evidence.computeZ(0)), 0, 1) <= CHANGE_ALPHA * alphaFraction;
}
