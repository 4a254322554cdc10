import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { splitRuns } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

const runSchema = z.object({
  name: z.string(),
  stats: z.object({ avg: z.number(), p99: z.number() }).optional(),
  /** Whatever the benchmark threw. */
  error: z.unknown().optional(),
});
const reportSchema = z.object({
  layout: z.array(z.object({ name: z.string().nullish() })),
  benchmarks: z.array(z.object({ group: z.number(), runs: z.array(runSchema) })),
});
const errorSchema = z.object({ message: z.string() });

const JSON_REPORT = /"layout"\s*:\s*\[\s*\{\s*"name"/;
const HEADER = /^benchmark +avg \(min … max\) +p75 \/ p99/gm;
const RESULT = /^(.*?\S) +([\d.]+) (ps|ns|µs|ms|s|m|h)\/iter /;
const FAILURE = /^(.*?\S) +error: (.*)/;
const SEPARATOR = /^-+ -+$/;
const NANOSECONDS_PER_UNIT: Readonly<Record<string, number>> = {
  ps: 1e-3,
  ns: 1,
  µs: 1e3,
  ms: 1e6,
  s: 1e9,
  m: 6e10,
  h: 3.6e12,
};

function formatName(group: string | null | undefined, name: string): string {
  return group ? `${group} > ${name}` : name;
}

function readJsonReport({ layout, benchmarks }: z.infer<typeof reportSchema>): Reading[] {
  const results = benchmarks.flatMap(({ group, runs }) =>
    runs.map(({ name, stats, error }) => {
      const fullName = formatName(layout[group]?.name, name);
      if (!stats)
        throw createBenchmarkError(fullName, errorSchema.safeParse(error).data?.message ?? String(error));
      return [
        ...createPrimaryReadings(fullName, stats.avg, "ns"),
        ...createSecondaryReadings(`${fullName} p99`, stats.p99, "ns"),
      ];
    }),
  );
  return separateDuplicates(results);
}

function readTextReport(text: string): Reading[] {
  const results: Reading[][] = [];
  const lines = text.split("\n");
  let group: string | undefined;
  for (const [index, line] of lines.entries()) {
    // A separator starts a group, which is named if a title precedes it.
    if (SEPARATOR.test(line)) group = /^• (.*)/.exec(lines[index - 1] ?? "")?.[1];
    const [, name, value, unit = ""] = RESULT.exec(line) ?? [];
    const [, failedName, reason = ""] = FAILURE.exec(line) ?? [];
    if (name) {
      const nanoseconds = parseNumber(value) * (NANOSECONDS_PER_UNIT[unit] ?? Number.NaN);
      results.push(createPrimaryReadings(formatName(group, name), nanoseconds, "ns"));
    } else if (failedName) throw createBenchmarkError(formatName(group, failedName), reason);
  }
  return separateDuplicates(results);
}

export const mitataReader: Reader = {
  name: "mitata",
  usage: 'Call run() with its default format, or with { format: "json" }.',
  detects: (text) => JSON_REPORT.test(text) || text.search(HEADER) >= 0,
  read: (text) => [
    ...readDocuments(text, JSON_REPORT, reportSchema).flatMap(readJsonReport),
    ...splitRuns(text, HEADER).flatMap(readTextReport),
  ],
};
