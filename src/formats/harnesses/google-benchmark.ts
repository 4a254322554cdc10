import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { createTruncationError } from "../lines.ts";
import { qualifyAmbiguousNames } from "../outputs.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";
import { createRecordSchema, isObject } from "../records.ts";

const fieldsSchema = z.object({
  name: z.string(),
  run_name: z.string().optional(),
  run_type: z.string().optional(),
  aggregate_name: z.string().optional(),
  family_index: z.number().optional(),
  per_family_instance_index: z.number().optional(),
  repetition_index: z.number().optional(),
  error_occurred: z.boolean().optional(),
  error_message: z.string().optional(),
  skipped: z.boolean().optional(),
  time_unit: z.string().default("ns"),
  fields: createRecordSchema(z.unknown()),
});
/** User counters are top-level keys of the row, with arbitrary names. */
const rowSchema = z.preprocess((row) => (isObject(row) ? { ...row, fields: row } : row), fieldsSchema);
type Row = z.infer<typeof rowSchema>;
const reportSchema = z.object({
  context: z.object({ executable: z.string().optional() }).optional(),
  benchmarks: z.array(rowSchema),
});

const SIGNATURE = /"real_time"\s*:/;
const AGGREGATE_SUFFIX = /_(mean|median|stddev|cv|BigO|RMS)$/;
const RESERVED_KEYS =
  /^(?:real_time|iterations|threads|repetitions|(?:repetition|family|per_family_instance)_index)$/;
const COUNTER_UNITS = new Map([
  ["bytes_per_second", "B/s"],
  ["items_per_second", "items/s"],
  ["allocs_per_iter", "allocs/op"],
]);

/** Before version 1.5, only a name suffix marks an aggregate, and a benchmark's name may have the same suffix. */
function identifyRow(row: Row, names: ReadonlySet<string>): { name: string; aggregate?: string } {
  const stem = row.name.replace(AGGREGATE_SUFFIX, "");
  const isAggregate = row.run_type
    ? row.run_type === "aggregate"
    : stem !== row.name && (names.has(`${stem}_stddev`) || names.has(`${stem}_RMS`));
  if (!isAggregate) return { name: row.name };
  return { name: row.run_name ?? stem, aggregate: row.aggregate_name ?? row.name.slice(stem.length + 1) };
}

function readRow(name: string, row: Row): Reading[] {
  const { real_time: time } = row.fields;
  if (typeof time !== "number") throw createTruncationError(`a time for "${name}"`);
  const counters = Object.entries(row.fields).flatMap(([key, value]) => {
    if (typeof value !== "number" || RESERVED_KEYS.test(key)) return [];
    return createSecondaryReadings(
      `${name} ${key}`,
      value,
      key === "cpu_time" ? row.time_unit : (COUNTER_UNITS.get(key) ?? ""),
    );
  });
  return [...createPrimaryReadings(name, time, row.time_unit), ...counters];
}

function readRows(allRows: readonly Row[]): Reading[] {
  const failed = allRows.find((row) => row.error_occurred);
  if (failed) throw createBenchmarkError(failed.name, failed.error_message ?? "it gave no reason");
  const names = new Set(allRows.map((row) => row.name));
  const rows = allRows.filter((row) => !row.skipped).map((row) => ({ row, ...identifyRow(row, names) }));
  const instances: { name: string; rows: typeof rows }[] = [];
  const latestInstances = new Map<string, (typeof instances)[number]>();
  for (const entry of rows) {
    const { name, row, aggregate } = entry;
    const key = `${name}\n${row.family_index}\n${row.per_family_instance_index}`;
    let instance = latestInstances.get(key);
    // Before version 1.6, rows have no family index, and only a second repetition 0 reveals a duplicate name.
    if (
      !instance ||
      (row.family_index === undefined && row.repetition_index === 0 && aggregate === undefined)
    ) {
      instance = { name, rows: [] };
      instances.push(instance);
      latestInstances.set(key, instance);
    }
    instance.rows.push(entry);
  }
  // Random interleaving shuffles the rows, and occurrences must be numbered in registration order.
  const getIndex = (
    { rows }: (typeof instances)[number],
    key: "family_index" | "per_family_instance_index",
  ): number => rows[0]?.row[key] ?? 0;
  instances.sort(
    (a, b) =>
      getIndex(a, "family_index") - getIndex(b, "family_index") ||
      getIndex(a, "per_family_instance_index") - getIndex(b, "per_family_instance_index"),
  );
  return separateDuplicates(
    instances.map(({ name, rows }) => {
      const repetitions = rows.filter(({ aggregate }) => aggregate === undefined);
      // Under --benchmark_report_aggregates_only, the median replaces the omitted repetitions.
      const selected =
        repetitions.length > 0 ? repetitions : rows.filter(({ aggregate }) => aggregate === "median");
      return selected.flatMap(({ row }) => readRow(name, row));
    }),
  );
}

/** Different executables may register the same name. Each side has its own directory, so only the base name counts. */
function readReport({ context, benchmarks }: z.infer<typeof reportSchema>): Reading[] {
  const executable = context?.executable?.split(/[/\\]/).at(-1);
  const readings = readRows(benchmarks);
  if (executable === undefined) return readings;
  return readings.map((reading) => ({
    ...reading,
    qualifiedName: `${reading.name}/executable=${executable}`,
  }));
}

export const googleBenchmarkReader: Reader = {
  name: "google-benchmark",
  usage: "Run it with --benchmark_format=json, or read the file of --benchmark_out.",
  detects: (text) => SIGNATURE.test(text) && text.includes('"benchmarks"'),
  read: (text) => qualifyAmbiguousNames(readDocuments(text, SIGNATURE, reportSchema).flatMap(readReport)),
};
