import type { Role } from "../result/log.ts";
import type { Better } from "../result/verdicts.ts";
import { UserError } from "../util/errors.ts";
import type { Reading } from "./reader.ts";
import { inferDirection } from "./units.ts";

/** One value, a tool's repeats, or null or undefined if the tool omitted it. */
type Values = number | readonly number[] | null | undefined;

export function createReadings(
  role: Role,
  name: string,
  values: Values,
  unit: string,
  better = inferDirection(unit),
): Reading[] {
  return [values ?? []].flat().map((value) => ({ name, value, unit, better, role }));
}

export function createPrimaryReadings(
  name: string,
  values: Values,
  unit: string,
  better?: Better,
): Reading[] {
  return createReadings("primary", name, values, unit, better);
}

export function createSecondaryReadings(
  name: string,
  values: Values,
  unit: string,
  better?: Better,
): Reading[] {
  return createReadings("secondary", name, values, unit, better);
}

/** Under a fixed request rate, throughput cannot show a slowdown until the system saturates, so latency must gate. */
export function getLatencyRole(isRateLimited: boolean): Role {
  return isRateLimited ? "primary" : "secondary";
}

/** Returns the percentage of `attempts` that succeeded. Throws if none did, since nothing was then measured. */
export function createSuccessRate(
  succeeded: number,
  attempts: number,
  attemptNoun: string,
  name = "success rate",
): Reading[] {
  if (attempts <= 0) throw new UserError(`the run made no ${attemptNoun}. Check that the target is up.`);
  if (succeeded <= 0)
    throw new UserError(`all ${attempts} ${attemptNoun} failed, so the run measured nothing.`);
  return [
    {
      name,
      value: 100 * (succeeded / attempts),
      unit: "%",
      better: "higher",
      role: "success",
      count: attempts,
    },
  ];
}

/** Promotes secondary readings to primary if a benchmark reports only counters or tail latencies. */
export function ensurePrimary(readings: Reading[]): Reading[] {
  if (readings.some(({ role }) => role === "primary")) return readings;
  return readings.map((reading) =>
    reading.role === "secondary" ? { ...reading, role: "primary" } : reading,
  );
}

export function createBenchmarkError(name: string, reason: string): UserError {
  return new UserError(`the benchmark "${name}" failed: ${reason.trim().split("\n")[0]}`);
}
