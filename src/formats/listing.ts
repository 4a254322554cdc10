import type { Role } from "../result/log.ts";
import type { Better } from "../result/verdicts.ts";
import { computeMedian } from "../stats/summary.ts";
import { nameByParameters } from "./parameters.ts";
import type { Reading } from "./reader.ts";
import { convertUnit } from "./samples.ts";
import { inferDirection } from "./units.ts";

export interface ListedMetric {
  readonly name: string;
  /** The median of `values`. */
  readonly value: number;
  readonly unit: string;
  /** Null if the direction must come from the config. */
  readonly better: Better | null;
  readonly role: Role;
  readonly values: number[];
}

/** Groups `readings` into metrics, without applying any config. */
export function listMetrics(readings: readonly Reading[]): ListedMetric[] {
  const metrics = new Map<string, Omit<ListedMetric, "value">>();
  for (const reading of nameByParameters(readings)) {
    const { name, unit, role, better } = reading;
    const metric = metrics.get(name) ?? {
      name,
      unit,
      better: better ?? inferDirection(unit) ?? null,
      role,
      values: [],
    };
    metrics.set(name, metric);
    metric.values.push(convertUnit(reading, metric.unit));
  }
  return Array.from(metrics.values(), (metric) => ({ ...metric, value: computeMedian(metric.values) }));
}
