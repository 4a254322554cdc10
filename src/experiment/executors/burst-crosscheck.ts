import type { Sample, Trial } from "../../result/log.ts";
import type { PlannedTask } from "../../result/plan.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeStandardDeviation } from "../../stats/estimates.ts";
import { convertTToZ } from "../../stats/student.ts";
import { computeMean, computeSum } from "../../stats/summary.ts";
import { formatPercent } from "../../util/format.ts";
import { resolveMetricSettings, toLogThreshold } from "../../verdict/rules.ts";

export type TrialPair = Readonly<Record<Side, { readonly trial: Pick<Trial, "samples"> }>>;

/**
 * In order of precedence. More serial rounds could still explain an `open` discrepancy as noise, and likewise a
 * `size-only` one, in which both kinds of round show a regression.
 */
const STATUSES = ["confirmed", "open", "size-only"] as const;

export interface Discrepancy {
  readonly description: string;
  readonly status: (typeof STATUSES)[number];
}

/** Rounds of each kind that Welch's test needs. */
const MIN_ROUNDS_TO_TEST = 3;
/** With this many serial rounds, a difference that is not significant is taken to be noise. */
const MAX_SERIAL_ROUNDS = 8;
/** Two-sided alpha of 0.2% for the early tests, which are repeated, and 2% from `MAX_SERIAL_ROUNDS`. */
const CRITICAL_Z = { early: 3.09, final: 2.33 };
/** The two kinds' slowdowns may differ by the larger of these fractions. */
const TOLERANCE = { ofThreshold: 0.5, ofSlowdown: 0.2 };
/** A side may be slower in bursts by this log ratio. A larger cost of pausing would dilute a slowdown. */
const MAX_PAUSE_COST = Math.log(1.4);

interface Comparison {
  readonly serial: readonly number[];
  readonly bursts: readonly number[];
}

/** Compares a task's burst rounds with its serial rounds on every gating metric. */
export function findBurstDiscrepancy(
  serial: readonly TrialPair[],
  bursts: readonly TrialPair[],
  policy: Pick<PlannedTask, "threshold" | "rules">,
): Discrepancy | undefined {
  const discrepancies = (bursts.at(-1)?.base.trial.samples ?? []).flatMap((sample) =>
    Array.from(compareMetric(sample, serial, bursts, policy)),
  );
  return discrepancies.sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status))[0];
}

function* compareMetric(
  sample: Sample,
  serial: readonly TrialPair[],
  bursts: readonly TrialPair[],
  policy: Pick<PlannedTask, "threshold" | "rules">,
): Iterable<Discrepancy> {
  const { name } = sample;
  const { gates, better, threshold } = resolveMetricSettings(sample, policy, sample.value);
  if (!gates) return;
  const getLogCost = (round: TrialPair, side: Side): number =>
    (better === "lower" ? 1 : -1) *
    Math.log(round[side].trial.samples.find((one) => one.name === name)?.value ?? Number.NaN);
  const compare = (getValue: (round: TrialPair) => number): Comparison => ({
    serial: serial.map(getValue).filter(Number.isFinite),
    bursts: bursts.map(getValue).filter(Number.isFinite),
  });

  const slowdowns = compare((round) => getLogCost(round, "patch") - getLogCost(round, "base"));
  if (slowdowns.serial.length === 0 || slowdowns.bursts.length === 0) return;
  const [inSerial, inBursts] = [computeMean(slowdowns.serial), computeMean(slowdowns.bursts)];
  const logThreshold = toLogThreshold(threshold);
  const status = Math.min(inSerial, inBursts) >= logThreshold ? "size-only" : "open";
  const costs = compare((round) => (getLogCost(round, "patch") + getLogCost(round, "base")) / 2);
  const needsMoreRounds = (comparison: Comparison): boolean =>
    serial.length < (status === "open" ? MAX_SERIAL_ROUNDS : MIN_ROUNDS_TO_TEST) &&
    canBecomeSignificant(comparison, costs.bursts);
  const tolerance = Math.max(
    TOLERANCE.ofThreshold * logThreshold,
    TOLERANCE.ofSlowdown * Math.min(Math.abs(inSerial), Math.abs(inBursts)),
  );
  if (Math.abs(inSerial - inBursts) > tolerance) {
    const [first, second] = [inBursts, inSerial].map((slowdown) => formatPercent(Math.expm1(slowdown)));
    const description = `the slowdown of "${name}" is ${first} in bursts and ${second} in serial rounds`;
    if (isSignificant(slowdowns)) yield { description, status: "confirmed" };
    // Extra rounds are spent only on a difference that could change the verdict or a regression's size.
    else if (needsMoreRounds(slowdowns) && Math.max(inSerial, inBursts) >= logThreshold)
      yield { description, status };
  }

  const pauseCost = computeMean(costs.bursts) - computeMean(costs.serial);
  if (pauseCost > MAX_PAUSE_COST) {
    const description = `"${name}" is ${formatPercent(Math.expm1(pauseCost))} worse in bursts than in serial rounds`;
    if (isSignificant(costs)) yield { description, status: "confirmed" };
    else if (needsMoreRounds(costs)) yield { description, status };
  }
}

/**
 * Whether the difference would be significant at `MAX_SERIAL_ROUNDS`, if it and the noise stayed. Until the serial
 * rounds show their own noise, it is that of `burstCosts`, since a serial round also sees the host at two times.
 */
function canBecomeSignificant({ serial, bursts }: Comparison, burstCosts: readonly number[]): boolean {
  const noise = computeStandardDeviation(serial.length < MIN_ROUNDS_TO_TEST ? burstCosts : serial);
  const standardError = noise / Math.sqrt(MAX_SERIAL_ROUNDS);
  // The noise of a single round is NaN.
  return !(Math.abs(computeMean(serial) - computeMean(bursts)) < CRITICAL_Z.final * standardError);
}

function isSignificant(comparison: Comparison): boolean {
  const { serial, bursts } = comparison;
  const criticalZ = serial.length >= MAX_SERIAL_ROUNDS ? CRITICAL_Z.final : CRITICAL_Z.early;
  return (
    Math.min(serial.length, bursts.length) >= MIN_ROUNDS_TO_TEST && computeWelchZ(comparison) > criticalZ
  );
}

/** The absolute z-score of Welch's t-test, with the Welch-Satterthwaite degrees of freedom. The means must differ. */
function computeWelchZ({ serial, bursts }: Comparison): number {
  const groups = [serial, bursts].map((values) => {
    const [mean, degreesOfFreedom] = [computeMean(values), values.length - 1];
    const squares = computeSum(values.map((value) => (value - mean) ** 2));
    return { degreesOfFreedom, variance: squares / degreesOfFreedom / values.length };
  });
  const variance = computeSum(groups.map((group) => group.variance));
  if (variance === 0) return Number.POSITIVE_INFINITY;
  const degreesOfFreedom =
    variance ** 2 / computeSum(groups.map((group) => group.variance ** 2 / group.degreesOfFreedom));
  return convertTToZ(
    Math.abs(computeMean(serial) - computeMean(bursts)) / Math.sqrt(variance),
    degreesOfFreedom,
  );
}
