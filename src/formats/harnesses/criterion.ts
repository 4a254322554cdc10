import type { BenchmarkReadings } from "../duplicates.ts";
import { createTruncationError, findText } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reading } from "../reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

/** The estimate, between its bounds. Lines about the change since Criterion's last run hold percentages instead. */
const ESTIMATE = /(time|thrpt): +\[[\d.,]+ +[^\s%]+ +([\d.,]+) +([^\s%]+) +[\d.,]+ +[^\s%\]]+ *\]/;

export function hasCriterionResults(text: string): boolean {
  return ESTIMATE.test(text);
}

/** Under `--output-format bencher`, Criterion prints libtest's format, which this function does not read. */
export function readCriterionOutput(output: string): BenchmarkReadings[] {
  const benchmarks: Reading[][] = [];
  let name = "";
  let previousLine = "";
  let runningName: string | undefined;
  for (const line of output.split("\n")) {
    runningName = findText(line, /^Benchmarking (.+): Warming up/) ?? runningName;
    const match = ESTIMATE.exec(line);
    const [, kind, estimate, unit = ""] = match ?? [];
    if (kind === "time") {
      // A long name is printed on the previous line.
      name = line.slice(0, match?.index).trim() || (runningName ?? previousLine);
      benchmarks.push(createPrimaryReadings(name, parseNumber(estimate), unit, "lower"));
      runningName = undefined;
    } else if (kind)
      benchmarks.at(-1)?.push(...createSecondaryReadings(`${name} throughput`, parseNumber(estimate), unit));
    previousLine = line.trim() || previousLine;
  }
  if (runningName !== undefined) throw createTruncationError(`a result for "${runningName}"`);
  return benchmarks;
}
