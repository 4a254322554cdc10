import tCdf from "@stdlib/stats-base-dists-t-cdf";
import type { Side } from "../../src/result/verdicts.ts";
import type { Pairs } from "../../src/stats/pairs.ts";
import type { Random } from "../../src/stats/random.ts";
import { computeMean, computeMedian, computeSum } from "../../src/stats/summary.ts";
import { computeMannWhitneyPValue } from "./mann-whitney.ts";
import type { Outcome } from "./replay.ts";
import { createTraceReader, MAX_TRIALS, type Trace } from "./traces.ts";

// Other tools' rules, written from their descriptions. Finding nothing counts as a pass, as it does in a gate.

export type Rule = (trace: Trace, slowdown: number, random: Random) => Outcome | Promise<Outcome>;
type Test = (costs: Pairs) => boolean;

/** A significant difference at 5%, two-sided, with the patch's median the worse. */
export const testBenchstat: Test = ({ base, patch }) =>
  computeMedian(patch) > computeMedian(base) &&
  Math.min(computeMannWhitneyPValue(base, patch), computeMannWhitneyPValue(patch, base)) < 0.025;
const testMannWhitney: Test = ({ base, patch }) => computeMannWhitneyPValue(base, patch) < 0.01;
const testWelch: Test = (costs) => computeWelchPValue(costs) < 0.025;
const exceedsLimit: Test = ({ base, patch }) =>
  computeMean(patch) - computeMean(base) > 0.025 * Math.abs(computeMean(base));

export const PEERS: Readonly<Record<string, Rule>> = {
  "One run a side, 2.5% limit": createFixedSizeRule(exceedsLimit, 1),
  "benchstat, 10 a side, base then patch": createFixedSizeRule(testBenchstat, 10, false),
  "benchstat, 10 a side, interleaved": createFixedSizeRule(testBenchstat, 10),
  "Welch, 30 a side, alternating (Node.js)": createFixedSizeRule(testWelch, 30),
  tachometer: runTachometer,
};

/** The tests whose size can be tuned. Only the first holds false alarms to 1%; the others allow 2.5%. */
export const TUNABLE: Readonly<Record<string, Test>> = {
  "Mann-Whitney, one-sided 1%": testMannWhitney,
  "benchstat, two-sided 5%": testBenchstat,
  "Welch, two-sided 5%": testWelch,
};

export function createFixedSizeRule(test: Test, size: number, interleaved = true): Rule {
  return (trace, slowdown, random) => {
    const { costs, run } = createTrialRecorder(trace, slowdown, random, 2 * size);
    for (let trial = 0; trial < 2 * size; trial++) {
      run((interleaved ? trial % 2 === 0 : trial < size) ? "base" : "patch");
    }
    return { verdict: test(costs) ? "regression" : "pass", trials: 2 * size };
  };
}

/** Runs 50 trials per side, then 10 more at a time until the 95% interval of the difference excludes zero. */
function runTachometer(trace: Trace, slowdown: number, random: Random): Outcome {
  const { costs, run } = createTrialRecorder(trace, slowdown, random, MAX_TRIALS);
  for (let size = 1; 2 * size <= MAX_TRIALS; size++) {
    run("base");
    run("patch");
    if (size < 50 || (size % 10 !== 0 && 2 * size < MAX_TRIALS)) continue;
    const pValue = computeWelchPValue({
      base: costs.base.map(convertToTime),
      patch: costs.patch.map(convertToTime),
    });
    if (Math.abs(pValue - 0.5) > 0.475)
      return { verdict: pValue < 0.5 ? "regression" : "pass", trials: 2 * size };
  }
  return { verdict: "inconclusive", trials: MAX_TRIALS };
}

/** tachometer compares times, so a rate is turned into one. */
function convertToTime(cost: number): number {
  return cost < 0 ? -1 / cost : cost;
}

function createTrialRecorder(
  trace: Trace,
  slowdown: number,
  random: Random,
  trials: number,
): { costs: Pairs; run(side: Side): void } {
  const readNextValue = createTraceReader(trace, random, trials);
  const costs: Record<Side, number[]> = { base: [], patch: [] };
  const sign = trace.better === "lower" ? 1 : -1;
  return { costs, run: (side) => costs[side].push(sign * readNextValue(side === "patch" ? slowdown : 0)) };
}

/** The one-sided p-value of Welch's test that the patch is slower. */
function computeWelchPValue({ base, patch }: Pairs): number {
  const [baseVariance, patchVariance] = [computeVarianceOfMean(base), computeVarianceOfMean(patch)];
  const difference = computeMean(patch) - computeMean(base);
  if (baseVariance + patchVariance === 0) return (1 - Math.sign(difference)) / 2;
  const degreesOfFreedom =
    ((base.length - 1) * (baseVariance + patchVariance) ** 2) / (baseVariance ** 2 + patchVariance ** 2);
  return tCdf(-difference / Math.sqrt(baseVariance + patchVariance), degreesOfFreedom);
}

function computeVarianceOfMean(values: readonly number[]): number {
  const centre = computeMean(values);
  return computeSum(values.map((value) => (value - centre) ** 2)) / (values.length * (values.length - 1));
}
