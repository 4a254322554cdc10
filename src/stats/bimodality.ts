import { computeSortedQuantile, sortAscending } from "./summary.ts";

const MIN_READING_COUNT = 20;
/** The smaller mode must hold this fraction of the readings. */
const MIN_MODE_FRACTION = 0.15;
const MIN_LOG_GAP = Math.log(1.1);
/** The gap between the medians must exceed the sum of the two interquartile ranges by this factor. */
const MIN_SEPARATION = 2;
/** Fewer transitions are a drift or a single disturbance. */
const MIN_TRANSITION_COUNT = 4;

export interface TwoSpeeds {
  /** How much longer a reading takes at the slow speed, as a fraction. */
  readonly slowdown: number;
  /** The fraction of the readings at the slow speed. */
  readonly slowFraction: number;
}

/** Detects a host that alternates between two speeds. `durations` are positive, and in time order. */
export function detectTwoSpeeds(durations: readonly number[]): TwoSpeeds | undefined {
  const count = durations.length;
  if (count < MIN_READING_COUNT) return undefined;
  const logs = durations.map(Math.log);
  const sorted = sortAscending(logs);
  const minSize = Math.ceil(MIN_MODE_FRACTION * count);
  const summarizeValues = (values: Float64Array): { median: number; range: number } => ({
    median: computeSortedQuantile(values, 0.5),
    range: computeSortedQuantile(values, 0.75) - computeSortedQuantile(values, 0.25),
  });
  let best: { score: number; gap: number; boundary: number } | undefined;
  for (let split = minSize; split <= count - minSize; split++) {
    const [fast, slow] = [
      summarizeValues(sorted.subarray(0, split)),
      summarizeValues(sorted.subarray(split)),
    ];
    const gap = slow.median - fast.median;
    const score = gap - MIN_SEPARATION * (fast.range + slow.range);
    if (gap >= MIN_LOG_GAP && score > (best?.score ?? 0))
      best = { score, gap, boundary: fast.median + gap / 2 };
  }
  if (!best) return undefined;
  const { gap, boundary } = best;
  const isSlow = logs.map((value) => value > boundary);
  const transitionCount = isSlow.filter((value, index) => index > 0 && value !== isSlow[index - 1]).length;
  if (transitionCount < MIN_TRANSITION_COUNT) return undefined;
  return { slowdown: Math.expm1(gap), slowFraction: isSlow.filter(Boolean).length / count };
}
