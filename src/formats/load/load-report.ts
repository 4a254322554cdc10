import type { Histogram } from "../../stats/distribution.ts";
import { attachObservations } from "../histograms.ts";
import type { Reading } from "../reader.ts";
import {
  createPrimaryReadings,
  createReadings,
  createSecondaryReadings,
  createSuccessRate,
  getLatencyRole,
} from "../readings.ts";

/** The summary of one run of a load generator. Latencies are in milliseconds. */
export interface LoadReport {
  readonly requestsPerSecond: number;
  readonly meanLatency: number | null | undefined;
  /** By percentile, such as 99. */
  readonly latencyPercentiles: Readonly<Record<number, number | null | undefined>>;
  readonly latencyHistogram?: Histogram;
  readonly successCount: number;
  readonly attemptCount: number;
  /** False only if the report shows that the request rate was not limited. */
  readonly mayBeRateLimited: boolean;
}

export function createLoadReadings(report: LoadReport): Reading[] {
  return attachObservations(
    report.attemptCount,
    [
      ...createPrimaryReadings("throughput", report.requestsPerSecond, "req/s"),
      ...createReadings(getLatencyRole(report.mayBeRateLimited), "latency mean", report.meanLatency, "ms"),
      ...Object.entries(report.latencyPercentiles).flatMap(([percentile, latency]) =>
        createSecondaryReadings(`latency p${percentile}`, latency, "ms"),
      ),
      ...createSuccessRate(report.successCount, report.attemptCount, "requests"),
    ],
    report.latencyHistogram,
  );
}

/** Sums response counts that are keyed by HTTP status. A status below 400 is a success. */
export function countResponses(countsByStatus: Iterable<readonly [string, number]>): {
  successCount: number;
  responseCount: number;
} {
  const counts = { successCount: 0, responseCount: 0 };
  for (const [status, count] of countsByStatus) {
    counts.responseCount += count;
    if (Number(status) < 400) counts.successCount += count;
  }
  return counts;
}

export function toMilliseconds(seconds: number | null | undefined): number | undefined {
  return typeof seconds === "number" ? 1000 * seconds : undefined;
}
