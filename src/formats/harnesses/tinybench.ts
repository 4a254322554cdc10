import { separateDuplicatesAcrossRuns } from "../duplicates.ts";
import { createTruncationError, splitRuns } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reader, Reading } from "../reader.ts";
import { createBenchmarkError, createPrimaryReadings, createSecondaryReadings } from "../readings.ts";

const HEADER = /^│ *\(index\) *│ *Task [Nn]ame *│/gm;
/** The column's title in version 2, in version 3.0, and since. */
const MEAN_COLUMN = /^(Average Time|Latency average|Latency avg) \(ns\)$/;
const MEDIAN_COLUMN = /^Latency med(ian)? \(ns\)$/;

/** Splits a row of `console.table`, and removes the quotes around its strings. */
function splitCells(line: string): string[] {
  return line
    .split("│")
    .slice(2, -1)
    .map((cell) => cell.trim().replace(/^(['"`])(.*)\1$/, "$2"));
}

/** The mean gates because the median of a fast function is a whole number of clock ticks. */
function readRow(titles: readonly string[], cells: readonly string[]): Reading[] {
  const getCell = (title: RegExp): string => cells[titles.findIndex((one) => title.test(one))] ?? "";
  const [name = ""] = cells;
  const [mean, median] = [MEAN_COLUMN, MEDIAN_COLUMN].map((title) => /^\d\S*/.exec(getCell(title))?.[0]);
  const error = getCell(/^Error$/);
  if (error || !mean) throw createBenchmarkError(name, error || "it has no timings.");
  return [
    ...createPrimaryReadings(name, parseNumber(mean), "ns"),
    ...createSecondaryReadings(`${name} median`, median ? parseNumber(median) : undefined, "ns"),
  ];
}

function readTable(text: string): Reading[][] {
  const lines = text.split("\n");
  const endIndex = lines.findIndex((line) => line.startsWith("└"));
  if (endIndex < 0) throw createTruncationError("end of the table");
  const [titles = [], ...rows] = lines
    .slice(0, endIndex)
    .filter((line) => line.startsWith("│"))
    .map(splitCells);
  return rows.map((cells) => readRow(titles, cells));
}

export const tinybenchReader: Reader = {
  name: "tinybench",
  usage: "Print the results with console.table(bench.table()), or use `harness: tinybench`.",
  detects: (text) => text.search(HEADER) >= 0,
  read: (text) => separateDuplicatesAcrossRuns(splitRuns(text, HEADER).flatMap(readTable)),
};
