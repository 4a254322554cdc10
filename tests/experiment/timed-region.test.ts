import * as fc from "fast-check";
import { expect, test } from "vitest";
import { estimateRunningMs } from "../../src/experiment/executors/timed-region.ts";

const SLICE_MS = 0.6;

/** Slices of equal length, each followed by one of `pausesMs`. */
function createSlices(pausesMs) {
  let start = 0;
  return pausesMs.map((pauseMs) => {
    const slice = { start, end: start + SLICE_MS, runningMs: SLICE_MS, wasBlocked: false };
    start = slice.end + pauseMs;
    return slice;
  });
}

/** A region that begins and ends exactly at the bounds of slices fits two positions. */
const fraction = fc.double({ min: 0.1, max: 0.9, noNaN: true });
const pauses = fc.array(fc.double({ min: 1.3, max: 5, noNaN: true }), { minLength: 30, maxLength: 60 });

test("pauses of any length are removed from a region to within one slice", async () => {
  await fc.assert(
    fc.property(pauses, fraction, fraction, (pausesMs, startFraction, endFraction) => {
      const slices = createSlices(pausesMs);
      const durationMs = slices.at(-1).start - slices[10].start + (endFraction - startFraction) * SLICE_MS;
      const expectedMs = (slices.length - 11 + endFraction - startFraction) * SLICE_MS;
      expect(Math.abs(estimateRunningMs(slices, durationMs) - expectedMs)).toBeLessThan(SLICE_MS);
    }),
    { seed: 1 },
  );
});

test("regular pauses are removed exactly, and so is stolen time", () => {
  const slices = createSlices(Array(30).fill(0.9));
  const durationMs = 20 * 1.5 + 0.2;
  expect(estimateRunningMs(slices, durationMs)).toBeCloseTo(20 * SLICE_MS + 0.2, 1);
  const interrupted = slices.with(20, { ...slices[20], runningMs: 0.1 });
  expect(estimateRunningMs(interrupted, durationMs)).toBeCloseTo(20 * SLICE_MS + 0.2 - 0.5, 1);
});

test("there is no estimate for a region that blocks, or that is longer than the process", () => {
  const slices = createSlices(Array(30).fill(0.9));
  expect(estimateRunningMs(slices.with(20, { ...slices[20], wasBlocked: true }), 30)).toBeUndefined();
  expect(estimateRunningMs(slices.with(2, { ...slices[2], wasBlocked: true }), 30)).toBeDefined();
  expect(estimateRunningMs(slices, 100)).toBeUndefined();
});
