import type { Metric } from "../../result/metric.ts";
import { computeMinRoundsToFail } from "../../stats/alarm.ts";
import { findOutliers } from "../../stats/outliers.ts";
import { computeSlowdowns } from "../../stats/pairs.ts";
import { estimateQuantizationStep } from "../../stats/ratio.ts";
import { CRITICAL_Z, MIN_ROUNDS } from "../../stats/sequential.ts";
import { computeTrimmedMean } from "../../stats/trimmed-mean.ts";
import { mayWidenThreshold, type Slowdown, toLogThreshold } from "../rules.ts";
import type { Series } from "./series.ts";
import type { TaskAccumulator } from "./task-accumulator.ts";

/** One standard error past the boundary, which gives the advised round count 84% power. */
const SETTLING_Z = CRITICAL_Z + 1;
/** Conventional thresholds: 1%, 1.5%, 2%, ... 10%, 15%, 20%, ... */
const STEPS = [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9];
export const THRESHOLDS = [-4, -3, -2, -1, 0].flatMap((power) =>
  STEPS.map((step) => Number(`${step}e${power}`)),
);

/** The standard deviation of one round's slowdown, as a log ratio. Requires at least two rounds. */
export function computeRoundNoise({ pairs }: Series, from = 0, to = Infinity): number {
  const slowdowns = computeSlowdowns(pairs).slice(from, to);
  return (
    computeTrimmedMean(slowdowns, estimateQuantizationStep(pairs.base, pairs.patch)).standardError *
    Math.sqrt(slowdowns.length)
  );
}

/** The round count, budget and threshold that would decide a gating metric left inconclusive by `budgetSeconds`. */
export function estimateNeeds(
  series: Series,
  accumulator: TaskAccumulator,
  slowdown: Slowdown | undefined,
  budgetSeconds: number,
): Metric["needs"] {
  const { threshold } = series.settings;
  const hasEnough = series.rounds >= MIN_ROUNDS;
  const roundsForNoise = hasEnough ? estimateRoundsToDecide(series, slowdown?.estimate ?? 0) : 0;
  const rounds = Math.max(roundsForNoise, accumulator.getMinUsefulRounds(), series.rounds + 1);
  const mayWiden = slowdown && mayWidenThreshold(slowdown, toLogThreshold(threshold), series.rounds);
  const passingThreshold = mayWiden
    ? THRESHOLDS.find((wider) => wider > threshold && series.passesThreshold(wider))
    : undefined;
  return {
    rounds,
    budgetSeconds: Math.ceil(
      budgetSeconds +
        ((rounds - series.rounds) * accumulator.getSecondsPerRound()) / accumulator.getParallelism(),
    ),
    ...(passingThreshold !== undefined && { threshold: passingThreshold }),
  };
}

/** Assumes that the true slowdown is `estimate`, or zero if `estimate` is negative. */
function estimateRoundsToDecide(series: Series, estimate: number): number {
  const logThreshold = toLogThreshold(series.settings.threshold);
  const distance = Math.max(logThreshold - Math.max(0, estimate), estimate);
  const rounds = Math.min(2 ** 31, Math.ceil(((SETTLING_Z * computeRoundNoise(series)) / distance) ** 2));
  // More rounds show whether the base has outliers too, or how rare the patch's are.
  const roundsForOutliers = findOutliers(series.pairs, logThreshold).matter ? 3 * series.rounds : 0;
  return Math.max(rounds, roundsForOutliers, computeMinRoundsToFail(series.alphaFraction, true));
}
