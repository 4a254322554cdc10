import * as z from "zod";
import { computeMedian } from "../../stats/summary.ts";
import { readDocuments } from "../documents.ts";
import { separateDuplicates } from "../duplicates.ts";
import type { Reader } from "../reader.ts";
import { createPrimaryReadings } from "../readings.ts";

const statsSchema = z.object({
  median: z.number(),
  rounds: z.number().optional(),
  data: z.array(z.unknown()).default([]),
});
const reportSchema = z.object({
  benchmarks: z.array(z.object({ fullname: z.string(), stats: statsSchema })),
});

const SIGNATURE = /"fullname"\s*:/;
const MAX_REPEATS = 100;

/** A fast test has tens of thousands of rounds, so consecutive rounds are replaced by their median. */
function downsampleTimes(stats: z.infer<typeof statsSchema>): number[] {
  const times = stats.data.filter((time) => typeof time === "number");
  if (times.length === 0 || times.length !== stats.rounds) return [stats.median];
  const chunkSize = Math.ceil(times.length / MAX_REPEATS);
  return Array.from({ length: Math.ceil(times.length / chunkSize) }, (_, index) =>
    computeMedian(times.slice(index * chunkSize, (index + 1) * chunkSize)),
  );
}

export const pytestBenchmarkReader: Reader = {
  name: "pytest-benchmark",
  usage: "Run pytest with --benchmark-json FILE, and read that file.",
  detects: (text) => SIGNATURE.test(text) && text.includes('"stats"'),
  read: (text) =>
    readDocuments(text, SIGNATURE, reportSchema).flatMap(({ benchmarks }) =>
      separateDuplicates(
        benchmarks.map(({ fullname, stats }) => createPrimaryReadings(fullname, downsampleTimes(stats), "s")),
      ),
    ),
};
