import type { CanaryReading } from "../../result/log.ts";

export type CanaryMeasurement = Omit<CanaryReading, "host">;

/** A benchmark of the machine that takes a few milliseconds. */
export interface Canary extends Omit<CanaryMeasurement, "value"> {
  measure(): number | Promise<number>;
}

/** How long a canary keeps repeating its step. */
export const WINDOW_MS = 3;
/** One interrupt can fill a window, so the window is extended up to this long to reach `MIN_STEPS`. */
const SLOW_WINDOW_MS = 50;
const MIN_STEPS = 3;

export async function readCanary({ measure, ...about }: Canary): Promise<CanaryMeasurement> {
  return { ...about, value: Number((await measure()).toPrecision(4)) };
}

/**
 * Repeats `step` for one window, and at least once, and returns its median duration in seconds. The median is
 * robust to a single interrupt or garbage collection.
 */
export async function measureMedianSeconds(step: () => unknown): Promise<number> {
  const times: number[] = [];
  const began = performance.now();
  let now: number;
  do {
    const start = performance.now();
    const pending = step();
    if (pending instanceof Promise) await pending;
    now = performance.now();
    times.push(now - start);
  } while (now - began < (times.length < MIN_STEPS ? SLOW_WINDOW_MS : WINDOW_MS));
  return (times.sort((a, b) => a - b)[times.length >> 1] as number) / 1000;
}
