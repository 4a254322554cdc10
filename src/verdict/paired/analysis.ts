import normalCdf from "@stdlib/stats-base-dists-normal-cdf";
import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import {
  getFinalAlpha,
  isMeanSignificantlySlower,
  isSignificantlySlower,
  type Statistic,
} from "../../stats/alarm.ts";
import { estimateCarryover } from "../../stats/carryover.ts";
import { computeMeanRatioEvidence } from "../../stats/mean-ratio.ts";
import { findOutliers } from "../../stats/outliers.ts";
import { type Evidence, type Pairs, removeSlowdown } from "../../stats/pairs.ts";
import { computePartialSlowdownLogRatio } from "../../stats/partial-slowdown.ts";
import { computeQuantizationBias } from "../../stats/quantization.ts";
import {
  CRITICAL_Z,
  computePassBoundary,
  createEvidence,
  isSignificantChange,
} from "../../stats/sequential.ts";
import type { Slowdown } from "../rules.ts";

/**
 * When a pass is judged: at an interim analysis, at the final analysis of a metric that has not passed, or on the
 * further rounds of one that has.
 */
export type AnalysisStage = "interim" | "final" | "confirmation";

/**
 * How much evidence withholds a pass at each stage. An interim analysis can wait for more rounds, so weak
 * evidence suffices. A confirmation repeats a test that the metric has passed, so it needs strong evidence.
 */
const EVIDENCE_LIMITS: Record<AnalysisStage, { partialSlowdownLogRatio: number; carryoverZ: number }> = {
  interim: { partialSlowdownLogRatio: -2.8, carryoverZ: 0 },
  final: { partialSlowdownLogRatio: 1, carryoverZ: 2.5 },
  confirmation: { partialSlowdownLogRatio: 3, carryoverZ: 3.5 },
};
/** A pass stands while the one-sided 95% bound of all rounds is under the threshold. */
const CONFIRMATION_Z = 1.645;
/** A slowdown this many standard errors over zero is real, so it keeps the interim `carryoverZ` to the end. */
const REAL_SLOWDOWN_Z = 3;
/** Patch-only outliers that contradict a pass of a run's only metric. Each doubling of the metrics adds one. */
const CONTRADICTING_OUTLIERS = 3;
const BISECTION_STEPS = 16;

/** One metric's rounds, and the settings to judge them by. */
export interface Observations {
  readonly pairs: Pairs;
  /** `pairs`, and the discarded rounds where the patch may have caused the disturbance. */
  readonly pairsWithDiscarded: Pairs;
  /** For each of `pairs`, whether both trials followed a trial of the same side. */
  readonly isBalanced: readonly boolean[];
  readonly isClocked: boolean;
  /** Whether the typical trial has crossed the pass boundary at an interim analysis. */
  readonly hasCrossedBoundary: boolean;
  /** Whether earlier rounds already had an opportunity to pass. Wald's boundary would then spend beta a second time. */
  readonly isRetest: boolean;
  /** The metric's fraction of the run's alpha. */
  readonly alphaFraction: number;
  readonly logThreshold: number;
}

/** One estimate of the slowdown, and the test of whether it is under the threshold. */
export interface Analysis {
  readonly statistic: Statistic;
  readonly evidence: Evidence;
  /** The upper bound lies this many standard errors above the estimate, plus `bias`. */
  readonly criticalZ: number;
  /** The slowdown that a coarse clock can hide, as a log ratio. */
  readonly bias: number;
  readonly isUnderThreshold: boolean;
  /** Set where only the balanced rounds were used. */
  readonly hasCarryover?: true;
}

/** The first analysis that does not show the slowdown to be under the threshold, or else that of the typical trial. */
export function analyzeUpperBound(observations: Observations, stage: AnalysisStage): Analysis {
  const typical = analyzeTypicalTrial(observations);
  if (!typical.isUnderThreshold) return typical;
  const balanced = analyzeBalancedRounds(observations, typical, stage);
  if (balanced && !balanced.isUnderThreshold) return balanced;
  const mean = analyzeMean(observations);
  return !mean.isUnderThreshold && hasSlowedTrials(observations, stage) ? mean : typical;
}

/**
 * The analysis that shows a regression, if one does. `analysis` is from `analyzeUpperBound`. The estimate must reach
 * `minSlowdown`, a log ratio.
 */
export function findRegression(
  observations: Observations,
  analysis: Analysis,
  { minSlowdown, isFinal }: { minSlowdown: number; isFinal: boolean },
): Analysis | undefined {
  if (analysis.isUnderThreshold) return undefined;
  const { pairs, alphaFraction } = observations;
  const statistics: Statistic[] = analysis.statistic === "mean" ? ["mean"] : ["typical", "mean"];
  const regressions = statistics
    .filter((statistic) => statistic !== analysis.statistic || analysis.evidence.computeZ(minSlowdown) >= 0)
    .filter((statistic) => isSignificant(statistic, pairs, alphaFraction, isFinal))
    .map((statistic) => (statistic === analysis.statistic ? analysis : analyzeMean(observations)))
    .filter(({ evidence, isUnderThreshold }) => !isUnderThreshold && evidence.computeZ(minSlowdown) >= 0);
  return (
    regressions.find(({ evidence }) => evidence.computeZ(observations.logThreshold) >= 0) ?? regressions[0]
  );
}

