import * as z from "zod";
import { computeHistogramQuantile, type Histogram } from "../../stats/distribution.ts";
import { computeSum } from "../../stats/summary.ts";
import { readDocuments } from "../documents.ts";
import { attachObservations } from "../histograms.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import {
  createBenchmarkError,
  createPrimaryReadings,
  createReadings,
  createSecondaryReadings,
  createSuccessRate,
  getLatencyRole,
} from "../readings.ts";
import { isObject } from "../records.ts";

const latencySchema = z.object({
  mean: z.number(),
  percentile: z.record(z.string(), z.number()).optional(),
  /** Counts by latency, under `--output-format=json+`. fio 2 has another layout. */
  bins: z.record(z.string(), z.number()).optional(),
});

/** fio 3 gives latencies in nanoseconds, under keys that end in `_ns`; fio 2 gives microseconds. */
const transferSchema = z
  .object({
    iops: z.number(),
    bw: z.number(),
    runtime: z.number(),
    lat_ns: latencySchema.optional(),
    clat_ns: latencySchema.optional(),
    lat: latencySchema.optional(),
    clat: latencySchema.optional(),
  })
  .transform(({ iops, bw, runtime, lat_ns, clat_ns, lat, clat }) => {
    const perMicrosecond = lat_ns ? 1000 : 1;
    const p99 = ((clat_ns ?? clat)?.percentile ?? lat_ns?.percentile)?.["99.000000"] ?? 0;
    const mean = (lat_ns ?? lat)?.mean ?? 0;
    return {
      iops,
      bw,
      runtime,
      count: (iops * runtime) / 1000,
      mean: mean / perMicrosecond,
      p99: p99 / perMicrosecond,
      histogram: Object.entries(clat_ns?.bins ?? lat_ns?.bins ?? {}).map(
        ([nanoseconds, count]) => [Number(nanoseconds) / 1000, count] as const,
      ),
    };
  });
type Transfer = z.infer<typeof transferSchema>;

const optionsSchema = z.record(z.string(), z.coerce.string()).default({});
const jobSchema = z.object({
  jobname: z.string(),
  groupid: z.number(),
  error: z.number(),
  /** Present only under continue_on_error. */
  total_err: z.number().optional(),
  "job options": optionsSchema,
  read: transferSchema.optional(),
  write: transferSchema.optional(),
  trim: transferSchema.optional(),
  mixed: transferSchema.optional(),
});
type Job = z.infer<typeof jobSchema>;

/** Under `--client`, the jobs of all servers are in `client_stats`, followed by their sum. */
function normalizeClientReport(report: unknown): unknown {
  if (!isObject(report) || !Array.isArray(report.client_stats)) return report;
  const jobs = report.client_stats.filter((job) => job?.jobname !== "All clients");
  // With several servers, recent versions list each server's global options.
  const [globalOptions] = [report["global options"]].flat();
  return { ...report, jobs, "global options": globalOptions };
}

const reportSchema = z.preprocess(
  normalizeClientReport,
  z.object({
    timestamp_ms: z.number().default(0),
    "global options": optionsSchema,
    jobs: z.array(jobSchema),
  }),
);
type Report = z.infer<typeof reportSchema>;

const SIGNATURE = /"fio version"\s*:/;
const IO_DIRECTIONS = ["read", "write", "trim", "mixed"] as const;

function sumBy<T>(items: readonly T[], measure: (item: T) => number): number {
  return computeSum(items.map(measure));
}

