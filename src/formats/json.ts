import * as z from "zod";
import { DIRECTIONS } from "../result/verdicts.ts";
import { countObservations } from "../stats/distribution.ts";
import { UserError } from "../util/errors.ts";
import { hasDocument, readDocuments } from "./documents.ts";
import { attachObservations, createHistogram, decodeHdrHistogram, summarizeHistogram } from "./histograms.ts";
import { getLineNumber } from "./lines.ts";
import { quoteExcerpt } from "./numbers.ts";
import type { Reader, Reading } from "./reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "./readings.ts";
import { isObject } from "./records.ts";
import { LineError } from "./source.ts";
import { getTimeExponent } from "./units.ts";

const VALUE_KEYS = ["value", "latencies", "histogram"];
const VALUE_KEY = `(?:${VALUE_KEYS.join("|")})`;
const KEYS = ["name", ...VALUE_KEYS, "unit", "better"];
const USAGE =
  'Print a list such as [{"name": "insert", "value": 51234, "unit": "ops/s"}], starting on a line of its own.';

const latencySchema = z.number().nonnegative();
const commonFields = {
  name: z.string().min(1),
  unit: z.string().default(""),
  better: z.string().trim().toLowerCase().pipe(z.enum(DIRECTIONS)).optional(),
};
const typedEntrySchema = z.discriminatedUnion("kind", [
  z.object({
    ...commonFields,
    kind: z.literal("value"),
    value: z.preprocess(parseQuotedNumber, z.number()),
    count: z.number().optional(),
  }),
  z.object({ ...commonFields, kind: z.literal("latencies"), latencies: z.array(latencySchema) }),
  z.object({
    ...commonFields,
    kind: z.literal("histogram"),
    histogram: z.union([z.string(), z.array(z.tuple([latencySchema, z.number().nonnegative()]))], {
      error: "expected a list of [latency, count] pairs, or a base64 HdrHistogram.",
    }),
  }),
]);

const entrySchema = z.preprocess((json, context) => {
  if (!isObject(json)) return json;
  const entry = normalizeFields(json);
  // A mistyped key would lose the direction, and the unit's direction would apply instead.
  const misnamedKey = entry.better
    ? undefined
    : Object.keys(json).find((key) => isMisnamedDirection(key, json[key]));
  if (misnamedKey)
    context.addIssue({ code: "custom", message: `rename ${quoteExcerpt(misnamedKey)} to "better".` });
  return { ...entry, kind: VALUE_KEYS.find((key) => entry[key] != null) ?? "value" };
}, typedEntrySchema);
const documentSchema = z.preprocess((json) => (Array.isArray(json) ? json : [json]), z.array(entrySchema));

const createKeyLookaheads = (...keys: string[]): string =>
  keys.map((key) => `(?=[^{}]{0,1000}"${key}"\\s*:)`).join("");
/** An entry outside an array needs a unit or a direction, to distinguish it from a JSON log line. */
const COMPLETE_ENTRY = String.raw`\{${createKeyLookaheads("name", VALUE_KEY, "(?:unit|better)")}`;
const LIST_OR_ENTRY = new RegExp(String.raw`^\s*(?:\[[^]*"(?:name|value)"\s*:|${COMPLETE_ENTRY})`, "i");
const DOCUMENT_START = new RegExp(
  String.raw`^\s*(?:\[\s*\{(?:\s*"(?:name|${VALUE_KEY}|unit|better|range|extra)"|${createKeyLookaheads("name", "value")})|${COMPLETE_ENTRY})`,
  "i",
);
const SIGNATURE = {
  test: (json: string): boolean => LIST_OR_ENTRY.test(json) || isSingleEntry(tryParseJson(json)),
};

export const jsonReader: Reader = {
  name: "json",
  usage: USAGE,
  detects: (text) => new RegExp(`"${VALUE_KEY}"\\s*:`, "i").test(text) && hasDocument(text, DOCUMENT_START),
  read(text) {
    const readings = readDocuments(text, SIGNATURE, documentSchema).flat().flatMap(readEntry);
    if (readings.length > 0) rejectUnreadEntries(text, readings);
    return readings;
  },
};

