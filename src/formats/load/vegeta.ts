import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { createHistogram, summarizeHistogram } from "../histograms.ts";
import type { Reader, Reading } from "../reader.ts";
import { createLoadReadings } from "./load-report.ts";

const latencySchema = z.number().transform((nanoseconds) => nanoseconds / 1e6);
const reportSchema = z.object({
  latencies: z.object({
    mean: latencySchema,
    "50th": latencySchema,
    "90th": latencySchema.optional(),
    "99th": latencySchema,
  }),
  earliest: z.string(),
  requests: z.number(),
  /** Successful requests per second. */
  throughput: z.number(),
  success: z.number(),
});

/** One request, as `vegeta encode` prints it. */
const resultSchema = z.object({
  seq: z.number(),
  code: z.number(),
  timestamp: z.iso.datetime({ offset: true }).transform(Date.parse),
  latency: latencySchema,
  error: z.string(),
});
type AttackResult = z.infer<typeof resultSchema>;

const RESULT_SIGNATURE = /\{"attack":"[^\n]{0,200}?","seq":\d/;
const SIGNATURE = /"latencies"\s*:\s*\{\s*"total"/;

function readReport({ latencies, requests, throughput, success }: z.infer<typeof reportSchema>): Reading[] {
  return createLoadReadings({
    requestsPerSecond: throughput,
    meanLatency: latencies.mean,
    latencyPercentiles: { 50: latencies["50th"], 90: latencies["90th"], 99: latencies["99th"] },
    successCount: Math.round(success * requests),
    attemptCount: requests,
    mayBeRateLimited: true,
  });
}

/** Results are in order of completion, so a new attack starts where a sequence number recurs. */
function splitAttacks(results: readonly AttackResult[]): AttackResult[][] {
  const attacks: Map<number, AttackResult>[] = [];
  for (const result of results) {
    if (attacks.at(-1)?.has(result.seq) !== false) attacks.push(new Map());
    attacks.at(-1)?.set(result.seq, result);
  }
  return attacks.map((attack) => [...attack.values()]);
}

function readAttack(results: readonly AttackResult[]): Reading[] {
  const startMs = results.reduce((min, { timestamp }) => Math.min(min, timestamp), Infinity);
  const endMs = results.reduce((max, { timestamp, latency }) => Math.max(max, timestamp + latency), 0);
  const successCount = results.filter(({ code, error }) => code >= 200 && code < 400 && error === "").length;
  const latencyHistogram = createHistogram(results.map(({ latency }) => latency));
  const { mean, percentiles } = summarizeHistogram(latencyHistogram);
  return createLoadReadings({
    requestsPerSecond: (1000 * successCount) / (endMs - startMs),
    meanLatency: mean,
    latencyPercentiles: percentiles,
    latencyHistogram,
    successCount,
    attemptCount: results.length,
    mayBeRateLimited: true,
  });
}

export const vegetaReader: Reader = {
  name: "vegeta",
  usage: "Pipe `vegeta attack` into `vegeta report -type=json` or `vegeta encode`.",
  detects: (text) => SIGNATURE.test(text) || RESULT_SIGNATURE.test(text),
  read: (text) =>
    RESULT_SIGNATURE.test(text)
      ? splitAttacks(readDocuments(text, RESULT_SIGNATURE, resultSchema)).flatMap(readAttack)
      : readDocuments(text, SIGNATURE, reportSchema)
          // `-every` prints cumulative interim reports of one attack.
          .filter(({ earliest, requests }, index, reports) => {
            const next = reports[index + 1];
            return !(next && next.requests > requests && (requests === 0 || next.earliest === earliest));
          })
          .flatMap(readReport),
};
