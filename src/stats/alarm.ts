import type { Pairs } from "./pairs.ts";
import { computeRankDifferences } from "./ranks.ts";
import { computeSignFlipPValue } from "./sign-flip.ts";
import { computeSum, sortAscending } from "./summary.ts";

/** How a whole run's alpha, its probability of a false regression, is spent. The parts sum to under 1%. */
const ALPHA = {
  separation: 0.0012,
  typical: { interim: 0.0013, final: 0.006 },
  mean: { interim: 0.0005, final: 0.0009 },
};
/** Differences are rounded to this many magnitudes, so that their sign-flip distribution can be enumerated. */
const MAGNITUDE_COUNT = 32;
const FIRST_INTERIM_ROUND = 12;
/** A larger value divides the interim alpha more evenly among the interim analyses. */
const INTERIM_SPREAD = 8;

/** What a slowdown describes: the typical trial, or the mean of all trials. */
export type Statistic = "typical" | "mean";

/** The alpha of one metric's final analysis. `alphaFraction` is the metric's fraction of the run's alpha. */
export function getFinalAlpha(statistic: Statistic, alphaFraction: number): number {
  return alphaFraction * ALPHA[statistic].final;
}

/** Whether the patch's typical trial is significantly slower, at `alphaFraction` of the run's alpha. */
export function isSignificantlySlower(pairs: Pairs, alphaFraction: number, isFinal: boolean): boolean {
  const rounds = pairs.base.length;
  if (rounds >= computeMinRoundsToFail(alphaFraction, isFinal) && isSeparated(pairs)) return true;
  const alpha = getAlpha("typical", alphaFraction, rounds, isFinal);
  return alpha > 0 && isSignificant(computeRankDifferences(pairs), alpha);
}

/** Whether the patch's mean is significantly slower. Unlike a rank, a difference weighs a slowed trial by its size. */
export function isMeanSignificantlySlower(
  { base, patch }: Pairs,
  alphaFraction: number,
  isFinal: boolean,
): boolean {
  const alpha = getAlpha("mean", alphaFraction, base.length, isFinal);
  if (alpha === 0) return false;
  const differences = base.map((cost, index) => (patch[index] as number) - cost);
  // Winsorizing keeps one extreme outlier from rounding every other difference to zero.
  const magnitudes = sortAscending(differences.map(Math.abs));
  const maxMagnitude = magnitudes[Math.floor(0.95 * (magnitudes.length - 1))] as number;
  if (maxMagnitude === 0) return false;
  const scores = differences.map(
    (difference) =>
      Math.sign(difference) * Math.round(MAGNITUDE_COUNT * Math.min(1, Math.abs(difference) / maxMagnitude)),
  );
  return isSignificant(scores, alpha);
}

function getAlpha(statistic: Statistic, alphaFraction: number, roundCount: number, isFinal: boolean): number {
  return isFinal
    ? getFinalAlpha(statistic, alphaFraction)
    : alphaFraction * ALPHA[statistic].interim * getInterimWeight(roundCount);
}

/**
 * A randomization test. The order within a round is random, so with unchanged code so is the sign of each score,
 * whatever the noise. The first two rounds run in opposite orders, and so count as one term.
 */
function isSignificant([first = 0, second = 0, ...rest]: Iterable<number>, alpha: number): boolean {
  const terms = [first + second, ...rest];
  // A total within two standard deviations is never called significant, and is the costliest to enumerate.
  if (computeSum(terms) < 2 * Math.sqrt(computeSum(terms.map((term) => term * term)))) return false;
  return computeSignFlipPValue(terms) <= alpha;
}

/**
 * The minimum round count that can show a regression. Complete separation of n trials per side has
 * probability 1 / C(2n, n).
 */
export function computeMinRoundsToFail(alphaFraction: number, isFinal: boolean): number {
  const alpha = alphaFraction * (isFinal ? ALPHA.typical.final : ALPHA.separation);
  let rounds = 1;
  for (let combinationCount = 2; combinationCount * alpha < 1; rounds++)
    combinationCount *= (4 * rounds + 2) / (rounds + 1);
  return rounds;
}

function isSeparated({ base, patch }: Pairs): boolean {
  const worst = base.reduce((a, b) => Math.max(a, b));
  return patch.every((cost) => cost > worst);
}

/** Interim analyses run at 12, 14, 16, 20, 24, 28, 32, 40 rounds and so on. Their weights sum to 1. */
function getInterimWeight(rounds: number): number {
  let analysisIndex = 0;
  let analysisRound = FIRST_INTERIM_ROUND;
  for (; analysisRound < rounds; analysisIndex++)
    analysisRound += 2 ** (Math.floor(Math.log2(analysisRound)) - 2);
  return analysisRound === rounds
    ? INTERIM_SPREAD / ((analysisIndex + INTERIM_SPREAD) * (analysisIndex + INTERIM_SPREAD + 1))
    : 0;
}
