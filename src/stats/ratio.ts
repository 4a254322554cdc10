import { sortAscending } from "./summary.ts";

/** The substitute for an undefined log ratio: one value is zero, or their signs differ. */
export const UNBOUNDED = Math.log(1e9);

/** Positive where `to` is the larger. Swapping the two changes only the sign, whatever the values. */
export function computeLogRatio(from: number, to: number): number {
  if (from === to) return 0;
  const size = Math.sign(from) === Math.sign(to) ? Math.abs(Math.log(to / from)) : UNBOUNDED;
  return Math.min(size, UNBOUNDED) * (to > from ? 1 : -1);
}

/**
 * The step between values that repeat, as a log ratio; 0 where no value repeats, or neither side varies.
 * Rounds that tie on such values understate the variance.
 */
export function estimateQuantizationStep(base: readonly number[], patch: readonly number[]): number {
  if (isConstant(base) && isConstant(patch)) return 0;
  const levels = listDistinctValues(base.concat(patch));
  if (levels.length === base.length + patch.length) return 0;
  return levels
    .slice(1)
    .reduce(
      (step, level, index) => Math.min(step, computeLogRatio(levels[index] as number, level)),
      Math.LN2,
    );
}

/** The distinct values, in ascending order. */
export function listDistinctValues(values: readonly number[]): number[] {
  const levels: number[] = [];
  for (const value of sortAscending(values)) {
    if (levels.length === 0 || !isSame(levels.at(-1) as number, value)) levels.push(value);
  }
  return levels;
}

export function isConstant(values: readonly number[]): boolean {
  return values.every((value) => isSame(value, values[0] as number));
}

/** Sums and differences of clock ticks differ in their last bits. */
function isSame(a: number, b: number): boolean {
  return Math.abs(a - b) <= 1e-7 * Math.abs(a);
}
