import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createLoadReadings } from "./load-report.ts";

const reportSchema = z.object({
  url: z.union([z.string(), z.array(z.string())]).optional(),
  connections: z.number(),
  pipelining: z.number().default(1),
  duration: z.number(),
  /** Includes timeouts. */
  errors: z.number(),
  mismatches: z.number().default(0),
  "4xx": z.number(),
  "5xx": z.number(),
  latency: z.object({ average: z.number(), p50: z.number(), p90: z.number(), p99: z.number() }),
  requests: z.object({ total: z.number(), sent: z.number() }),
});

const SIGNATURE = /"non2xx"\s*:/;
/** autocannon truncates each latency to whole milliseconds. */
const LATENCY_RESOLUTION_MS = 1;
/** The report does not record `--overallRate`. Connections that are idle for more of the time imply one. */
const MIN_SATURATED_UTILIZATION = 0.5;

function readReport(report: z.infer<typeof reportSchema>): Reading[] {
  const { connections, pipelining, latency, requests } = report;
  const requestsPerSecond = requests.total / report.duration;
  const maxInFlight = connections * pipelining;
  // Little's law.
  const meanInFlight = (requestsPerSecond * (latency.average + LATENCY_RESOLUTION_MS)) / 1000;
  const isSaturated = meanInFlight >= MIN_SATURATED_UTILIZATION * maxInFlight;
  // A request whose connection the server closes is only in `sent`, which is too high under a rate limit.
  const sentCount = isSaturated ? requests.sent - maxInFlight : 0;
  const path = [report.url ?? []].flat().map((url) => url.replace(/^(?:\w+:\/\/)?[^/]*/, "") || "/");
  return attachParameters(
    { path: path.join(), connections, pipelining },
    createLoadReadings({
      requestsPerSecond,
      meanLatency: latency.average,
      latencyPercentiles: { 50: latency.p50, 90: latency.p90, 99: latency.p99 },
      successCount: requests.total - report["4xx"] - report["5xx"] - report.mismatches,
      attemptCount: Math.max(requests.total + report.errors, sentCount),
      mayBeRateLimited: !isSaturated,
    }),
  );
}

export const autocannonReader: Reader = {
  name: "autocannon",
  usage: "Run it with --json.",
  detects: (text) => SIGNATURE.test(text),
  read: (text) => readDocuments(text, SIGNATURE, reportSchema).flatMap(readReport),
};
