import { getUnitFactor } from "../formats/units.ts";
import type { Metric } from "../result/metric.ts";
import type { Quantity } from "../result/plan.ts";
import type { Better, Side } from "../result/verdicts.ts";
import { convertZToT } from "../stats/student.ts";
import { computeMean, computeSum } from "../stats/summary.ts";
import { formatValue } from "../util/format.ts";

/** A one-sided 99% bound on a side's mean. */
const LIMIT_Z = 2.326;
/** Keeps a value of exactly the limit within it. */
const ROUNDING = 1e-12;

type Position = "within" | "beyond" | "unknown";

/** Returns undefined if the units have different dimensions. A quantity without a unit is in the metric's `unit`. */
export function convertQuantity(quantity: Quantity | undefined, unit: string): number | undefined {
  const factor = quantity && getUnitFactor(quantity.unit || unit, unit);
  return quantity && factor !== undefined ? quantity.value * factor : undefined;
}

function locateMean(values: readonly number[], limit: number, better: Better): Position {
  if (values.length === 0) return "unknown";
  const mean = computeMean(values);
  const degreesOfFreedom = values.length - 1;
  const variance = computeSum(values.map((value) => (value - mean) ** 2)) / degreesOfFreedom;
  const margin =
    variance > 0 ? convertZToT(LIMIT_Z, degreesOfFreedom) * Math.sqrt(variance / values.length) : 0;
  const excess = (better === "lower" ? mean - limit : limit - mean) - ROUNDING * Math.abs(limit);
  if (excess + margin <= 0) return "within";
  return excess - margin > 0 ? "beyond" : "unknown";
}

/** Whether the base is within `limit`, and more samples are needed to tell whether the patch is. */
export function isLimitUndecided(samples: Record<Side, number[]>, limit: number, better: Better): boolean {
  return (
    locateMean(samples.base, limit, better) === "within" &&
    locateMean(samples.patch, limit, better) === "unknown"
  );
}

/**
 * Fails a compared metric whose patch is beyond `limit`. If the base is not within it either, the patch must also be
 * significantly worse, so that an unrelated patch does not fail.
 */
export function applyLimit(metric: Metric, limit: number | undefined): Metric {
  const { samples, better, unit, change, verdict } = metric;
  if (limit === undefined || samples.base.length === 0 || samples.patch.length === 0) return metric;
  const { minor: _minor, missedStallRate: _rate, needs: _needs, ...rest } = metric;
  const description = `the limit of ${formatValue(limit, unit)}`;
  if (verdict !== "regression" && isLimitUndecided(samples, limit, better)) {
    return {
      ...rest,
      verdict: "inconclusive",
      reason: `The samples do not show whether the patch is within ${description}.`,
    };
  }
  if (locateMean(samples.patch, limit, better) !== "beyond") return metric;
  const isWorse = better === "lower" ? (change.low ?? 0) > 0 : (change.high ?? 0) < 0;
  return isWorse || locateMean(samples.base, limit, better) === "within"
    ? { ...rest, verdict: "regression", reason: `The patch is beyond ${description}.` }
    : { ...metric, reason: metric.reason ?? `Both sides are beyond ${description}.` };
}
