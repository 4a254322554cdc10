import { readFile } from "node:fs/promises";
import { readDivanOutput } from "../../formats/harnesses/divan.ts";
import { createCargoHarness, parseTerseListing } from "./cargo.ts";
import { DEFAULT_BENCHTIME_SECONDS } from "./harness.ts";

/** About what Divan's own tuning aims for: 100 times the timer's precision. All inputs of a sample are in memory at once. */
const SAMPLE_SECONDS = 4e-6;
/** The minimum leaves two samples beside the slowest. The maximum is Divan's default; `--min-time` adds more. */
const SAMPLE_COUNT = { min: 3, max: 100 };
/** Overrides a `max_time` in the code, which could end a trial after one cold sample. */
const MAX_TIME_SECONDS = 3600;

export const divanHarness = createCargoHarness({
  format: "divan",
  marker: "DIVAN_SAMPLE_COUNT",
  async listBenchmarks(executable, { bench, benchtime = DEFAULT_BENCHTIME_SECONDS }, checkout) {
    const filter = bench === undefined ? [] : ["--", bench];
    // Divan accepts --format only under cargo-nextest. Its other listing omits the arguments of a benchmark.
    const listing = await checkout.run(
      `Listing the benchmarks of ${executable.name}`,
      executable.createCommand(["--list", "--format=terse", ...filter], { NEXTEST: "1" }),
    );
    // A sample size in the code may be what keeps the inputs within memory.
    const hasOwnSampleSize = /\bsample_size\b/.test(await readFile(executable.sourcePath, "utf8"));
    return parseTerseListing(listing).map((name) => {
      const createCommand = (seconds: number, sampleCount: number, ...flags: string[]): string =>
        executable.createCommand([
          ...["--bench", "--exact", name, `--sample-count=${sampleCount}`, "--skip-ext-time=false"],
          ...[`--min-time=${seconds.toFixed(6)}`, `--max-time=${MAX_TIME_SECONDS}`, ...flags],
        ]);
      return {
        name,
        metric: name,
        command: createCommand(benchtime, SAMPLE_COUNT.min),
        // Divan tunes the sample size from the first, cold call, so it would differ between processes.
        createTimedCommand(seconds, iterationCount) {
          const sampleSize = Math.ceil((SAMPLE_SECONDS * iterationCount) / seconds);
          const sampleCount = Math.min(SAMPLE_COUNT.max, Math.floor(iterationCount / sampleSize / 2));
          const flags = hasOwnSampleSize ? [] : [`--sample-size=${sampleSize}`];
          return createCommand(seconds, Math.max(SAMPLE_COUNT.min, sampleCount), ...flags);
        },
        readOutput: (text) => readDivanOutput(text, "warm-mean"),
      };
    });
  },
});
