import { separateDuplicates } from "../duplicates.ts";
import { createTruncationError, rejectFailure } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reader, Reading } from "../reader.ts";
import { createPrimaryReadings } from "../readings.ts";

const FAILURE = /: FAILED:$|^test cases:.* \d+ failed(?! as expected)|Benchmark failed \(/m;
const HEADING = /^benchmark name +samples +iterations +(\S+)/m;
/** A test case's name and its sections, between rules, then its source location. */
const TEST_CASE = /^-{20,}\n((?:[^-\n].*\n){1,20})-{20,}\n(?:.+\n){1,5}?\.{20,}$/gm;
/** The rule above the totals that end a run. */
const RUN_END = /^={20,}[ \t]*$/m;
const TIME = String.raw`([\d.,e+-]+) (ns|us|ms|s|m)`;
// Rows are matched with single spaces. The text before the numbers is part of the name, which wraps within its column.
const FIRST_ROW = new RegExp(String.raw`^(.+) \d+ \d+ ${TIME}$`);
const TIMES_ROW = new RegExp(`^(?:(.+) )?${TIME} ${TIME} ${TIME}$`);

interface Benchmark {
  readonly name: string[];
  /** The first is the mean, and the second the standard deviation. */
  readonly times: { value: number; unit: string }[];
}

function parseTime(value: string | undefined, unit = ""): Benchmark["times"][number] {
  return { value: parseNumber(value), unit: unit === "m" ? "min" : unit };
}

function readTable(title: string, table: string): Reading[][] {
  // Under --benchmark-no-analysis a benchmark has one row, which ends with its mean.
  const hasNoAnalysis = HEADING.exec(table)?.[1] === "mean";
  const benchmarks: Benchmark[] = [];
  let nameStart: string[] = [];
  for (const line of table.split("\n")) {
    const row = line.trim().replace(/\s+/g, " ");
    const first = FIRST_ROW.exec(row);
    const times = TIMES_ROW.exec(row);
    if (first) {
      benchmarks.push({
        name: [...nameStart, first[1] ?? ""],
        times: hasNoAnalysis ? [parseTime(first[2], first[3])] : [],
      });
      nameStart = [];
    } else if (times) {
      benchmarks.at(-1)?.name.push(times[1] ?? "");
      benchmarks.at(-1)?.times.push(parseTime(times[2], times[3]));
    } else if (line.endsWith("  ")) {
      // Catch2 pads the first lines of a long name to the table's width, which distinguishes them from log lines.
      nameStart.push(row);
    }
  }
  return benchmarks.map(({ name, times: [mean] }) => {
    const fullName = [title, name.filter(Boolean).join(" ")].filter(Boolean).join("/");
    if (!mean) throw createTruncationError(`a mean for "${fullName}"`);
    return createPrimaryReadings(fullName, mean.value, mean.unit);
  });
}

function readRun(run: string): Reading[][] {
  const testCases = Array.from(run.matchAll(TEST_CASE));
  return [undefined, ...testCases].flatMap((testCase, index) => {
    const title = (testCase?.[1] ?? "")
      .trim()
      .split("\n")
      .map((part) => part.trim());
    return readTable(title.join("/"), run.slice(testCase?.index, testCases[index]?.index));
  });
}

export const catch2Reader: Reader = {
  name: "catch2",
  usage: "Use its console reporter, which is the default.",
  detects: (text) => HEADING.test(text),
  read(text) {
    rejectFailure(text, FAILURE);
    return text.split(RUN_END).flatMap((run) => separateDuplicates(readRun(run)));
  },
};