/** The interval that decides the verdict, and its nominal confidence level. */
export function computeInterval(
  observations: Observations,
  analysis: Analysis,
): { slowdown: Slowdown; level: number } {
  const { statistic, evidence, criticalZ, bias, isUnderThreshold } = analysis;
  const { alphaFraction, logThreshold } = observations;
  const alpha = getFinalAlpha(statistic, alphaFraction);
  const estimate = evidence.estimate();
  const approximateLow = evidence.computeBound(-normalQuantile(alpha, 0, 1));
  const approximateHigh = evidence.computeBound(-criticalZ) + bias;
  // Bisection is inexact, so each bound is kept on the side of the threshold that its test found.
  const high = isUnderThreshold
    ? Math.min(approximateHigh, logThreshold * (1 - Number.EPSILON))
    : Math.max(approximateHigh, logThreshold);
  const low = isUnderThreshold
    ? approximateLow
    : reconcileLowerBound(observations, statistic, estimate, approximateLow);
  return {
    slowdown: {
      estimate,
      low: Math.min(low, estimate),
      // Among many metrics, only a speed-up that is significant after correction excludes zero.
      high: Math.max(high < 0 && !isSignificantChange(evidence, alphaFraction) ? 0 : high, estimate),
    },
    level: 1 - alpha - normalCdf(-criticalZ, 0, 1),
  };
}

function analyzeTypicalTrial(observations: Observations): Analysis {
  const { pairs, isClocked, hasCrossedBoundary, isRetest, logThreshold } = observations;
  const evidence = createEvidence(pairs, logThreshold);
  const bias = isClocked ? computeQuantizationBias(pairs) : 0;
  const zScore = -evidence.computeZ(logThreshold - bias);
  const boundary = isRetest
    ? CRITICAL_Z
    : computePassBoundary(evidence, logThreshold - bias, pairs.base.length);
  const criticalZ = hasCrossedBoundary && zScore <= boundary ? CONFIRMATION_Z : boundary;
  return { statistic: "typical", evidence, criticalZ, bias, isUnderThreshold: zScore > criticalZ };
}

/** Undefined where the rounds show no carryover that could hide a slowdown. */
function analyzeBalancedRounds(
  observations: Observations,
  typical: Analysis,
  stage: AnalysisStage,
): Analysis | undefined {
  const carryover = estimateCarryover(observations.pairs, observations.isBalanced);
  if (!carryover || carryover.balancedSlowdown < observations.logThreshold / 2) return undefined;
  const isRealSlowdown = stage === "final" && typical.evidence.computeZ(0) > REAL_SLOWDOWN_Z;
  if (carryover.zScore <= EVIDENCE_LIMITS[isRealSlowdown ? "interim" : stage].carryoverZ) return undefined;
  const hasCrossedBoundary = stage === "confirmation";
  return {
    ...analyzeTypicalTrial({ ...observations, pairs: carryover.balanced, hasCrossedBoundary }),
    hasCarryover: true,
  };
}

function analyzeMean({ pairsWithDiscarded, logThreshold }: Observations): Analysis {
  const evidence = computeMeanRatioEvidence(pairsWithDiscarded);
  const isUnderThreshold = -evidence.computeZ(logThreshold) > CRITICAL_Z;
  return { statistic: "mean", evidence, criticalZ: CRITICAL_Z, bias: 0, isUnderThreshold };
}

/** Whether the patch may slow some of its trials, which the typical trial does not show. */
function hasSlowedTrials(
  { pairs, pairsWithDiscarded, alphaFraction, logThreshold }: Observations,
  stage: AnalysisStage,
): boolean {
  const logRatio = computePartialSlowdownLogRatio(pairsWithDiscarded, logThreshold);
  if (logRatio > EVIDENCE_LIMITS[stage].partialSlowdownLogRatio) return true;
  const outliers = findOutliers(pairsWithDiscarded, logThreshold);
  if (stage !== "confirmation" || !outliers.matter) return outliers.matter;
  return (
    outliers.unmatchedCount >= CONTRADICTING_OUTLIERS + Math.floor(-Math.log2(alphaFraction)) ||
    isMeanSignificantlySlower(pairs, alphaFraction, true)
  );
}

function isSignificant(statistic: Statistic, pairs: Pairs, alphaFraction: number, isFinal: boolean): boolean {
  return (statistic === "mean" ? isMeanSignificantlySlower : isSignificantlySlower)(
    pairs,
    alphaFraction,
    isFinal,
  );
}

/** A lower bound that is over zero exactly when the randomization test is significant. */
function reconcileLowerBound(
  { pairs, alphaFraction }: Observations,
  statistic: Statistic,
  estimate: number,
  approximateLow: number,
): number {
  if (estimate <= 0 || !isSignificant(statistic, pairs, alphaFraction, true))
    return Math.min(approximateLow, 0);
  if (approximateLow > 0) return approximateLow;
  // Invert the test: find the largest slowdown that it still rejects.
  let [rejected, accepted] = [0, estimate];
  for (let step = 0; step < BISECTION_STEPS; step++) {
    const middle = (rejected + accepted) / 2;
    if (isSignificant(statistic, removeSlowdown(pairs, middle), alphaFraction, true)) rejected = middle;
    else accepted = middle;
  }
  return (rejected + accepted) / 2;
}