/** Its custom format is the native one without `better`, and `auto` reads it as that. */
export const githubActionBenchmarkReader: Reader = {
  ...jsonReader,
  name: "github-action-benchmark",
  detects: () => false,
};

function readEntry(entry: z.infer<typeof typedEntrySchema>): Reading[] {
  const { name, unit, better } = entry;
  if (entry.kind === "value")
    return [{ name, value: entry.value, unit, better, role: "primary", count: entry.count }];
  const given = entry.kind === "latencies" ? createHistogram(entry.latencies) : entry.histogram;
  const histogram = typeof given === "string" ? decodeHdrHistogram(given) : given;
  const count = countObservations(histogram);
  if (count === 0) throw new UserError(`"${name}" has no latencies, so nothing was measured.`);
  if (getTimeExponent(unit) !== 1)
    throw new UserError(`the \`${entry.kind}\` of "${name}" needs a \`unit\` of time, such as "ms".`);
  const { mean, percentiles } = summarizeHistogram(histogram);
  const readings = [
    ...createPrimaryReadings(`${name} mean`, mean, unit),
    ...Object.entries(percentiles).flatMap(([rank, value]) =>
      createSecondaryReadings(`${name} p${rank}`, value, unit),
    ),
  ];
  return attachObservations(count, readings, histogram);
}

/** Shell scripts often quote a number, and github-action-benchmark accepts that. Other text is left to fail validation. */
function parseQuotedNumber(value: unknown): unknown {
  const isDecimal =
    typeof value === "string" && /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(value.trim());
  return isDecimal ? Number(value) : value;
}

/** Accepts serialized structs: keys in any letter case, and null or an empty string for an unset field. */
function normalizeFields(json: Readonly<Record<string, unknown>>): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const [rawKey, value] of Object.entries(json)) {
    const key = rawKey.toLowerCase();
    const isUnset = (key === "unit" || key === "better") && (value === null || value === "");
    if (KEYS.includes(key) && !isUnset) fields[key] = value;
    if (key === "count" && typeof value === "number") fields.count = value;
  }
  return fields;
}

function isMisnamedDirection(key: string, value: unknown): boolean {
  return DIRECTIONS.some((direction) => direction === value) && !KEYS.includes(key.toLowerCase());
}

function tryParseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Matches a complete entry, or an incomplete one: an object with `name` and no keys outside `KEYS`. */
function isSingleEntry(json: unknown): boolean {
  if (!isObject(json)) return false;
  const keys = Object.keys(json).map((key) => key.toLowerCase());
  if (!keys.includes("name") || keys.length < 2) return false;
  const isComplete =
    VALUE_KEYS.some((key) => keys.includes(key)) && (keys.includes("unit") || keys.includes("better"));
  return isComplete || keys.every((key) => KEYS.includes(key));
}

/** An entry that shares its line with other output is skipped as a log line, and its metric would go ungated. */
function rejectUnreadEntries(text: string, readings: readonly Reading[]): void {
  if (text.match(new RegExp(`"${VALUE_KEY}"\\s*:`, "gi"))?.length === readings.length) return;
  const names = new Set(readings.map(({ name }) => name));
  for (const match of text.matchAll(new RegExp(`${COMPLETE_ENTRY}[^{}]{0,3000}\\}`, "gi"))) {
    const json = tryParseJson(match[0]);
    const { name, value, latencies, histogram } = isObject(json) ? normalizeFields(json) : {};
    const hasValue = typeof parseQuotedNumber(value) === "number" || Array.isArray(latencies ?? histogram);
    if (typeof name !== "string" || !hasValue || names.has(name) || (!value && names.has(`${name} mean`)))
      continue;
    throw new LineError(
      getLineNumber(text, match.index),
      `the metric ${quoteExcerpt(name)} is inside other output, where it cannot be read. ${USAGE}`,
    );
  }
}
