import { UserError } from "../../util/errors.ts";
import { separateDuplicates, separateDuplicatesAcrossRuns } from "../duplicates.ts";
import { rejectFailure } from "../lines.ts";
import { quoteExcerpt } from "../numbers.ts";
import type { Reader, Reading } from "../reader.ts";
import { hasLibtestResults, readLibtestOutput } from "./cargo-bench.ts";
import { hasCriterionResults, readCriterionOutput } from "./criterion.ts";
import { hasDivanResults, readDivanOutput } from "./divan.ts";
import { hasGungraunResults, readGungraunOutput } from "./gungraun.ts";

const FAILURE =
  /^test .* \.\.\. FAILED|^test result: FAILED|^error: (?:bench failed|could not compile)|^thread 'main'.{0,20} panicked at/m;
/** Cargo prints `Running SOURCE (EXECUTABLE)`, or the command line in backquotes under --verbose. */
const TARGET_START = /^[ \t]*Running .*[/\\](?:deps|out)[/\\]([\w-]+)-([0-9a-f]+)\b.*/gm;
/** Since Cargo 1.100, executables are in `build/PACKAGE/HASH/out` in place of `deps`. */
const PACKAGE_DIRECTORY = /[/\\]build[/\\]([\w-]+)[/\\][0-9a-f]+[/\\]out[/\\]/;
const LIBTEST_START = /^running \d+ tests?[ \t]*$/m;
/** Cargo's status lines, and what a supported harness prints when a filter selects no benchmark. */
const STATUS_LINE =
  /^(?: +(?:Compiling|Finished|Fresh|Blocking|Executable) |Timer precision: |Gnuplot not found|.*\(ignored\))/;

/** One execution of a bench target. */
interface TargetRun {
  readonly name: string;
  /** Identifies the executable within one output, but differs between checkouts. */
  readonly hash: string;
  readonly packageName: string | undefined;
  readonly readings: readonly Reading[];
}

/** One `cargo bench` may run targets of all these harnesses, so each of the formats reads all of them. */
function createCargoReader(name: string, detects: Reader["detects"]): Reader {
  return { name, usage: "Run `cargo bench 2>&1`.", detects, read: readCargoOutput };
}

export const criterionReader = createCargoReader("criterion", hasCriterionResults);
export const divanReader = createCargoReader("divan", hasDivanResults);
export const gungraunReader = createCargoReader("gungraun", hasGungraunResults);
export const cargoBenchReader = createCargoReader("cargo-bench", hasLibtestResults);

function readCargoOutput(text: string): Reading[] {
  rejectFailure(text, FAILURE);
  const starts = Array.from(text.matchAll(TARGET_START));
  const runs = starts.map((start, index) =>
    readTargetRun(start, text.slice(start.index, starts[index + 1]?.index)),
  );
  // Cargo names its targets on standard error, so without `2>&1` all output is in this first part.
  const unlabeledOutput = text.slice(0, starts[0]?.index);
  return [
    ...readHarnessOutput(unlabeledOutput, separateDuplicatesAcrossRuns),
    ...labelTargets(runs.filter(({ readings }) => readings.length > 0)),
  ];
}

function readHarnessOutput(output: string, separate: typeof separateDuplicates): Reading[] {
  return [
    ...separate(readCriterionOutput(output)),
    ...readDivanOutput(output),
    ...readGungraunOutput(output),
    ...readLibtestOutput(output),
  ];
}

function readTargetRun([startLine, name = "", hash = ""]: RegExpExecArray, section: string): TargetRun {
  const output = section.slice(startLine.length);
  const readings = readHarnessOutput(output, separateDuplicates);
  if (readings.length === 0) rejectUnreadOutput(name, output);
  return { name, hash, packageName: PACKAGE_DIRECTORY.exec(startLine)?.[1], readings };
}

/** Skipping a target of an unsupported harness would leave its benchmarks outside the gate. */
function rejectUnreadOutput(target: string, output: string): void {
  if (LIBTEST_START.test(output) || hasDivanResults(output) || hasGungraunResults(output)) return;
  const unreadLine = output.split("\n").find((line) => /\d/.test(line) && !STATUS_LINE.test(line));
  if (unreadLine === undefined) return;
  throw new UserError(
    `the output of the Cargo target "${target}" cannot be read as Criterion, Divan, Gungraun or libtest results: ${quoteExcerpt(unreadLine.trim())}. ` +
      "Select the other targets with `cargo bench --bench NAME`, and give this one its own task with the format `pattern`.",
  );
}

/** Sets the parameter `target`. Targets of the same name are qualified by package, or else numbered. */
function labelTargets(runs: readonly TargetRun[]): Reading[] {
  const runsByName = Map.groupBy(runs, ({ name }) => name);
  return runs.flatMap(({ name, hash, packageName, readings }) => {
    const namesakes = runsByName.get(name) ?? [];
    const hashes = [...new Set(namesakes.map((run) => run.hash))];
    const packageCount = new Set(namesakes.map((run) => run.packageName)).size;
    let target = name;
    if (hashes.length > 1) {
      const isQualifiable = packageName !== undefined && packageCount === hashes.length;
      target = isQualifiable ? `${packageName}/${name}` : `${name}#${hashes.indexOf(hash) + 1}`;
    }
    return readings.map((reading) => ({ ...reading, parameters: { ...reading.parameters, target } }));
  });
}
