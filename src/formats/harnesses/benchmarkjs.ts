import { separateDuplicatesAcrossRuns } from "../duplicates.ts";
import { rejectFailure } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reader } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings } from "../readings.ts";

const RESULT = /^(.+) x ([\d,.]+) ops\/sec \S+% \((\d+) runs? sampled\)/gm;
/** A benchmark that threw prints its name, a colon and, for an Error, no message. */
const FAILURE = /^\S.*: $/m;

export const benchmarkJsReader: Reader = {
  name: "benchmarkjs",
  usage: 'Print each result: suite.on("cycle", (event) => console.log(String(event.target))).',
  detects: (text) => / ops\/sec \S+% \(\d+ runs? sampled\)/.test(text),
  read(text) {
    rejectFailure(text, FAILURE);
    const benchmarks = Array.from(text.matchAll(RESULT), ([, name = "", rate, runs]) => {
      if (runs === "0") throw createBenchmarkError(name.trim(), "it took no samples.");
      return createPrimaryReadings(name.trim(), parseNumber(rate), "ops/s");
    });
    return separateDuplicatesAcrossRuns(benchmarks);
  },
};
