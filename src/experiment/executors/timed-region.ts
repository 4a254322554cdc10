import type { Slice } from "../../agent/platform/linux/slice-log.ts";
import { computeSum } from "../../stats/summary.ts";

/** The end of the region is tried at this many points of a slice. */
const CANDIDATES_PER_SLICE = 20;
/** The mean running time between the end of a region and the printing of its result. */
const PRINT_DELAY_MS = 0.25;
/** The uncertainty of a slice's bounds. */
const BOUND_ERROR_MS = 0.03;
/** Keeps every candidate possible, for a benchmark that stops its timer and so reports no single region. */
const MIN_LIKELIHOOD = 1e-6;

/**
 * Estimates for how long a job ran inside a timed region that lasted `durationMs` on the wall clock, pauses included,
 * and whose result was printed in the last of `slices`. The region began and ended while the job ran, which leaves
 * few possible positions. Returns undefined if the job blocked there, or the duration does not fit.
 */
export function estimateRunningMs(slices: readonly Slice[], durationMs: number): number | undefined {
  const [first, last] = [slices[0], slices.at(-1)];
  if (!first || !last || durationMs > last.end - first.start) return undefined;
  const nearby = slices.filter(({ end }) => end > (slices.at(-2) ?? last).start - durationMs);
  // A slice that ends in the job's exit counts as blocked, and the last one may.
  if (nearby.some((slice) => slice.wasBlocked && slice !== last)) return undefined;
  let totalMs = 0;
  let totalWeight = 0;
  for (const slice of slices.slice(-2)) {
    const sliceMs = slice.end - slice.start;
    for (let index = 0; index < CANDIDATES_PER_SLICE; index++) {
      const end = slice.start + (sliceMs * (index + 0.5)) / CANDIDATES_PER_SLICE;
      const start = end - durationMs;
      const delayMs = slice === last ? 0 : slice.end - end;
      const gapMs = Math.min(...nearby.map((one) => Math.max(0, one.start - start, start - one.end)));
      const weight =
        sliceMs * Math.exp(-delayMs / PRINT_DELAY_MS) * (Math.exp(-gapMs / BOUND_ERROR_MS) + MIN_LIKELIHOOD);
      totalMs += weight * computeSum(nearby.map((one) => computeRunningOverlap(one, start, end)));
      totalWeight += weight;
    }
  }
  return totalMs > 0 ? totalMs / totalWeight : undefined;
}

function computeRunningOverlap(slice: Slice, start: number, end: number): number {
  const overlapMs = Math.max(0, Math.min(slice.end, end) - Math.max(slice.start, start));
  return (overlapMs * slice.runningMs) / (slice.end - slice.start);
}
