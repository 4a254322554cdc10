import * as z from "zod";
import { UserError } from "../../util/errors.ts";
import { readDocuments } from "../documents.ts";
import { decodeHdrHistogram } from "../histograms.ts";
import { rejectFailure } from "../lines.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createSecondaryReadings } from "../readings.ts";
import { createRecordSchema } from "../records.ts";
import { createLoadReadings } from "./load-report.ts";

const commandSchema = z.object({
  Count: z.number(),
  "Ops/sec": z.number(),
  "Average Latency": z.number(),
  "Connection Errors": z.number().default(0),
  /** Error replies, which `Count` includes. Written only under --retry-on-error. */
  Errors: z.number().optional(),
  "Retry Attempts": z.number().default(0),
  "Percentile Latencies": createRecordSchema(z.unknown()).default({}),
});
const configurationSchema = z.object({
  threads: z.number(),
  clients: z.number(),
  pipeline: z.number(),
  ratio: z.string(),
  data_size: z.number(),
  rate_limit: z.number().default(0),
  run_count: z.number().default(1),
});
/** The section's name depends on --run-count. The best and worst runs are not samples. */
const SECTION_NAME = /^(?:ALL STATS|AGGREGATED AVERAGE RESULTS)/;
const reportSchema = z
  .looseObject({ configuration: configurationSchema })
  .transform(({ configuration, ...sections }): unknown => ({
    configuration,
    statistics: Object.entries(sections).find(([name]) => SECTION_NAME.test(name))?.[1],
  }))
  .pipe(
    z.object({ configuration: configurationSchema, statistics: z.looseObject({ Totals: commandSchema }) }),
  );

const SIGNATURE = /"key_pattern"\s*:/;

/** The first line of each invocation's standard error that is always printed. */
const LOG_START = /^(?=\[RUN #1\] Preparing benchmark client)/m;
const LOGGED_ERROR = / handle error response: /g;
const histogramSchema = z.object({ "Compressed Histogram": z.string() });

/** `loggedErrorCount` is undefined if the text lacks the tool's standard error. */
function readReport(
  { configuration, statistics }: z.infer<typeof reportSchema>,
  loggedErrorCount: number | undefined,
): Reading[] {
  const { rate_limit: rateLimit, run_count: runCount, ...parameters } = configuration;
  const { Totals: totals, ...sections } = statistics;
  const errorCount =
    totals.Errors ?? (loggedErrorCount === undefined ? undefined : loggedErrorCount / runCount);
  if (errorCount === undefined) {
    throw new UserError(
      "the report counts error replies as successes, so a failing server would look fast. Run memtier_benchmark with " +
        "`--retry-on-error --max-retries 0`. Before version 2.4, read its standard error too: `memtier_benchmark --json-out-file out.json 2>&1 && cat out.json`.",
    );
  }
  const encoded = histogramSchema.safeParse(totals["Percentile Latencies"]["Histogram log format"]).data;
  const getPercentile = (rank: number): number | undefined => {
    const entries = Object.entries(totals["Percentile Latencies"]);
    return z.number().safeParse(entries.find(([key]) => Number(key.slice(1)) === rank)?.[1]).data;
  };
  return attachParameters(parameters, [
    ...createLoadReadings({
      requestsPerSecond: totals["Ops/sec"],
      meanLatency: totals["Average Latency"],
      latencyPercentiles: { 50: getPercentile(50), 99: getPercentile(99) },
      // The histogram is in microseconds.
      latencyHistogram: encoded && decodeHdrHistogram(encoded["Compressed Histogram"], 1000),
      successCount: totals.Count - errorCount,
      attemptCount: totals.Count + totals["Connection Errors"] + totals["Retry Attempts"],
      mayBeRateLimited: rateLimit > 0,
    }),
    ...Object.entries(sections).flatMap(([name, section]) => {
      const command = commandSchema.safeParse(section).data;
      return command?.Count
        ? createSecondaryReadings(`${name} latency mean`, command["Average Latency"], "ms")
        : [];
    }),
  ]);
}

export const memtierReader: Reader = {
  name: "memtier-benchmark",
  usage: "Run it with --retry-on-error --max-retries 0 --json-out-file FILE, and read that file.",
  detects: (text) => SIGNATURE.test(text),
  read(text) {
    rejectFailure(text, /"FATAL_ERROR"|"Interrupted": "true"/);
    return text.split(LOG_START).flatMap((part) => {
      const loggedErrorCount = LOG_START.test(part) ? (part.match(LOGGED_ERROR)?.length ?? 0) : undefined;
      return readDocuments(part, SIGNATURE, reportSchema).flatMap((report) =>
        readReport(report, loggedErrorCount),
      );
    });
  },
};