function readTransfers(name: string, transfers: readonly Transfer[], isRateLimited: boolean): Reading[] {
  const iops = sumBy(transfers, (transfer) => transfer.iops);
  if (iops === 0) return [];
  // Latencies are 0 where the job turned them off.
  const mean = sumBy(transfers, (transfer) => transfer.mean * (transfer.iops / iops)) || undefined;
  const hasHistograms = transfers.every((transfer) => transfer.iops === 0 || transfer.histogram.length > 0);
  const histogram: Histogram = hasHistograms ? transfers.flatMap((transfer) => transfer.histogram) : [];
  const p99 = hasHistograms
    ? computeHistogramQuantile(histogram, 0.99)
    : transfers.reduce((worst, transfer) => Math.max(worst, transfer.p99), 0) || undefined;
  const readings = [
    ...createPrimaryReadings(name, iops, "IOPS"),
    ...createSecondaryReadings(
      `${name} bandwidth`,
      sumBy(transfers, (transfer) => transfer.bw),
      "KiB/s",
    ),
    ...createReadings(getLatencyRole(isRateLimited), `${name} latency mean`, mean, "µs"),
    ...createSecondaryReadings(`${name} latency p99`, p99, "µs"),
  ];
  return attachObservations(
    sumBy(transfers, (transfer) => transfer.count),
    readings,
    histogram,
  );
}

/** The clones of a job, from `numjobs` or on several servers, run concurrently, so their rates are summed. */
function readClones(
  clones: readonly [Job, ...Job[]],
  globalOptions: Readonly<Record<string, string>>,
): Reading[] {
  const [{ jobname, groupid, "job options": jobOptions }] = clones;
  const failed = clones.find((job) => job.error !== 0 && job.total_err === undefined);
  if (failed) throw createBenchmarkError(jobname, `fio reports error ${failed.error}.`);
  const options = { ...globalOptions, ...jobOptions };
  const getTransfers = (kind: (typeof IO_DIRECTIONS)[number]): Transfer[] =>
    clones.flatMap((job) => job[kind] ?? []);
  const completed = sumBy(IO_DIRECTIONS.flatMap(getTransfers), (transfer) => transfer.count);
  const attempts = completed + sumBy(clones, (job) => job.total_err ?? 0);
  const { rw, bs, iodepth, numjobs, rate, rate_iops } = options;
  return attachParameters({ group: groupid, rw, bs, iodepth, numjobs }, [
    ...IO_DIRECTIONS.flatMap((kind) =>
      readTransfers(`${jobname} ${kind}`, getTransfers(kind), Boolean(rate ?? rate_iops)),
    ),
    ...createSuccessRate(completed, attempts, `I/O requests in "${jobname}"`, `${jobname} success rate`),
  ]);
}

/** --status-interval prints the totals so far. The next report then covers more time than has passed since. */
function isInterim(report: Report, next: Report | undefined): boolean {
  const joinJobNames = ({ jobs }: Report): string =>
    [...new Set(jobs.map(({ jobname }) => jobname))].join("\n");
  if (!next || joinJobNames(next) !== joinJobNames(report)) return false;
  const gap = next.timestamp_ms - report.timestamp_ms;
  // Groups run one after another, and a group's jobs run concurrently.
  const runtimes = new Map<number, number>();
  for (const job of next.jobs) {
    const jobRuntimes = IO_DIRECTIONS.map((kind) => job[kind]?.runtime ?? 0);
    runtimes.set(job.groupid, Math.max(runtimes.get(job.groupid) ?? 0, ...jobRuntimes));
  }
  return gap > 0 && gap < computeSum([...runtimes.values()]);
}

function readReport(report: Report): Reading[] {
  const jobs = new Map<string, [Job, ...Job[]]>();
  for (const job of report.jobs) {
    // Jobs of the same name that differ in these options are different workloads, not clones.
    const { rw, bs, iodepth } = job["job options"];
    const key = JSON.stringify([job.groupid, job.jobname, rw, bs, iodepth]);
    if (jobs.has(key)) jobs.get(key)?.push(job);
    else jobs.set(key, [job]);
  }
  return [...jobs.values()].flatMap((clones) => readClones(clones, report["global options"]));
}

export const fioReader: Reader = {
  name: "fio",
  usage: "Run it with --output-format=json.",
  detects: (text) => SIGNATURE.test(text),
  read: (text) =>
    readDocuments(text, SIGNATURE, reportSchema)
      .filter((report, index, all) => !isInterim(report, all[index + 1]))
      .flatMap(readReport),
};
