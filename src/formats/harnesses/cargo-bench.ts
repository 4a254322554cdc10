import { type BenchmarkReadings, separateDuplicatesAcrossRuns } from "../duplicates.ts";
import { createTruncationError, findText } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import { attachParameters } from "../parameters.ts";
import type { Reading } from "../reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

const TEST_START = /^test (.+?) \.\.\.(?: |$)/;
const RESULT = /bench: +([\d,.]+) (\S+) \(\+\/- [\d,.]+\)(?: = ([\d,]+) MB\/s)?/;

export function hasLibtestResults(text: string): boolean {
  return RESULT.test(text) && /^test /m.test(text);
}

/**
 * Reads the output of Rust's built-in harness. A suite with the same benchmarks as an earlier one is a repeat,
 * and any other is numbered as a new target, for output without Cargo's `Running` lines.
 */
export function readLibtestOutput(output: string): Reading[] {
  const targetNumbers = new Map<string, number>();
  const benchmarks = output.split(/^running \d+ tests?[ \t]*$/m).flatMap((suiteOutput) => {
    const suite = readSuite(suiteOutput);
    if (suite.length === 0) return [];
    const names = [...new Set(suite.flat().map(({ name }) => name))].join("\n");
    if (!targetNumbers.has(names)) targetNumbers.set(names, targetNumbers.size + 1);
    return suite.map((readings) => attachParameters({ target: targetNumbers.get(names) }, readings));
  });
  const targets = Map.groupBy(benchmarks, ([first]) => first?.parameters?.target);
  return [...targets.values()].flatMap(separateDuplicatesAcrossRuns);
}

/** The name is printed before the benchmark runs, so the benchmark's own output can precede the result. */
function readSuite(output: string): BenchmarkReadings[] {
  const benchmarks: BenchmarkReadings[] = [];
  let runningName: string | undefined;
  for (const line of output.split("\n")) {
    runningName = findText(line, TEST_START)?.trim() ?? runningName;
    if (runningName === undefined) continue;
    const [, time, unit, rate] = RESULT.exec(line) ?? [];
    if (unit) {
      benchmarks.push([
        ...createPrimaryReadings(runningName, parseNumber(time), unit),
        ...createSecondaryReadings(`${runningName} throughput`, rate ? parseNumber(rate) : undefined, "MB/s"),
      ]);
    }
    if (unit || /(?:^|\.\.\. )(?:ignored|ok)\b/.test(line)) runningName = undefined;
  }
  if (runningName !== undefined) throw createTruncationError(`a result for "${runningName}"`);
  return benchmarks;
}
