import * as z from "zod";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import { findText } from "../lines.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

const benchmarkSchema = z.object({
  DisplayInfo: z.string().default(""),
  FullName: z.string().nullish(),
  Namespace: z.string().nullish(),
  Type: z.string().nullish(),
  Method: z.string(),
  Parameters: z.string().optional(),
  Statistics: z
    .object({ Median: z.number(), OriginalValues: z.array(z.number()).min(1).optional() })
    .nullish(),
  Memory: z.object({ BytesAllocatedPerOperation: z.number().nullish() }).nullish(),
});

const SIGNATURE = /"HostEnvironmentInfo"\s*:/;

function readBenchmark(benchmark: z.infer<typeof benchmarkSchema>): Reading[] {
  const { Namespace, Type, Method, Statistics, Memory } = benchmark;
  const name = benchmark.FullName ?? [Namespace, Type, Method].filter(Boolean).join(".");
  if (!Statistics)
    throw createBenchmarkError(name, "it has no statistics. BenchmarkDotNet's log has the cause.");
  // An unnamed job gets a random name in each run; its settings follow in brackets.
  const job = findText(benchmark.DisplayInfo, /: ([^[]*)/)
    ?.replace(/^Job-[A-Z]{6}/, "Job")
    .trim();
  return attachParameters({ job, parameters: benchmark.Parameters }, [
    ...createPrimaryReadings(name, Statistics.OriginalValues ?? Statistics.Median, "ns"),
    ...createSecondaryReadings(`${name} allocated`, Memory?.BytesAllocatedPerOperation, "B/op"),
  ]);
}

export const benchmarkDotNetReader: Reader = {
  name: "benchmarkdotnet",
  usage: "Run it with --exporters json, and read BenchmarkDotNet.Artifacts/results/*.json.",
  detects: (text) => SIGNATURE.test(text),
  read: (text) =>
    readDocuments(text, SIGNATURE, z.object({ Benchmarks: z.array(benchmarkSchema) })).flatMap(
      ({ Benchmarks }) => separateDuplicates(Benchmarks.map(readBenchmark)),
    ),
};
