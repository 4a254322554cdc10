import type { FormatName } from "../../config/format-names.ts";
import type { HarnessName } from "../../config/harness-schema.ts";
import type { Task } from "../../config/tasks.ts";
import type { Reading } from "../../formats/reader.ts";
import type { Side } from "../../result/verdicts.ts";
import type { RelinkableProgram } from "../layout/relinkable-program.ts";

/** One benchmark that a harness can run alone. */
export interface Benchmark {
  /** Unique in its task, and the same on both sides. */
  readonly name: string;
  /** The name of its primary metric. */
  readonly metric: string;
  /**
   * The command for a short run. It is the same for both sides, since its paths are relative to the checkout.
   */
  readonly command: string;
  /**
   * Returns the command for exactly `iterationCount` iterations, without the harness's own calibration. The primary
   * metric must be the time per iteration. Absent where the harness has no such setting.
   */
  createFixedCommand?(iterationCount: number): string;
  /** For a harness that takes no count: returns the command that runs for `seconds`, about `iterationCount` iterations. */
  createTimedCommand?(seconds: number, iterationCount: number): string;
  /** Text that a fixed-count command prints on its standard output as soon as its timed iterations end. */
  readonly resultMarker?: string;
  /** Replaces the reader of the harness's `format`. */
  readOutput?(text: string): Reading[];
  /** Variables that stop the runtime's background threads, so that a probe sees only the benchmark's. */
  readonly probeEnv?: Readonly<Record<string, string>>;
  /** Variables for the rounds in which both sides share one CPU. */
  readonly pinnedEnv?: Readonly<Record<string, string>>;
  /** Set where the harness can link the benchmark's code in a random order. A slowdown is then confirmed that way. */
  readonly program?: RelinkableProgram;
  /** Set where a plugin owns the timing loop. Benchmarks with the same `batch` object share processes. */
  readonly batch?: BenchmarkBatch;
}

export interface BenchmarkBatch {
  /**
   * Returns the command that runs several benchmarks in one process. `iterationCounts` is keyed by metric name, and
   * undefined has the harness calibrate the count. In a concurrent round, the command takes turns with the other side.
   */
  createCommand(iterationCounts: ReadonlyMap<string, number | undefined>): string;
}

/** A task after harness expansion. */
export interface MeasuredTask extends Task {
  readonly benchmark?: Benchmark;
  /** What the base runs in place of `benchmark`, where the patch renames it. */
  readonly baseBenchmark?: Benchmark;
  /** Each side's `benchmark.program`, if both have one. */
  readonly relinkablePrograms?: readonly RelinkableProgram[];
}

/** One side's checkout, once it is built. */
export interface Checkout {
  readonly side: Side;
  readonly directory: string;
  /** As `run`, but never at the same time as a `runExclusively` of the other side. */
  runExclusively(title: string, command: string): Promise<string>;
  /** Runs `command` in the checkout and returns its standard output. `title` names it in an error. */
  run(title: string, command: string): Promise<string>;
}

export interface Harness {
  readonly format: FormatName;
  /** Whether both sides may be prepared at once. */
  readonly preparesConcurrently?: boolean;
  /** The files or directories that the task names, relative to the checkout. */
  getPaths(task: Task): string[];
  /** Compiles what the task selects, and lists its benchmarks. What the side lacks is left out. */
  prepare(task: Task, checkout: Checkout): Promise<Benchmark[]>;
}

/** Short trials keep the two sides of a round close in time, so that host noise is correlated and cancels. */
export const DEFAULT_BENCHTIME_SECONDS = 0.025;

/** A pattern for just this text, in both RE2 and POSIX syntax. */
export function createExactPattern(text: string): string {
  return `^${text.replace(/[\\.[(){*+?|^$]/g, "\\$&")}$`;
}

/** Reported by a trial whose code was still being compiled when its warm-up ended. */
export const UNSTEADY_METRIC = "unsteady";

/** Returns the directory of an entry of `packages`, such as `./store` for `./store/...`. */
export function getPackageDirectory(pattern: string): string {
  return pattern.replace(/(^|\/)\.\.\.$/, "") || ".";
}

/** Whether `harness` runs programs in C, C++ or Rust. */
export function isNativeHarness(harness: HarnessName | undefined): boolean {
  return harness === "criterion" || harness === "divan" || harness === "google-benchmark";
}
