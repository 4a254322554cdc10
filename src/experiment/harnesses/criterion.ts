import { getUnitFactor } from "../../formats/units.ts";
import { computeSum } from "../../stats/summary.ts";
import { formatShellCommand } from "../../util/escape.ts";
import { type BenchExecutable, createCargoHarness, parseTerseListing } from "./cargo.ts";
import { type Benchmark, type Checkout, createExactPattern, DEFAULT_BENCHTIME_SECONDS } from "./harness.ts";

/** Criterion's minimum. */
const SAMPLE_COUNT = 10;
/** Only the point estimate is read, and it does not depend on the bootstrap. */
const RESAMPLES_FLAG = "--nresamples=50";
/** Each is passed if the executable's usage lists it. */
const OPTIONAL_FLAGS = ["--noplot", "--discard-baseline"];
/** The warm-up time as a fraction of the measurement time. */
const WARMUP_FRACTION = 0.2;
/** `--quick` doubles the iteration count until 100 ms have passed, so it takes up to this long. */
const QUICK_SECONDS = 0.2;
/** It then stops once two consecutive batches agree within about 25%, or at the measurement time. */
const QUICK_FLAGS = ["--quick", "--significance-level=0.25", "--measurement-time=3"];
/** Criterion truncates a longer ID to this many bytes and appends an ellipsis. A character has up to 4 bytes. */
const MAX_TITLE_BYTES = 100;
/** A sed script that quits at a warm-up time of 200 ms or more, or at the expected measurement time. */
const STOP_AT_SCHEDULE = String.raw`/: Warming up for +([0-9.]+ s|[2-9][0-9]{2}\.[0-9]* ms)|: Collecting [0-9]+ samples/q`;

/** Where the command lines of Criterion and of its fork, criterion2, differ. */
interface Dialect {
  readonly listFlags: readonly string[];
  /** Returns the last arguments of a command that selects the benchmark `id`, or those that start with it. */
  createFilter(id: string, isPrefix: boolean): string[];
}

const CRITERION: Dialect = {
  // Without --bench, version 0.3 runs the benchmarks as tests.
  listFlags: ["--bench", "--list"],
  createFilter: (id, isPrefix) => [createExactPattern(id).slice(0, isPrefix ? -1 : undefined)],
};
/** It refuses --list beside --bench, and its filter is a substring. */
const CRITERION2: Dialect = {
  listFlags: ["--list"],
  createFilter: (id, isPrefix) => [...(isPrefix ? [] : ["--exact"]), "--", id],
};

export function selectDialect(usage: string): Dialect {
  return usage.includes("--noplot") ? CRITERION : CRITERION2;
}

export const criterionHarness = createCargoHarness({
  format: "criterion",
  marker: "CRITERION_HOME",
  async listBenchmarks(executable, { bench, benchtime = DEFAULT_BENCHTIME_SECONDS }, checkout) {
    const usage = await checkout.run(
      `Reading the flags of ${executable.name}`,
      executable.createCommand(["--help"]),
    );
    const dialect = selectDialect(usage);
    const listing = await checkout.run(
      `Listing the benchmarks of ${executable.name}`,
      executable.createCommand([...dialect.listFlags, ...(bench === undefined ? [] : ["--", bench])]),
    );
    const commonFlags = [RESAMPLES_FLAG, ...OPTIONAL_FLAGS.filter((flag) => usage.includes(flag))];
    const benchmarks: Benchmark[] = [];
    for (const { title, filter } of createFilters(parseTerseListing(listing), dialect)) {
      // Without --bench, Criterion runs each benchmark once as a test, and reports no time.
      const createCommand = (flags: readonly string[]): string =>
        executable.createCommand(["--bench", ...commonFlags, ...flags, ...filter]);
      // Criterion derives the iteration count from the warm-up, which a shorter trial would leave too noisy.
      const createTimedCommand = (seconds: number): string =>
        createCommand(createTimeFlags(Math.max(seconds, benchtime)));
      const command = createTimedCommand(benchtime);
      // Both sides run the patch's commands.
      const usesQuickMode =
        checkout.side === "patch" &&
        benchtime < QUICK_SECONDS &&
        usage.includes("--quick") &&
        needsQuickMode(
          await readSchedule(executable, createCommand(createTimeFlags(DEFAULT_BENCHTIME_SECONDS)), checkout),
        );
      benchmarks.push({
        name: title,
        metric: title,
        ...(usesQuickMode ? { command: createCommand(QUICK_FLAGS) } : { command, createTimedCommand }),
      });
    }
    return benchmarks;
  },
});

/** Criterion has no setting for an iteration count. */
function createTimeFlags(seconds: number): string[] {
  return [
    `--sample-size=${SAMPLE_COUNT}`,
    `--warm-up-time=${(seconds * WARMUP_FRACTION).toFixed(6)}`,
    `--measurement-time=${seconds.toFixed(6)}`,
  ];
}

/**
 * `--list` prints titles, but a filter matches IDs. A title is an ID that may be truncated, and that has a suffix
 * such as ` #2` if it repeats. Benchmarks that one filter selects form one task, and remain separate metrics.
 */
export function createFilters(
  titles: readonly string[],
  dialect: Dialect,
): { title: string; filter: string[] }[] {
  const isRepeat = (title: string): boolean =>
    / #\d+$/.test(title) && titles.includes(title.replace(/ #\d+$/, ""));
  return titles
    .filter((title) => !isRepeat(title))
    .map((title) => {
      const isTruncated = title.endsWith("...") && Buffer.byteLength(title) >= MAX_TITLE_BYTES;
      return { title, filter: dialect.createFilter(isTruncated ? title.slice(0, -3) : title, isTruncated) };
    });
}

/** Returns the progress lines in which Criterion announces what `command` will run, without waiting for the run. */
function readSchedule(executable: BenchExecutable, command: string, checkout: Checkout): Promise<string> {
  return checkout.run(
    `Reading the settings of ${executable.name}`,
    `${formatShellCommand(["sed", "-E", STOP_AT_SCHEDULE])} <(${command} 2>&1)`,
  );
}

/**
 * Whether the time flags fail to give a short, valid trial. A group's settings override them, but not `--quick`.
 * And if a slow first iteration fills the warm-up, each sample is one iteration, however short the later ones are.
 */
export function needsQuickMode(schedule: string): boolean {
  const times = schedule.matchAll(
    /: (?:Warming up for|Collecting \d+ samples in estimated) +([\d.]+) (\S+)/g,
  );
  const seconds = computeSum(
    Array.from(times, ([, time, unit = ""]) => Number(time) * (getUnitFactor(unit, "s") ?? 0)),
  );
  return seconds >= QUICK_SECONDS || schedule.includes(`(${SAMPLE_COUNT} iterations)`);
}
