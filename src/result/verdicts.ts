export const SIDES = ["base", "patch"] as const;
export type Side = (typeof SIDES)[number];

export const DIRECTIONS = ["higher", "lower"] as const;
export type Better = (typeof DIRECTIONS)[number];

/** Worst first. */
export const RUN_VERDICTS = ["error", "regression", "inconclusive", "pass"] as const;
export type RunVerdict = (typeof RUN_VERDICTS)[number];

export const METRIC_VERDICTS = [
  "regression",
  "inconclusive",
  "removed",
  "new",
  "improvement",
  "pass",
] as const;
export type MetricVerdict = (typeof METRIC_VERDICTS)[number];

export const EXIT_CODES: Readonly<Record<RunVerdict, number>> = {
  pass: 0,
  regression: 1,
  error: 2,
  inconclusive: 3,
};
