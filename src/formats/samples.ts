import { resolveRuleSettings } from "../config/metric-rules.ts";
import type { Sample } from "../result/log.ts";
import type { MetricRule } from "../result/plan.ts";
import { computeWinsorizedMean } from "../stats/summary.ts";
import { UserError } from "../util/errors.ts";
import { truncateMiddle } from "../util/format.ts";
import type { LoadSample } from "./combine-loads.ts";
import { nameByParameters } from "./parameters.ts";
import type { Observations, Reading } from "./reader.ts";
import { getUnitFactor, inferDirection } from "./units.ts";

/** A metric's direction is unknown or contradictory. Each interface adds its own way to set it. */
export class DirectionError extends UserError {}

type Description = Omit<Sample, "value" | "repeats">;

/**
 * Turns one process's readings into one sample per metric. Use one sampler for both sides of a task:
 * a metric keeps the unit and direction that it first had.
 * A metric with no known direction is an error if it gates, and is otherwise omitted and passed to `onLeftOut` once.
 */
export function createSampler(
  rules: readonly MetricRule[],
  onLeftOut?: (reading: Reading) => void,
): (readings: readonly Reading[]) => LoadSample[] {
  const metricsByName = new Map<string, Description | null>();
  return (readings) => {
    const repeats = new Map<Description, number[]>();
    const observations = new Map<Description, Observations>();
    for (const reading of nameByParameters(readings)) {
      let metric = metricsByName.get(reading.name);
      if (metric === undefined) {
        metric = describeMetric(reading, rules);
        metricsByName.set(reading.name, metric);
        if (metric === null) onLeftOut?.(reading);
      }
      if (metric === null) continue;
      const value = getCheckedValue(metric, reading, rules);
      const values = repeats.get(metric);
      if (values) values.push(value);
      else repeats.set(metric, [value]);
      // A histogram of all repeats would not match their winsorized mean.
      if (values) observations.delete(metric);
      else if (reading.count !== undefined) observations.set(metric, getObservations(reading, metric.unit));
    }
    return Array.from(repeats, ([metric, values]) => ({
      ...metric,
      ...observations.get(metric),
      value: computeWinsorizedMean(values),
      ...(values.length > 1 && { repeats: values }),
    }));
  };
}

function getObservations({ count, histogram, unit }: Reading, targetUnit: string): Observations {
  const factor = getUnitFactor(unit, targetUnit) ?? 1;
  if (!histogram) return { count };
  return {
    count,
    histogram: factor === 1 ? histogram : histogram.map(([value, size]) => [value * factor, size]),
  };
}

function describeMetric(
  { name, unit, role, better: reported }: Reading,
  rules: readonly MetricRule[],
): Description | null {
  const settings = resolveRuleSettings(rules, name);
  for (const amount of [settings.absoluteThreshold, settings.limit]) {
    if (!amount?.unit || getUnitFactor(amount.unit, unit) !== undefined) continue;
    throw new UserError(
      `"${name}" is reported in "${unit}", so its threshold or limit of ${amount.value} ${amount.unit} cannot apply. Correct the unit or the name under \`metrics\`.`,
    );
  }
  const better = settings.better ?? reported ?? inferDirection(unit);
  if (better) return { name, unit, better, role };
  if (!(settings.gates ?? (role !== "secondary" || settings.limit))) return null;
  throw new DirectionError(formatDirectionAdvice(name, unit));
}

export function formatDirectionAdvice(name: string, unit: string): string {
  return (
    `Cannot tell whether higher or lower is better for "${name}" (${unit ? `unit "${unit}"` : "no unit"}). ` +
    `Set it under the task's \`metrics\` in noisegate.yml: ${JSON.stringify(name)}: { better: higher } or { better: lower }.`
  );
}

/** Lists units in place of metric names, since every benchmark of a suite may report it. */
export function formatOmittedMetricsNote(readings: readonly Reading[]): string {
  const names = new Set(readings.map(({ name, unit }) => (unit ? `metrics in "${unit}"` : `"${name}"`)));
  return `Left out, since nothing says whether higher or lower is better: ${truncateMiddle([...names].join(", "), 200)}. To see them, set \`better\` under \`metrics\`.`;
}

function getCheckedValue(metric: Description, reading: Reading, rules: readonly MetricRule[]): number {
  if (reading.better && reading.better !== metric.better && !resolveRuleSettings(rules, metric.name).better) {
    throw new DirectionError(
      `"${metric.name}" is reported both as better when higher and as better when lower. ` +
        "Report one direction, or set `better` for it under `metrics` in noisegate.yml.",
    );
  }
  return convertUnit(reading, metric.unit);
}

export function convertUnit(reading: Reading, unit: string): number {
  const factor = getUnitFactor(reading.unit, unit);
  if (factor === undefined) {
    throw new UserError(
      `"${reading.name}" is reported in "${unit}" and in "${reading.unit}", which cannot be compared. ` +
        "Report it in one unit, or under two names.",
    );
  }
  return reading.value * factor;
}
