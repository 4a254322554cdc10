import { separateDuplicates } from "../duplicates.ts";
import { createTruncationError, splitRuns } from "../lines.ts";
import { parseNumber } from "../numbers.ts";
import type { Reading } from "../reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "../readings.ts";
import { getUnitFactor } from "../units.ts";

// Divan prints a tree of crate, modules, functions and arguments, beside a table of statistics.

const HEADER = /^(\S+) {2,}(?=fastest +│ slowest +│ median +│ mean +│ samples +│ iters)/m;
/** Each level of the tree is indented by three characters. */
const TREE_NODE = /^((?:[│ ] {2}){0,50})([├╰])─ /;
const INDENT_WIDTH = 3;
const MIN_NAME_PADDING = 2;
/** The cells `slowest`, `median` and `mean`. Only a benchmark's first row also has `samples` and `iters`. */
const STATISTICS_ROW = /│([^│]+)│( [\d.]+(?: \S+)? +)│([^│]+)│ (?:(\d+) +│ \d+| +│) *$/;
/** Above this fraction of the total, subtracting the slowest sample leaves mostly rounding error. */
const MAX_SLOWEST_FRACTION = 0.9;
const ALLOCATION_LABEL = /(?<= )(max alloc|alloc|dealloc|grow|shrink): +│/;
const TIME_UNITS: Readonly<Record<string, string>> = { m: "min", d: "day" };

/** `warm-mean` is the mean without the slowest sample, which is usually the first, cold one. */
type Statistic = "median" | "warm-mean";

interface Quantity {
  readonly value: number;
  readonly unit: string;
}

export function hasDivanResults(text: string): boolean {
  return HEADER.test(text);
}

export function readDivanOutput(output: string, statistic: Statistic = "median"): Reading[] {
  return splitRuns(output, HEADER).flatMap((tree) => readTree(tree, statistic));
}

function readTree(tree: string, statistic: Statistic): Reading[] {
  const [header = "", crateName = ""] = HEADER.exec(tree) ?? [];
  const path = [crateName];
  const benchmarks: Reading[][] = [];
  /** For each level of `path`, whether its node is the last among its siblings. */
  const isLastChild: boolean[] = [];
  let isRunning = false;
  let allocationLabel: string | undefined;

  for (const line of tree.split("\n")) {
    const [prefix, indent = "", branch] = TREE_NODE.exec(line) ?? [];
    if (prefix) {
      const depth = indent.length / INDENT_WIDTH;
      path.splice(depth + 1, path.length, parseNodeName(line, prefix.length, [...header].length));
      isLastChild.splice(depth, isLastChild.length, branch === "╰");
      isRunning = !line.includes("(ignored)");
      allocationLabel = undefined;
    }
    // Divan prints the name before it runs a benchmark, so the benchmark's own output can precede the statistics.
    const [, slowest = "", median, mean = "", sampleCount] = STATISTICS_ROW.exec(line) ?? [];
    allocationLabel = ALLOCATION_LABEL.exec(line)?.[1] ?? allocationLabel;
    if (median === undefined) continue;
    const name = path.join("::");
    if (sampleCount === undefined) {
      const { value, unit } = parseCell(statistic === "median" ? median : mean);
      benchmarks.at(-1)?.push(...readCounter(name, value, unit, allocationLabel));
    } else {
      const warmMean =
        statistic === "median"
          ? undefined
          : computeWarmMean(parseCell(mean), parseCell(slowest), Number(sampleCount));
      const { value, unit } = warmMean ?? parseCell(median);
      benchmarks.push(createPrimaryReadings(name, value, unit));
      isRunning = false;
    }
  }
  // A function that never calls its `Bencher` has no statistics, but the blank line that ends a tree still follows.
  const isLastLeafComplete = !isRunning || /\n\n/.test(tree.slice(tree.lastIndexOf("─ ")));
  if (!isLastLeafComplete || isLastChild.includes(false)) {
    throw createTruncationError(`the rest of Divan's table after "${path.join("::")}"`);
  }
  return separateDuplicates(benchmarks);
}

function parseCell(cell: string): Quantity {
  const [value, unit = ""] = cell.trim().split(" ");
  return { value: parseNumber(value), unit: TIME_UNITS[unit] ?? unit };
}

/** Returns undefined if the slowest sample dominates the total. */
function computeWarmMean(mean: Quantity, slowest: Quantity, sampleCount: number): Quantity | undefined {
  const total = mean.value * sampleCount;
  const excluded = slowest.value * (getUnitFactor(slowest.unit, mean.unit) ?? Number.NaN);
  const isResolved = sampleCount > 1 && excluded <= MAX_SLOWEST_FRACTION * total;
  return isResolved ? { value: (total - excluded) / (sampleCount - 1), unit: mean.unit } : undefined;
}

/** A name may contain spaces, and may extend past `tableColumn`, the column where the header's table starts. */
function parseNodeName(line: string, nameColumn: number, tableColumn: number): string {
  const minNameEnd = [...line].slice(0, tableColumn - MIN_NAME_PADDING).join("").length;
  const nameEnd = line.indexOf(" ".repeat(MIN_NAME_PADDING), Math.max(minNameEnd, nameColumn));
  return line.slice(nameColumn, nameEnd < 0 ? undefined : nameEnd).trimEnd();
}

/** Throughput rows come first. Each allocation label is followed by a row of counts and a row of sizes. */
function readCounter(
  name: string,
  value: number,
  unit: string,
  allocationLabel: string | undefined,
): Reading[] {
  if (allocationLabel !== undefined) {
    return createSecondaryReadings(
      `${name} ${allocationLabel} ${unit ? "bytes" : "count"}`,
      value,
      unit || "allocs",
      "lower",
    );
  }
  const [, scale = "", counter] = /^([KMGTP]?)(item|char)\/s$/.exec(unit) ?? [];
  if (counter)
    return createSecondaryReadings(
      `${name} ${counter}s`,
      value * 1000 ** (scale ? "KMGTP".indexOf(scale) + 1 : 0),
      `${counter}s/s`,
    );
  return createSecondaryReadings(`${name} ${unit.endsWith("Hz") ? "cycles" : "throughput"}`, value, unit);
}
