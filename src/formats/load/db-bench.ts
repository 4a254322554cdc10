import { type BenchmarkReadings, separateDuplicates } from "../duplicates.ts";
import { findNumber, rejectFailure } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reader, Reading } from "../reader.ts";
import { createPrimaryReadings, createReadings, createSecondaryReadings } from "../readings.ts";

/** LevelDB prints no `ops/sec`. */
const RESULT = /^(\w+) *: +([\d.]+) micros\/op(?: (\d+) ops\/sec)?/m;
const RUN_START = /^Keys: +\d+ bytes each/m;
/** Printed before the results of `NAME[W2]` and `NAME[X5]`. */
const WARM_UP = /^Warming up benchmark by running (\d+) times/;
const REPETITION = /^Running benchmark for (\d+) times/;

function readResult(line: string, [, name = "", micros, rate]: RegExpExecArray): Reading[] {
  const [, foundCount, lookupCount] = /\((\d+) of (\d+) found\)/.exec(line) ?? [];
  // `ops/sec` is an integer, which is too coarse for a benchmark of one long operation.
  const hasRate = rate !== undefined && !/^(?:compact|flush|waitfor)/.test(name);
  const hasLookups = Number(lookupCount) > 0 && name !== "readmissing";
  const foundRate = hasLookups ? (100 * Number(foundCount)) / Number(lookupCount) : undefined;
  return [
    ...(hasRate
      ? createPrimaryReadings(name, parseNumber(rate), "ops/s")
      : createPrimaryReadings(name, parseNumber(micros), "µs/op")),
    ...createSecondaryReadings(`${name} bandwidth`, findNumber(line, / ([\d.]+) MB\/s/), "MiB/s"),
    ...createReadings("success", `${name} success rate`, foundRate, "%", "higher"),
  ];
}

function readRun(run: string): Reading[] {
  const benchmarks: BenchmarkReadings[] = [];
  let warmUpCount = 0;
  let repeatCount = 0;
  for (const line of run.split("\n")) {
    warmUpCount = findNumber(line, WARM_UP) ?? warmUpCount;
    if (REPETITION.test(line)) benchmarks.push([]);
    repeatCount = findNumber(line, REPETITION) ?? repeatCount;
    const result = RESULT.exec(line);
    if (!result || warmUpCount-- > 0) continue;
    const earlierRepeats = repeatCount-- > 0 ? (benchmarks.pop() ?? []) : [];
    benchmarks.push([...earlierRepeats, ...readResult(line, result)]);
  }
  // `readrandom,compact,readrandom` measures two different states of the database.
  return separateDuplicates(benchmarks);
}

export const dbBenchReader: Reader = {
  name: "db-bench",
  usage: "Read what RocksDB's or LevelDB's db_bench prints on standard output.",
  detects: (text) => RESULT.test(text),
  read(text) {
    rejectFailure(text, /^(?:(?:open|put|del|merge|write) error|Get returned an error): /m);
    return text.split(RUN_START).flatMap(readRun);
  },
};
