import type { Parameters, Reading } from "./reader.ts";

/** Words that identify a benchmark parameter in a column or file name. Any other word may label a run number. */
export const DEFAULT_SETTINGS: readonly string[] = [
  "threads",
  "clients",
  "connections",
  "concurrency",
  "workers",
  "cpus",
  "cores",
  "size",
  "batch",
  "batch_size",
  "iodepth",
  "params",
  "parameters",
];

export function attachParameters(parameters: Parameters, readings: readonly Reading[]): Reading[] {
  return readings.map((reading) => ({ ...reading, parameters }));
}

/** Formats parameters as `/size=10/threads=4`, sorted by key. */
export function formatParameters(
  parameters: Parameters,
  keys: Iterable<string> = Object.keys(parameters),
): string {
  return [...keys]
    .filter((key) => Object.hasOwn(parameters, key) && parameters[key] !== undefined)
    .sort()
    .map((key) => `/${key}=${parameters[key]}`)
    .join("");
}

/** Appends to each name the parameters that differ between the `allReadings` of that name. */
export function nameByParameters<List extends readonly Reading[]>(
  readings: List,
  allReadings: readonly Reading[] = readings,
): List | Reading[] {
  const metrics = new Map<string, { first: Parameters; differing: Set<string> }>();
  for (const { name, parameters } of allReadings) {
    if (!parameters) continue;
    const metric = metrics.get(name) ?? { first: parameters, differing: new Set() };
    metrics.set(name, metric);
    if (parameters === metric.first) continue;
    for (const key of Object.keys({ ...metric.first, ...parameters })) {
      if (parameters[key] !== metric.first[key]) metric.differing.add(key);
    }
  }
  if (metrics.size === 0) return readings;
  return readings.map((reading) => ({
    ...reading,
    name:
      reading.name + formatParameters(reading.parameters ?? {}, metrics.get(reading.name)?.differing ?? []),
  }));
}
