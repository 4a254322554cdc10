import * as z from "zod";
import { computeSum } from "../../stats/summary.ts";
import { readDocuments } from "../documents.ts";
import type { Reader, Reading } from "../reader.ts";
import { createRecordSchema } from "../records.ts";
import { countResponses, createLoadReadings, toMilliseconds } from "./load-report.ts";

/** Times are in seconds, and null if no request got a response. */
const reportSchema = z.object({
  summary: z.object({ requestsPerSec: z.number(), average: z.number().nullable() }),
  latencyPercentiles: createRecordSchema(z.number().nullable()),
  statusCodeDistribution: createRecordSchema(z.number()),
  errorDistribution: createRecordSchema(z.number()),
});

const SIGNATURE = /"statusCodeDistribution"\s*:/;
/** The key that counts the requests in flight when `-z` expires. The server did not fail them. */
const DEADLINE_KEY = "aborted due to deadline";

/** oha's own `successRate` counts a response of any status as a success, so it is not used. */
function readReport(report: z.infer<typeof reportSchema>): Reading[] {
  const { p50, p90, p99 } = report.latencyPercentiles;
  const { successCount, responseCount } = countResponses(Object.entries(report.statusCodeDistribution));
  const errors = Object.entries(report.errorDistribution).filter(([key]) => key !== DEADLINE_KEY);
  return createLoadReadings({
    requestsPerSecond: report.summary.requestsPerSec,
    meanLatency: toMilliseconds(report.summary.average),
    latencyPercentiles: { 50: toMilliseconds(p50), 90: toMilliseconds(p90), 99: toMilliseconds(p99) },
    successCount,
    attemptCount: responseCount + computeSum(errors.map(([, count]) => count)),
    mayBeRateLimited: true,
  });
}

export const ohaReader: Reader = {
  name: "oha",
  usage: "Run it with --no-tui --output-format json.",
  detects: (text) => SIGNATURE.test(text),
  read: (text) => readDocuments(text, SIGNATURE, reportSchema).flatMap(readReport),
};
