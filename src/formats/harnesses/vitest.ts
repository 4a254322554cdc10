import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

const timesSchema = z.object({ mean: z.number().optional(), p99: z.number().optional() });

/** `--outputJson`, up to Vitest 4. */
const benchReportSchema = z.object({
  files: z.array(
    z.object({
      groups: z.array(
        z.object({ fullName: z.string(), benchmarks: z.array(timesSchema.extend({ name: z.string() })) }),
      ),
    }),
  ),
});

const testSchema = z.object({
  fullName: z.string(),
  status: z.string(),
  failureMessages: z.array(z.string()).nullish(),
  benchmarks: z
    .array(
      z.object({ name: z.string(), tasks: z.array(z.object({ name: z.string(), latency: timesSchema })) }),
    )
    .default([]),
});

/** `--reporter=json`, from Vitest 5. */
const testReportSchema = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      message: z.string(),
      assertionResults: z.array(testSchema),
    }),
  ),
});

const BENCH_REPORT = /"filepath"\s*:/;
const TEST_REPORT = /"assertionResults"\s*:/;

/** The mean gates because the median of a fast function is a whole number of clock ticks. */
function readTimes(name: string, { mean, p99 }: z.infer<typeof timesSchema>): Reading[] {
  if (mean === undefined) throw createBenchmarkError(name, "it has no timings, as happens when it throws.");
  return [...createPrimaryReadings(name, mean, "ms"), ...createSecondaryReadings(`${name} p99`, p99, "ms")];
}

function readBenchReport({ files }: z.infer<typeof benchReportSchema>): Reading[] {
  return separateDuplicates(
    files
      .flatMap(({ groups }) => groups)
      .flatMap(({ fullName, benchmarks }) =>
        benchmarks.map((benchmark) => readTimes(`${fullName} > ${benchmark.name}`, benchmark)),
      ),
  );
}

function readTest({
  fullName,
  status,
  failureMessages,
  benchmarks,
}: z.infer<typeof testSchema>): Reading[][] {
  if (status === "failed") throw createBenchmarkError(fullName, failureMessages?.[0] ?? "it gave no reason");
  return benchmarks.flatMap(({ name, tasks }) =>
    tasks.map((task) => readTimes(`${name} > ${task.name}`, task.latency)),
  );
}

function readTestReport({ testResults: files }: z.infer<typeof testReportSchema>): Reading[] {
  // Paths are absolute, and each side has its own checkout: only the part after the common prefix is stable.
  const paths = files.map(({ name }) => name.split(/[/\\]/));
  const prefixLength =
    paths[0]?.findIndex((segment, index) => paths.some((path) => path[index] !== segment)) ?? -1;
  const benchmarks = files.flatMap(({ name, status, message, assertionResults }, index) => {
    const fileBenchmarks = assertionResults.flatMap(readTest);
    if (status === "failed") throw createBenchmarkError(name, message);
    const file = paths[index]?.slice(prefixLength).join("/");
    return fileBenchmarks.map((readings) => attachParameters({ file }, readings));
  });
  return separateDuplicates(benchmarks);
}

export const vitestReader: Reader = {
  name: "vitest",
  usage:
    "Run `vitest bench --run` with --reporter=json --outputFile=FILE (up to Vitest 4: --outputJson FILE), " +
    "and read that file.",
  detects: (text) => TEST_REPORT.test(text) || (BENCH_REPORT.test(text) && text.includes('"groups"')),
  read: (text) => [
    ...readDocuments(text, BENCH_REPORT, benchReportSchema).flatMap(readBenchReport),
    ...readDocuments(text, TEST_REPORT, testReportSchema).flatMap(readTestReport),
  ],
};
