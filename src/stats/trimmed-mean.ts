import type { Evidence } from "./pairs.ts";
import { convertTToZ, convertZToT } from "./student.ts";
import { sortAscending } from "./summary.ts";

const TRIM = 0.15;
const MAX_QUANTIZED_STEPS = 3;
/** When all rounds tie, the 95% upper bound on the expected count of non-ties: the rule of three. */
const UNSEEN_STEPS = 3;

export interface TrimmedMean {
  readonly value: number;
  readonly standardError: number;
  readonly degreesOfFreedom: number;
}

/**
 * The trimmed mean of two or more log `ratios`, with the winsorized standard error. Six or fewer give the
 * plain mean. Deviations of one `step` are added to the variance, so that ties on a coarse clock do not
 * understate it.
 */
export function computeTrimmedMean(ratios: readonly number[], step: number): TrimmedMean {
  const count = ratios.length;
  const sorted = sortAscending(ratios);
  const trimmed = Math.floor(TRIM * count);
  // If most ratios lie within a few quantization steps, trimming would remove the signal.
  const cut =
    (sorted[count - 1 - trimmed] as number) - (sorted[trimmed] as number) <= MAX_QUANTIZED_STEPS * step
      ? 0
      : trimmed;
  const kept = count - 2 * cut;
  const min = sorted[cut] as number;
  const max = sorted[count - 1 - cut] as number;
  let total = 0;
  for (let index = cut; index < count - cut; index++) total += (sorted[index] as number) - min;
  const centre = min + (total + cut * (max - min)) / count;
  let squares = UNSEEN_STEPS * step * step;
  for (const ratio of sorted) squares += (Math.min(max, Math.max(min, ratio)) - centre) ** 2;
  return {
    value: min + total / kept,
    standardError: Math.sqrt(squares / (kept * (kept - 1))),
    degreesOfFreedom: kept - 1,
  };
}

export function createMeanEvidence({ value, standardError, degreesOfFreedom }: TrimmedMean): Evidence {
  return {
    computeZ: (slowdown) =>
      value === slowdown ? 0 : convertTToZ((value - slowdown) / standardError, degreesOfFreedom),
    computeBound: (z) => value - standardError * convertZToT(z, degreesOfFreedom),
    estimate: () => value,
  };
}
