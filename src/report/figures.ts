import type { Change, Metric } from "../result/metric.ts";
import { formatChange, formatInterval, formatValue, NONE, truncateMiddle } from "../util/format.ts";
import { derivePatchValue, isPassed, type Slowdown } from "../verdict/rules.ts";

import { classifyLargeChange } from "./large-changes.ts";

const MAX_DECIMALS = 3;
const MAX_UNIT_LENGTH = 24;
/** A bound within this distance of the threshold is on the side that the verdict implies. */
const BOUND_TOLERANCE = 1e-8;

/** A metric's printed figures. `base` and `patch` contain user text. */
export type Figures = Readonly<Record<"base" | "patch" | "change" | "interval" | "level", string>>;

/** Converts `patch / base - 1` to a slowdown and back, as fractions: the mapping is its own inverse. */
export function toSlowdownFraction(change: number, { better }: Pick<Metric, "better">): number {
  return better === "lower" ? change : 1 / (1 + change) - 1;
}

/** A metric's change as a log ratio that is positive if it got worse. An unknown estimate is NaN. */
export function getLogSlowdown({ change, better }: Pick<Metric, "change" | "better">): Slowdown {
  const estimate = Math.log1p(change.estimate ?? Number.NaN);
  const [low, high] = [Math.log1p(change.low ?? -1), Math.log1p(change.high ?? Infinity)];
  return better === "lower" ? { estimate, low, high } : { estimate: -estimate, low: -high, high: -low };
}

/**
 * Release 0.1.0 stored the patch's own median, and an interval that was not corrected for the number of metrics.
 * Returns `metric` with the figures that agree with its stored change and verdict.
 */
export function reconcileMetric(metric: Metric): Metric {
  const { base, change, verdict, better, threshold } = metric;
  if (change.level !== undefined || change.estimate === null) return metric;
  const { estimate, low, high } = getLogSlowdown(metric);
  const impliesRegression = low > 0 && high >= Math.log1p(threshold) && estimate >= Math.log1p(threshold / 2);
  const isUncorrected = verdict === "inconclusive" && impliesRegression && !classifyLargeChange(metric);
  const patch = derivePatchValue(base, change) ?? metric.patch;
  if (!isUncorrected && patch === metric.patch) return metric;
  const lowerBoundKey = better === "lower" ? "low" : "high";
  return { ...metric, patch, change: isUncorrected ? { ...change, [lowerBoundKey]: 0 } : change };
}

export function formatFigures(metric: Metric): Figures {
  const { base, patch, change } = metric;
  const unit = truncateMiddle(metric.unit, MAX_UNIT_LENGTH);
  const magnitude = base || patch || 0;
  const formatFigure = (value: number): string => formatDecidingChange(value, metric);
  return {
    base: formatValue(base, unit, magnitude),
    patch: formatValue(patch, unit, magnitude),
    change: change.estimate === null ? NONE : formatFigure(change.estimate),
    interval: formatInterval(change, formatFigure),
    level: formatLevel(change),
  };
}

/** Rounds down, so that a level never reads as 100%. */
export function formatLevel({ level, low, high }: Change): string {
  if (level === undefined || (low === null && high === null)) return NONE;
  return `${Math.floor(level * 1000 + 1e-6) / 10}%`;
}

/**
 * As `formatChange`, with more decimals where rounding would move `change` across a boundary of the verdict: zero,
 * half the threshold or the threshold. A pass at 5% shows a bound of `+4.96%`, not `+5.0%`.
 */
export function formatDecidingChange(change: number, metric: Metric): string {
  const threshold = metric.threshold - (isPassed(metric) ? 1e-12 : BOUND_TOLERANCE);
  const classifyValue = (value: number): number => {
    const slowdown = toSlowdownFraction(value, metric);
    return Math.sign(slowdown) + Number(slowdown >= threshold / 2) + Number(slowdown >= threshold);
  };
  const isFaithful = (percent: number): boolean => classifyValue(percent / 100) === classifyValue(change);
  const rounded = formatChange(change);
  if (isFaithful(Number.parseFloat(rounded.replaceAll(",", "")))) return rounded;
  const percent = change * 100;
  const nearest = Number(percent.toFixed(MAX_DECIMALS));
  const candidates = [
    Number(percent.toFixed(2)),
    nearest,
    nearest + Math.sign(percent - nearest) * 10 ** -MAX_DECIMALS,
  ];
  const printed = Number((candidates.find(isFaithful) ?? nearest).toFixed(MAX_DECIMALS));
  return `${printed > 0 ? "+" : ""}${printed}%`;
}
