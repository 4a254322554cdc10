import { getTimeExponent } from "../../formats/units.ts";
import type { Sample } from "../../result/log.ts";
import { SIDES } from "../../result/verdicts.ts";
import { computeMean, computeMedian } from "../../stats/summary.ts";
import type { Benchmark } from "../harnesses/harness.ts";
import type { MeasuredTrial } from "../trial/measure-trials.ts";
import type { Crosscheck } from "./crosscheck.ts";
import type { InterleavedMode } from "./interleaved.ts";
import type { TaskRunner } from "./task-runner.ts";
import { estimateRunningMs } from "./timed-region.ts";

/** A benchmark's clock counts a whole number of pauses, so it is off by up to one slice. */
const SLICE_MS = 0.5;
/** A side that is blocked for more of its time is measured in serial rounds. */
const MAX_BLOCKED_FRACTION = 0.2;
/** The largest log ratio of a corrected value to a serial one. A clock that ignores pauses is off by ln 2. */
const LEVEL_TOLERANCE = Math.log(1.4);
const MAX_LEVEL_TOLERANCE = Math.log(1.8);
/**
 * A harness benchmark's short serial trial often differs by this log ratio through noise alone. Divided by the
 * number of rounds of each kind, it widens the tolerances, so that noise seldom costs further cross-check rounds.
 */
const SHORT_TRIAL_NOISE = 0.35;
const CPU_TIME_NAME = /cpu[ _-]?time/i;

/**
 * For commands that time themselves. Both sides share one CPU, and each is paused for as long as it has run, so
 * every wall-clock time that it reports is dilated by the same known factor, which is then divided out. Where a
 * benchmark's timed region can be located among the slices, the factor is that of the region alone.
 */
export function createConcurrentMode(runner: Pick<TaskRunner, "task" | "trialLength">): InterleavedMode {
  const { task } = runner;
  const resultMarker = task.benchmark?.resultMarker;
  return {
    name: "concurrent",
    // A harness is known to read the wall clock, and its short serial trials often disagree due to noise.
    minSerialRounds: task.benchmark ? 8 : 4,
    getScheduling: () => ({ sliceMs: SLICE_MS, keepsDutyCycle: true, isPinned: true, resultMarker }),
    correctTrials(trials, { dilation, slicesUntilResult }) {
      const dilations = trials.flatMap(({ trial }, index) => {
        const slices = slicesUntilResult[index];
        const durationMs = 1000 * (runner.trialLength?.computeTimedSeconds(trial) ?? 0);
        const runningMs = slices && durationMs > 0 && estimateRunningMs(slices, durationMs);
        return runningMs ? durationMs / runningMs : [];
      });
      // Both sides take the same correction, so that the choice cannot favor one.
      const isExact = dilations.length === trials.length;
      return trials.map((one, index) =>
        removeDilation(one, isExact ? (dilations[index] as number) : dilation),
      );
    },
    findDiscrepancy: (crosscheck) => findDiscrepancy(crosscheck, task.benchmark),
  };
}

function removeDilation({ trial, usage }: MeasuredTrial, dilation: number): MeasuredTrial {
  const samples = trial.samples.map((sample): Sample => {
    const factor = dilation ** -getWallClockExponent(sample);
    const repeats = sample.repeats?.map((value) => value * factor);
    return { ...sample, value: sample.value * factor, ...(repeats && { repeats }) };
  });
  return { trial: { ...trial, samples }, usage };
}

/** 1 for a wall-clock time, -1 for a rate, and 0 for a value that pauses do not change. */
export function getWallClockExponent({ name, unit }: Sample): number {
  return CPU_TIME_NAME.test(name) ? 0 : getTimeExponent(unit);
}

/** The geometric mean of a trial's primary times, with rates inverted. */
export function computeCost({ trial }: MeasuredTrial): number {
  const logCosts = trial.samples
    .filter((sample) => sample.role === "primary" && sample.value > 0 && getTimeExponent(sample.unit) !== 0)
    .map((sample) => getTimeExponent(sample.unit) * Math.log(sample.value));
  return Math.exp(computeMean(logCosts));
}

function findDiscrepancy(crosscheck: Crosscheck, benchmark: Benchmark | undefined): string | undefined {
  const noiseAllowance = benchmark
    ? SHORT_TRIAL_NOISE / Math.min(crosscheck.serial.length, crosscheck.interleaved.length)
    : 0;
  const tolerance = Math.min(MAX_LEVEL_TOLERANCE, LEVEL_TOLERANCE + noiseAllowance);
  for (const side of SIDES) {
    const blockedFractions = crosscheck.interleaved.map(
      ({ [side]: { usage } }) => (usage.blockedSeconds ?? 0) / usage.seconds,
    );
    if (computeMedian(blockedFractions) > MAX_BLOCKED_FRACTION)
      return `the ${side} is blocked for part of its time`;
    if (crosscheck.hasGap((round) => computeCost(round[side]), tolerance)) {
      return `the ${side} reports different times than in serial rounds`;
    }
    for (const name of getRelativeValues(crosscheck.interleaved[0]?.[side]).keys()) {
      if (
        crosscheck.hasGap((round) => getRelativeValues(round[side]).get(name) ?? Number.NaN, LEVEL_TOLERANCE)
      ) {
        return `the ${side} reports a different value of ${name} than in serial rounds`;
      }
    }
  }
  return crosscheck.hasChangeGap(computeCost, noiseAllowance)
    ? "serial rounds show a different change"
    : undefined;
}

const relativeValues = new WeakMap<MeasuredTrial, Map<string, number>>();

/** A trial's primary values, times and rates by name. Times and rates are relative to its cost, so host speed cancels. */
function getRelativeValues(measured: MeasuredTrial | undefined): Map<string, number> {
  if (!measured) return new Map();
  const cached = relativeValues.get(measured);
  if (cached) return cached;
  const cost = computeCost(measured);
  const values = new Map(
    measured.trial.samples
      .filter(({ role, unit }) => role === "primary" || getTimeExponent(unit) !== 0)
      .map(({ name, unit, value }) => [name, value / cost ** getTimeExponent(unit)]),
  );
  relativeValues.set(measured, values);
  return values;
}
