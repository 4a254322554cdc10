import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import type { Round } from "../../result/log.ts";
import type { Plan } from "../../result/plan.ts";
import { CRITICAL_Z, MIN_ROUNDS } from "../../stats/sequential.ts";
import { convertZToT } from "../../stats/student.ts";
import { MIN_ROUNDS_TO_WIDEN, toLogThreshold } from "../rules.ts";
import { computeRoundNoise, THRESHOLDS } from "./needs.ts";
import type { Series } from "./series.ts";
import { accumulateRounds } from "./task-accumulator.ts";

/** The target fraction of inconclusive runs on unchanged code, over all metrics. */
const MAX_INCONCLUSIVE_RATE = 0.02;
/** Estimates the standard deviation to within about 10%. */
const CALIBRATION_ROUNDS = 128;
const WINDOW_ROUNDS = 24;

export interface Calibration {
  readonly task: string;
  readonly name: string;
  /** The number of rounds measured. */
  readonly rounds: number;
  /**
   * The standard deviation of one round's change, as a fraction. Absent if there are too few rounds to
   * estimate it.
   */
  readonly noise?: number;
  readonly threshold: number;
  /** Whether unchanged code passes at `threshold` within the budget. */
  readonly holds: boolean;
  /** If `holds` is false, the smallest threshold at which it passes. Absent if there is none, or with too few rounds. */
  readonly proposed?: number;
}

/** Returns `plan` with `minRounds` raised, so that an early verdict does not stop measuring. */
export function createCalibrationPlan(plan: Plan): Plan {
  return { ...plan, tasks: plan.tasks.map((task) => ({ ...task, minRounds: CALIBRATION_ROUNDS })) };
}

/** For each gating metric, the smallest threshold that `plan` can resolve, given a `log` of unchanged code. */
export function proposeThresholds(plan: Plan, log: readonly Round[]): Calibration[] {
  // No metric is decided here, so that each keeps all of its rounds.
  const tasks = plan.tasks.map((task) => ({ ...task, minRounds: Infinity }));
  const gating = accumulateRounds({ ...plan, tasks }, log).flatMap((accumulator) =>
    [...accumulator.series.values()]
      .filter(({ settings }) => settings.gates)
      .map((series) => ({ accumulator, series })),
  );
  const estimateZ = normalQuantile(1 - MAX_INCONCLUSIVE_RATE / gating.length, 0, 1);
  return gating.map(({ accumulator, series }) => {
    const { rounds, settings } = series;
    const known = {
      task: accumulator.task.name,
      name: series.sample.name,
      rounds,
      threshold: settings.threshold,
    };
    if (rounds < MIN_ROUNDS) return { ...known, holds: false };
    const affordableRounds =
      plan.budgetSeconds / tasks.length / accumulator.getSecondsPerRound() - accumulator.task.warmupRounds;
    const minLogThreshold = computeMinLogThreshold(
      series,
      Math.max(rounds, Math.floor((affordableRounds * rounds) / accumulator.rounds.length)),
      estimateZ,
    );
    const minThreshold = [
      settings.threshold,
      ...THRESHOLDS.filter((wider) => wider > settings.threshold),
    ].find((threshold) => toLogThreshold(threshold) >= minLogThreshold && series.passesThreshold(threshold));
    const holds = minThreshold === settings.threshold;
    const mayWiden = !holds && rounds >= MIN_ROUNDS_TO_WIDEN;
    return {
      ...known,
      noise: computeRoundNoise(series),
      holds,
      ...(mayWiden && minThreshold !== undefined && { proposed: minThreshold }),
    };
  });
}

/**
 * A run of `rounds` passes when its estimate lies `CRITICAL_Z` standard errors under the threshold, and the estimate
 * may be `estimateZ` over zero. Both are converted to t, since the variance is estimated.
 */
function computeMinLogThreshold(series: Series, rounds: number, estimateZ: number): number {
  const deviations = convertZToT(CRITICAL_Z, rounds - 1) + convertZToT(estimateZ, series.rounds - 1);
  return (deviations * computeMaxWindowNoise(series)) / Math.sqrt(rounds);
}

/** Noise is not stationary, so this is the largest standard deviation over windows of `WINDOW_ROUNDS`. */
function computeMaxWindowNoise(series: Series): number {
  let worst = computeRoundNoise(series);
  for (let end = series.rounds; end >= WINDOW_ROUNDS; end -= WINDOW_ROUNDS / 3) {
    worst = Math.max(worst, computeRoundNoise(series, end - WINDOW_ROUNDS, end));
  }
  return worst;
}
