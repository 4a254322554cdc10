import type { Role } from "../result/log.ts";
import type { Better } from "../result/verdicts.ts";
import { UserError } from "../util/errors.ts";
import type { Reader, Reading } from "./reader.ts";
import { LineError } from "./source.ts";

// The format is specified at https://go.dev/design/14313-benchmark-format.

const NAME = String.raw`Benchmark(?![a-z])\S*`;
const NUMBER = String.raw`(?:[-+]?[\d.][\d.,]*(?:[eE][-+]?\d+)?|NaN|[-+]Inf)`;
const RESULT_START = new RegExp(String.raw`(${NAME})[ \t]+\d+(?=[ \t]+${NUMBER}[ \t]+\S)`, "y");
const MEASUREMENT = new RegExp(String.raw`[ \t]+(${NUMBER})[ \t]+(\S+)`, "y");
/** Go prints the name and a tab, runs the benchmark, then prints the result: its log output appears in between. */
const BENCHMARK_START = /(Benchmark(?![a-z])\S{0,1000}) *\t/;
const DEFERRED_RESULT = new RegExp(String.raw`\d(?=\t *${NUMBER} [^\s/]+/\S+(?:\t|\r?$))`);
/** What follows the iteration count in a result that Go itself printed. */
const TIME_COLUMN = new RegExp(String.raw`\t *${NUMBER} ns/op`, "y");
/** The next result, or else the next line that shows that the running benchmark has ended. */
const RESULT_OR_END = new RegExp(
  String.raw`(\d)(?=${TIME_COLUMN.source})|Benchmark(?![a-z])\S{0,1000} *\t|^(?:PASS$|FAIL|ok |pkg: )`,
  "gm",
);
const FAILURE = /--- FAIL: .*|^FAIL(?:\t.*|\r?$)|^goroutine \d+ .{0,80}\[running.*/;
const JSON_EVENT = /^\{"(?:Time|Action|ImportPath)":.*"(?:Package|ImportPath|Action)":/m;
const SIGNATURE = new RegExp(
  String.raw`^[ \t]*${NAME}[ \t]+\d+[ \t]+${NUMBER}[ \t]+\S|^goarch: |^(?:ok  |FAIL)\t\S|^--- FAIL: `,
  "m",
);
const TIME_PER_OP = /^(?:[nuµμm]?s|sec)\/op$/;
const CPU_SUFFIX = /-\d+$/;
const DIRECTIONS: readonly [string, Better][] = [
  ["MB/s", "higher"],
  ["B/op", "lower"],
  ["allocs/op", "lower"],
];

interface Benchmark {
  /** As printed, with any `-cpu` suffix. */
  readonly printed: string;
  readonly columns: Column[];
}

/** One unit of one benchmark. Its readings share one name, which keeps large files cheap to group. */
interface Column {
  readonly unit: string;
  name: string;
  qualifiedName: string;
  role: Role;
  better?: Better;
  last?: Reading;
}

interface Scan {
  readonly packages: Map<string, Map<string, Benchmark>>;
  readonly directions: Map<string, Better>;
  readonly columns: Column[];
  readonly values: number[];
}

export const goReader: Reader = {
  name: "go",
  detects: (text) => SIGNATURE.test(text) || JSON_EVENT.test(text),
  read(text) {
    const { packages, directions, columns, values } = scanOutput(
      JSON_EVENT.test(text) ? extractEventOutput(text) : text,
    );
    for (const [path, benchmarks] of packages) nameColumns(path, [...benchmarks.values()], directions);
    return columns.map((column, i) => {
      const { name, qualifiedName, unit, better, role } = column;
      const value = values[i] as number;
      // Most readings in a large file are constant counters, so equal readings share one object.
      if (column.last?.value !== value) column.last = { name, qualifiedName, value, unit, better, role };
      return column.last;
    });
  },
};

/** Extracts the plain text from `go test -json`, which splits lines across events and interleaves packages. */
function extractEventOutput(events: string): string {
  const outputs = new Map<string, string>();
  for (const [index, line] of events.split("\n").entries()) {
    if (!JSON_EVENT.test(line)) continue;
    try {
      const { Package: path = "", Output: output = "" } = JSON.parse(line);
      outputs.set(path, (outputs.get(path) ?? `\npkg: ${path}\n`) + output);
    } catch {
      throw new LineError(index + 1, `this is not a complete event of go test -json. Save the output again.`);
    }
  }
  return [...outputs.values()].join("");
}

function scanOutput(text: string): Scan {
  let benchmarks = new Map<string, Benchmark>();
  const state: Scan = {
    packages: new Map([["", benchmarks]]),
    directions: new Map(DIRECTIONS),
    columns: [],
    values: [],
  };
  let last: Benchmark | undefined;
  let runningName: string | undefined;
  /** The offset of the running benchmark's time column, or -1 if it has none. */
  let timeOffset = -1;
  let lineNumber = 0;

  function recordResult(printed: string, from: number): void {
    if (last?.printed !== printed) last = benchmarks.get(printed);
    if (!last) {
      last = { printed, columns: [] };
      benchmarks.set(printed, last);
    }
    MEASUREMENT.lastIndex = from;
    for (let match = MEASUREMENT.exec(text); match; match = MEASUREMENT.exec(text)) {
      const value = parseGoNumber(match[1] as string, lineNumber);
      if (!Number.isFinite(value)) {
        // A custom ratio may be 0/0 and is skipped. Skipping a time would remove the benchmark from the gate.
        if (!TIME_PER_OP.test(match[2] as string)) continue;
        throw new LineError(lineNumber, `the time of ${printed} is not a finite number.`);
      }
      state.columns.push(getOrCreateColumn(last, match[2] as string));
      state.values.push(value);
    }
    runningName = undefined;
  }

  for (let start = 0, end = 0; start < text.length; start = end + 1) {
    end = text.indexOf("\n", start);
    if (end < 0) end = text.length;
    lineNumber++;
    RESULT_START.lastIndex = start;
    const result = RESULT_START.exec(text);
    if (result && !isBenchmarkLog(text, result)) {
      recordResult(result[1] as string, RESULT_START.lastIndex);
      continue;
    }
    const line = text.slice(start, end);
    const failure = FAILURE.exec(line);
    if (failure) {
      const cause = /^(?:panic|fatal error): .*/m.exec(text) ?? failure;
      throw new UserError(`go test failed (line ${lineNumber}): ${cause[0].trim().slice(0, 200)}`);
    }
    const path = /^pkg:[ \t]+(\S+)/.exec(line)?.[1];
    if (path !== undefined) {
      benchmarks = state.packages.get(path) ?? new Map();
      state.packages.set(path, benchmarks);
      last = undefined;
    }
    const unit = /^Unit[ \t]+(\S+)[ \t].*\bbetter=(higher|lower)\b/.exec(line);
    if (unit) state.directions.set(unit[1] as string, unit[2] as Better);
    const started = BENCHMARK_START.exec(line);
    if (started) {
      runningName = started[1];
      timeOffset = findTimeOffset(text, start + started.index + started[0].length);
    }
    if (line.includes("--- SKIP: ")) runningName = undefined;
    if (runningName === undefined || timeOffset > end) continue;
    const deferredResult = timeOffset < 0 ? DEFERRED_RESULT.exec(line) : null;
    if (deferredResult) recordResult(runningName, start + deferredResult.index + 1);
    else if (timeOffset >= 0) recordResult(runningName, timeOffset);
  }
  if (runningName !== undefined) {
    throw new UserError(`the output ends before ${runningName} gives its result. Run the benchmarks again.`);
  }
  return state;
}

/** Whether the numbers after a benchmark's name are its own output, and Go's result follows them. */
function isBenchmarkLog(text: string, result: RegExpExecArray): boolean {
  const countEnd = result.index + result[0].length;
  TIME_COLUMN.lastIndex = countEnd;
  return !TIME_COLUMN.test(text) && result[0].includes("\t") && findTimeOffset(text, countEnd) >= 0;
}

function findTimeOffset(text: string, fromOffset: number): number {
  RESULT_OR_END.lastIndex = fromOffset;
  const match = RESULT_OR_END.exec(text);
  return match?.[1] ? match.index + 1 : -1;
}

function getOrCreateColumn({ columns }: Benchmark, unit: string): Column {
  for (const column of columns) if (column.unit === unit) return column;
  const column: Column = {
    unit,
    name: "",
    qualifiedName: "",
    role: "secondary",
    better: undefined,
    last: undefined,
  };
  columns.push(column);
  return column;
}

function parseGoNumber(text: string, lineNumber: number): number {
  const value = Number(text);
  if (!Number.isNaN(value) || /NaN|Inf/.test(text)) return value;
  if (/^[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$/.test(text)) return Number(text.replaceAll(",", ""));
  throw new LineError(lineNumber, `"${text}" is not a number as Go prints them. Save the output again.`);
}

/**
 * Go appends GOMAXPROCS to each name, unless it is 1. Dropping it lets results from different machines match.
 * It stays where it distinguishes benchmarks (`-cpu 1,4`), or is part of a sub-benchmark's name (`Hash/sha-256`).
 */
function nameColumns(path: string, benchmarks: readonly Benchmark[], directions: Scan["directions"]): void {
  const parts = benchmarks.map(({ printed, columns }) => {
    const stem = printed.replace(CPU_SUFFIX, "");
    return { printed, columns, stem, suffix: printed.slice(stem.length) };
  });
  const hasCommonSuffix = parts.every(({ suffix }) => suffix === parts[0]?.suffix);
  // A function name cannot contain a hyphen, so a top-level benchmark's suffix is always a CPU count.
  const cpuCounts = new Set(parts.filter(({ stem }) => !stem.includes("/")).map(({ suffix }) => suffix));
  const variantCounts = new Map<string, number>();
  for (const { stem } of parts) variantCounts.set(stem, (variantCounts.get(stem) ?? 0) + 1);
  // Under `-cpu 1,2`, `shards-1-2` must keep its suffix, or it would be pooled with `shards-1`.
  const printedNames = new Set(hasCommonSuffix ? [] : parts.map(({ printed }) => printed));

  for (const { printed, columns, stem, suffix } of parts) {
    const isRemovable =
      variantCounts.get(stem) === 1 && !printedNames.has(stem) && (hasCommonSuffix || cpuCounts.has(suffix));
    const prefix = path === "" ? "" : `${path}.`;
    const name = prefix + (isRemovable ? stem : printed);
    const hasTimeColumn = columns.some(({ unit }) => TIME_PER_OP.test(unit));
    for (const column of columns) {
      const isTime = TIME_PER_OP.test(column.unit);
      const unitSuffix = isTime ? "" : ` ${column.unit}`;
      column.name = name + unitSuffix;
      column.qualifiedName = prefix + printed + unitSuffix;
      column.better = directions.get(column.unit) ?? (isTime ? "lower" : undefined);
      // A benchmark may suppress its time and report only custom metrics, and must still gate.
      if (hasTimeColumn ? isTime : column === columns[0]) column.role = "primary";
    }
  }
}
