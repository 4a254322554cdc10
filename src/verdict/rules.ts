import { resolveRuleSettings } from "../config/metric-rules.ts";
import type { Role } from "../result/log.ts";
import type { Change, Metric } from "../result/metric.ts";
import type { MetricRule } from "../result/plan.ts";
import type { Better, RunVerdict } from "../result/verdicts.ts";
import { UNBOUNDED } from "../stats/ratio.ts";
import { convertQuantity } from "./limits.ts";

/** Failing one more request in a thousand is a regression, whatever the task's threshold. */
const SUCCESS_THRESHOLD = 0.001;
/** Keeps a change of exactly the threshold from being rounded to under it. */
const ROUNDING = 1e-9;
/** Fewer rounds estimate the noise too poorly to choose a threshold from. */
export const MIN_ROUNDS_TO_WIDEN = 10;

export interface MetricSettings {
  readonly threshold: number;
  readonly gates: boolean;
  readonly better: Better;
}

/** `baseValue` converts an absolute threshold to a fraction. */
export function resolveMetricSettings(
  metric: { readonly name: string; readonly unit?: string; readonly role: Role; readonly better: Better },
  policy: { readonly threshold: number; readonly rules: readonly MetricRule[] },
  baseValue?: number,
): MetricSettings {
  const overrides = resolveRuleSettings(policy.rules, metric.name);
  const defaultThreshold =
    metric.role === "success" ? Math.min(SUCCESS_THRESHOLD, policy.threshold) : policy.threshold;
  const better = overrides.better ?? metric.better;
  const difference = convertQuantity(overrides.absoluteThreshold, metric.unit ?? "");
  return {
    threshold: toRelativeThreshold(difference, baseValue, better) ?? overrides.threshold ?? defaultThreshold,
    gates: overrides.gates ?? (metric.role !== "secondary" || overrides.limit !== undefined),
    better,
  };
}

/** Returns the slowdown that equals `difference`, or undefined if no ratio to `baseValue` does. */
function toRelativeThreshold(
  difference: number | undefined,
  baseValue: number | undefined,
  better: Better,
): number | undefined {
  if (difference === undefined || baseValue === undefined) return undefined;
  const divisor = better === "lower" ? baseValue : baseValue - difference;
  return divisor > 0 ? difference / divisor : undefined;
}

/** The metric's limit in its own unit. */
export function resolveLimit(
  { name, unit }: Pick<Metric, "name" | "unit">,
  rules: readonly MetricRule[],
): number | undefined {
  return convertQuantity(resolveRuleSettings(rules, name).limit, unit);
}

/** A slowdown as a log ratio: positive is worse, whichever way is better. A bound that is not known is infinite. */
export interface Slowdown {
  readonly estimate: number;
  readonly low: number;
  readonly high: number;
}

/** A threshold on the scale of a `Slowdown`. */
export function toLogThreshold(threshold: number): number {
  return Math.log1p(threshold) - ROUNDING;
}

/** The verdict that an interval implies. `low` must allow for the number of metrics. */
export function decideVerdict(
  { estimate, low, high }: Slowdown,
  threshold: number,
): Pick<Metric, "verdict" | "minor"> {
  const logThreshold = toLogThreshold(threshold);
  if (high >= logThreshold)
    return { verdict: low > 0 && estimate >= toLogThreshold(threshold / 2) ? "regression" : "inconclusive" };
  if (high < 0 && estimate <= -logThreshold / 2) return { verdict: "improvement" };
  return low > 0 ? { verdict: "pass", minor: true } : { verdict: "pass" };
}

/** Converts a `Slowdown` to a change on the scale `patch / base - 1`. */
export function toChange({ estimate, low, high }: Slowdown, better: Better): Change {
  const toFraction = (slowdown: number): number | null => {
    const ratio = better === "lower" ? slowdown : 0 - slowdown;
    if (ratio === -Infinity || ratio >= UNBOUNDED - ROUNDING) return null;
    return ratio <= ROUNDING - UNBOUNDED ? -1 : Math.expm1(ratio);
  };
  const [min, max] = better === "lower" ? [low, high] : [high, low];
  return { estimate: toFraction(estimate), low: toFraction(min), high: toFraction(max) };
}

/** Whether advice may propose a wider threshold: only from enough rounds, with no sign of a slowdown. */
export function mayWidenThreshold(
  { estimate, low }: Slowdown,
  logThreshold: number,
  roundCount: number,
): boolean {
  return roundCount >= MIN_ROUNDS_TO_WIDEN && low <= 0 && estimate < logThreshold / 2;
}

/**
 * The patch's value to report beside `base`, so that `patch / base - 1` equals `change.estimate`.
 * Undefined where the sides have no such ratio.
 */
export function derivePatchValue(base: number | null, { estimate }: Change): number | undefined {
  if (base === null || base <= 0 || estimate === null) return undefined;
  // Rounding keeps an exact count exact: 104, not 104.00000000000001.
  const patch = Number((base * (1 + estimate)).toPrecision(14));
  return Number.isFinite(patch) ? patch : undefined;
}

export function isPassed({ verdict }: Pick<Metric, "verdict">): boolean {
  return verdict === "pass" || verdict === "improvement";
}

/**
 * Downgrades every pass in one task's `metrics` unless its `success` metrics passed, since failed requests
 * are fast.
 */
export function downgradeOnFailedRequests(
  metrics: readonly Metric[],
  isSuccess: (metric: Metric) => boolean,
): Metric[] {
  const failing = metrics.find(
    (metric) => metric.gates && isSuccess(metric) && !isPassed(metric) && metric.verdict !== "new",
  );
  if (!failing) return [...metrics];
  const finding = failing.verdict === "regression" ? "Fewer requests succeed" : "Fewer requests may succeed";
  const reason = `${finding} with the patch ("${failing.name}"), and failed requests can look fast.`;
  return metrics.map((metric) => {
    if (!isPassed(metric) || isSuccess(metric)) return metric;
    const { minor: _minor, missedStallRate: _rate, ...rest } = metric;
    return { ...rest, verdict: "inconclusive", reason };
  });
}

/** The worst of the gating metrics. Dropping one, or comparing none, is inconclusive. */
export function getRunVerdict(metrics: readonly Pick<Metric, "verdict" | "gates">[]): RunVerdict {
  const compared = metrics.filter(({ gates, verdict }) => gates && verdict !== "new");
  if (compared.some(({ verdict }) => verdict === "regression")) return "regression";
  return compared.length > 0 && compared.every(isPassed) ? "pass" : "inconclusive";
}
