import { getTimeExponent, getUnitFactor } from "../../formats/units.ts";
import type { Sample } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { Profile } from "../../result/profile.ts";
import type { Side } from "../../result/verdicts.ts";
import { type AmountPair, computeSideMeans } from "../../stats/profile-difference.ts";
import { computeSum } from "../../stats/summary.ts";

/** What a trial shows about the work that it did. */
export interface WorkEvidence {
  /** The load's elapsed time by its own clock, which includes any pauses. */
  readonly clockSeconds: number;
  readonly samples: readonly Sample[];
  /** Set where the harness was given the count, or reported it. */
  readonly iterationCount?: number;
}

export interface Work {
  readonly unit: Profile["unit"];
  /** The units of work in each pair's trials. */
  readonly counts: readonly AmountPair[];
}

/** Returns the seconds of one iteration, if `value` in `unit` is a time per operation or a rate of operations. */
export function getSecondsPerIteration(value: number, unit: string): number | undefined {
  const [timeFactor, rateFactor] = [getUnitFactor(unit, "s"), getUnitFactor(unit, "op/s")];
  if (!(value > 0)) return undefined;
  return timeFactor ? value * timeFactor : rateFactor && 1 / (value * rateFactor);
}

/**
 * Counts the work in each trial. A load that runs for a fixed time does less work when it is slower, so its work is
 * its rate times its duration. Both sides of a load with a fixed amount of work get the same count.
 */
export function countWork(
  pairs: readonly Readonly<Record<Side, WorkEvidence>>[],
  metric: Pick<Metric, "name">,
  isBenchmark: boolean,
): Work {
  const mapTrials = (getValue: (trial: WorkEvidence) => number | undefined): AmountPair[] =>
    pairs.map(({ base, patch }) => ({ base: getValue(base) ?? 0, patch: getValue(patch) ?? 0 }));
  const isComplete = (amounts: readonly AmountPair[]): boolean =>
    amounts.every(({ base, patch }) => base > 0 && patch > 0);
  const iterationCounts = mapTrials(({ iterationCount }) => iterationCount);
  if (isComplete(iterationCounts)) return { unit: "iteration", counts: iterationCounts };

  const isThroughput = ({ unit, better }: Sample): boolean =>
    getTimeExponent(unit) < 0
      ? better === "higher"
      : getTimeExponent(unit) > 0 && (isBenchmark || unit.includes("/"));
  const throughputs = pairs[0]?.base.samples.filter(isThroughput) ?? [];
  const source =
    throughputs.find(({ name }) => name === metric.name) ??
    throughputs.find(({ role }) => role === "primary");
  const runs: Work = { unit: "run", counts: mapTrials(() => 1) };
  if (!source) return runs;
  const secondsPerUnit = getSecondsPerIteration(1, source.unit);
  const rates = mapTrials(({ samples }) => {
    const value = samples.find(({ name }) => name === source.name)?.value;
    return value && value ** -getTimeExponent(source.unit) / (secondsPerUnit ?? 1);
  });
  if (!isComplete(rates)) return runs;
  const durations = mapTrials(({ clockSeconds }) => clockSeconds);
  const sumLogRatios = (amounts: readonly AmountPair[]): number =>
    computeSum(amounts.map(({ base, patch }) => Math.abs(Math.log(patch / base))));
  const hasFixedWork = !isBenchmark && sumLogRatios(durations) > sumLogRatios(rates) / 2;
  const counts = rates.map((rate, index) => {
    const duration = durations[index] as AmountPair;
    const base = rate.base * duration.base;
    return { base, patch: hasFixedWork ? base : rate.patch * duration.patch };
  });
  if (secondsPerUnit !== undefined) return { unit: isBenchmark ? "iteration" : "operation", counts };
  // A rate of bytes or rows counts no operations, so the unit is the work of one of the base's runs.
  const scale = computeSideMeans(counts).base;
  return {
    unit: "run",
    counts: counts.map(({ base, patch }) => ({ base: base / scale, patch: patch / scale })),
  };
}
