import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { separateDuplicatesAcrossRuns } from "../duplicates.ts";
import { findText } from "../lines.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createReadings, createSecondaryReadings, ensurePrimary } from "../readings.ts";

const levelSchema = z.looseObject({
  ops_per_sec: z.number(),
  ops_per_sec_values: z.array(z.number()).min(1).optional(),
});

/** Results by thread count. Old files keep a start and an end time among them. */
const testSchema = z.object({
  name: z.string(),
  results: z.looseRecord(z.string().regex(/^\d+$/), levelSchema),
});

const SIGNATURE = /"ops_per_sec"\s*:/;
/** DSI's own canaries, which measure the machine. */
const CANARY = /^(?:canary_|fio_|NetworkBandwidth$)/;

/** DSI stores every value as `ops_per_sec`, whatever its unit, and negates most lower-is-better values. */
function inferUnit(test: string, isNegated: boolean): string {
  if (isNegated) return findText(test, /_(ms|us|ns)$/) ?? "";
  if (/^fio_.*_[cs]?lat_/.test(test)) return "µs";
  if (/^fio_.*_iops$/.test(test)) return "IOPS";
  return test === "NetworkBandwidth" ? "bit/s" : "ops/s";
}

function readLevel(test: string, threads: string, level: z.infer<typeof levelSchema>): Reading[] {
  const name = `${test}/threads=${threads}`;
  if (level.ops_per_sec === 0) throw createBenchmarkError(name, "it completed no operations.");
  const isNegated = level.ops_per_sec < 0;
  const values = (level.ops_per_sec_values ?? [level.ops_per_sec]).map(Math.abs);
  const role = CANARY.test(test) ? "secondary" : "primary";
  return [
    ...createReadings(role, name, values, inferUnit(test, isNegated), isNegated ? "lower" : undefined),
    ...Object.entries(level).flatMap(([key, value]) => {
      const unit = key.endsWith("_lag") ? "s" : findText(key, /_latency_(ms|us)$/);
      return unit && typeof value === "number" ? createSecondaryReadings(`${name} ${key}`, value, unit) : [];
    }),
  ];
}

function readTest({ name, results }: z.infer<typeof testSchema>): Reading[][] {
  return Object.entries(results)
    .filter(([threads]) => /^\d+$/.test(threads))
    .map(([threads, level]) => readLevel(name, threads, level));
}

export const dsiReader: Reader = {
  name: "dsi",
  usage: "Read the perf.json that DSI writes.",
  detects: (text) => SIGNATURE.test(text) && /"results"\s*:\s*\{/.test(text),
  read: (text) =>
    readDocuments(text, SIGNATURE, z.object({ results: z.array(testSchema) })).flatMap(({ results }) =>
      ensurePrimary(separateDuplicatesAcrossRuns(results.flatMap(readTest))),
    ),
};
