import { type Anova, computeAnova } from "../../stats/anova.ts";
import { computeStandardDeviation } from "../../stats/estimates.ts";
import { computeMean, computeSortedQuantile, sortAscending } from "../../stats/summary.ts";
import type { HostEffect, Noise, Samples } from "./study.ts";

const HOST_EFFECT_ALPHA = 0.01;
const NO_HOST_EFFECT_ALPHA = 0.05;

export function getClusterSamples({ clusters }: Samples): (readonly number[])[] {
  return clusters.map(({ values }) => values);
}

export function computeNoise(samples: Samples, goal: number): Noise {
  const values = getClusterSamples(samples).flat();
  const sorted = sortAscending(values);
  const [min, median, max] = [
    sorted[0] as number,
    computeSortedQuantile(sorted, 0.5),
    sorted.at(-1) as number,
  ];
  const anova = computeAnova(getClusterSamples(samples));
  const toRelative = (spread: number, reference = computeMean(values)): number =>
    spread === 0 ? 0 : spread / Math.abs(reference);
  const range = values.length > 1 ? toRelative(max - min, median) : Number.NaN;
  const cv = toRelative(computeStandardDeviation(values));
  const { clusters, ...identity } = samples;
  return {
    ...identity,
    ...{ count: values.length, min, median, max, range, meetsGoal: range < goal, cv },
    cvWithin: clusters.length === 1 ? cv : toRelative(Math.sqrt(anova?.within ?? Number.NaN)),
    cvBetween: toRelative(Math.sqrt(anova?.between ?? Number.NaN)),
    hostEffect: computeHostEffect(samples, anova),
    clusters,
  };
}

function computeHostEffect({ separateMachines }: Samples, anova: Anova | undefined): HostEffect {
  if (!separateMachines || !anova) {
    const answer = separateMachines ? "cannot tell" : "one machine";
    return { f: Number.NaN, p: Number.NaN, share: Number.NaN, answer };
  }
  const { f, p, within, between, pOfHalf } = anova;
  if (within + between === 0) return { f, p, share: 0, answer: "no" };
  // A non-significant F test does not justify "no": the between-host variance must be significantly under
  // half of the total.
  const nonSignificantAnswer = pOfHalf < NO_HOST_EFFECT_ALPHA ? "no" : "cannot tell";
  return {
    f,
    p,
    share: between / (within + between),
    answer: p < HOST_EFFECT_ALPHA ? "yes" : nonSignificantAnswer,
  };
}

/** Whether hosts differ for any of `series`, with the Simes (1986) correction for multiple tests. */
export function hasHostEffect(series: readonly Noise[]): boolean {
  const pValues = sortAscending(series.map(({ hostEffect }) => hostEffect.p).filter((p) => !Number.isNaN(p)));
  return pValues.some((p, index) => p < (HOST_EFFECT_ALPHA * (index + 1)) / pValues.length);
}
