import * as z from "zod";
import { UserError } from "../../util/errors.ts";
import { readDocuments } from "../documents.ts";
import { attachObservations } from "../histograms.ts";
import type { Reader, Reading } from "../reader.ts";
import { createReadings, createSecondaryReadings, createSuccessRate } from "../readings.ts";
import { createRecordSchema } from "../records.ts";

const valuesSchema = createRecordSchema(z.number());

/** `handleSummary` nests a metric's statistics under `values`; --summary-export does not, and has no `contains`. */
const metricSchema = z
  .looseObject({ contains: z.string().optional(), values: valuesSchema.optional() })
  .transform(({ contains, values, ...rest }) => ({
    contains,
    values:
      values ??
      Object.fromEntries(
        Object.entries(rest).filter((entry): entry is [string, number] => typeof entry[1] === "number"),
      ),
  }));
type Metric = z.infer<typeof metricSchema>;

const metricListSchema = z.array(
  z.object({ name: z.string(), type: z.string(), contains: z.string(), values: valuesSchema }),
);
/** What --new-machine-readable-summary writes. */
const versionedSummarySchema = z.object({
  config: z.object({ duration: z.number() }),
  results: z.object({
    metrics: metricListSchema,
    checks: z.object({ metrics: metricListSchema.nullish() }).nullish(),
  }),
});

const SIGNATURE = /"(?:iterations|iteration_duration|data_sent)"\s*:\s*\{/;
const VERSIONED_SIGNATURE = /"k6Version"\s*:/;
const BUILT_IN_TIME =
  /^(?:http_req_|grpc_req_|ws_(?:connecting|ping)|(?:iteration|group|ws_session)_duration)/;
const RATE_UNITS = new Map([
  ["http_reqs", "req/s"],
  ["grpc_reqs", "req/s"],
  ["iterations", "iterations/s"],
  ["data_sent", "B/s"],
  ["data_received", "B/s"],
]);

function readMetric(name: string, { contains, values }: Metric, gating: ReadonlySet<string>): Reading[] {
  const { count, rate, value, passes, fails = 0 } = values;
  const role = gating.has(name) ? "primary" : "secondary";
  if (passes !== undefined) {
    // A "pass" of http_req_failed is a request that failed.
    if (name === "http_req_failed") return createSuccessRate(fails, passes + fails, "requests");
    if (passes + fails === 0) return [];
    if (name === "checks") return createSuccessRate(passes, passes + fails, "checks", "checks success rate");
    return createSecondaryReadings(name, passes / (passes + fails), "ratio");
  }
  if (rate !== undefined) {
    const unit = RATE_UNITS.get(name);
    if (unit) return createReadings(role, name, rate, unit);
    return createSecondaryReadings(name, count, "", name === "dropped_iterations" ? "lower" : undefined);
  }
  const unit = contains === "time" || BUILT_IN_TIME.test(name) ? "ms" : "";
  if (value !== undefined)
    return /^vus(?:_max)?$/.test(name) ? [] : createSecondaryReadings(name, value, unit);
  const percentiles = Object.keys(values)
    .filter((key) => key.startsWith("p("))
    .sort();
  // summaryTrendStats may omit the median and the mean, and latency must still gate.
  const typical = ["med", "avg", "p(50)", ...percentiles].find((key) => key in values) ?? "med";
  return [
    ...createReadings(role, `${name} ${typical}`, values[typical], unit),
    ...percentiles
      .filter((key) => key !== typical)
      .flatMap((key) => createSecondaryReadings(`${name} ${key}`, values[key], unit)),
  ];
}

function readSummary(metrics: Readonly<Record<string, Metric>>): Reading[] {
  if (!metrics.iterations?.values.count)
    throw new UserError("the run completed no iterations, so it measured nothing.");
  const protocols = ["http", "grpc"].filter((protocol) => `${protocol}_req_duration` in metrics);
  const times =
    protocols.length > 0 ? protocols.map((protocol) => `${protocol}_req_duration`) : ["iteration_duration"];
  const gating = new Set(["iterations", ...times]);
  const readings = Object.entries(metrics)
    .sort(([a], [b]) => a.localeCompare(b, "en"))
    .flatMap(([name, metric]) => readMetric(name, metric, gating));
  return attachObservations(metrics.iterations.values.count, readings);
}

/** Converts to the older summary's fields, so that both summaries give the same metrics. */
function convertVersionedSummary({
  config,
  results,
}: z.infer<typeof versionedSummarySchema>): Record<string, Metric> {
  const checks = (results.checks?.metrics ?? []).filter(({ name }) => name === "checks_succeeded");
  return Object.fromEntries(
    [...results.metrics, ...checks.map((metric) => ({ ...metric, name: "checks" }))].map(
      ({ name, type, contains, values }) => {
        const { count = 0, matches = 0, total = 0 } = values;
        if (type === "counter") return [name, { contains, values: { count, rate: count / config.duration } }];
        return [
          name,
          { contains, values: type === "rate" ? { passes: matches, fails: total - matches } : values },
        ];
      },
    ),
  );
}

export const k6Reader: Reader = {
  name: "k6",
  usage: "Run it with --summary-export FILE, and read that file.",
  detects: (text) => (SIGNATURE.test(text) || VERSIONED_SIGNATURE.test(text)) && text.includes('"metrics"'),
  read: (text) =>
    [
      ...readDocuments(text, SIGNATURE, z.object({ metrics: createRecordSchema(metricSchema) })).map(
        ({ metrics }) => metrics,
      ),
      ...readDocuments(text, VERSIONED_SIGNATURE, versionedSummarySchema).map(convertVersionedSummary),
    ].flatMap(readSummary),
};
