import type { HarnessName } from "../../config/harness-schema.ts";
import type { Host } from "../../hosts/host.ts";
import type { Variables } from "../trial/trial-context.ts";

export interface StackFrame {
  /** Must be the same on both sides for the same function, so it holds no address, line number or checkout path. */
  readonly name: string;
  /** An absolute path on the job's host, or a suffix of a path in the repository, such as `com/acme/Store.java`. */
  readonly file?: string;
  /** The line that was executing. */
  readonly line?: number;
  /** The function's first line. */
  readonly startLine?: number;
  /** For native code: the ELF file on the job's host, and the offset in it. Resolved to source frames later. */
  readonly address?: { readonly module: string; readonly offset: number };
}

export interface StackSample {
  /** From the outermost caller to the leaf, with inlined functions as frames of their own. */
  readonly frames: readonly StackFrame[];
  /**
   * CPU time. Idle samples are left out. Both sides may run in alternating time slices of a few milliseconds, paused
   * by SIGSTOP, so wall-clock time between samples would overstate it.
   */
  readonly seconds: number;
}

export interface ProcessProfile {
  /** perf's samples of a process are dropped if a runtime's profiler reports the same `pid`. */
  readonly pid?: number;
  readonly samples: readonly StackSample[];
  /** The benchmark iterations that `samples` cover, where the harness chose the count and reported it, as JMH does. */
  readonly iterationCount?: number;
}

/** One shell command that is profiled, with all of its child processes. */
export interface ProfiledJob {
  readonly kind: "load" | "service";
  /** Set for a harness benchmark. */
  readonly harness?: HarnessName;
  readonly host: Host;
  /** The side's checkout on `host`. */
  readonly checkout: string;
  /** The CPU time of an earlier run, from which a profiler may choose its sampling rate. */
  readonly expectedCpuSeconds?: number;
  /** An empty directory on `host` for this job and this profiler. It is removed after `read`. */
  readonly directory: string;
  /** Runs a shell command in `directory` on `host`, and returns its standard output. Throws if it fails. */
  run(command: string): Promise<string>;
  /** The names of the files in `directory`. */
  listFiles(): Promise<string[]>;
  /** `name` is relative to `directory`. */
  readFile(name: string): Promise<Buffer>;
  /** `name` is relative to `directory`. */
  writeFile(name: string, content: string): Promise<void>;
}

export interface Invocation {
  /** A shell command. */
  readonly command: string;
  /** The job's variables, which override those that it inherits from the host's agent. */
  readonly env: Variables;
}

/** When the load ran, in milliseconds since the epoch by the clock of the job's host. */
export interface TimeWindow {
  readonly start: number;
  readonly end: number;
}

/**
 * The runtime of a shell command is unknown, so every profiler that `supports` a job instruments its first trial, all
 * at once. A profiler must therefore be harmless to programs of other runtimes. Later trials use only the profilers
 * that recorded samples. An error from any method disables that profiler, and its message is reported.
 */
export interface Profiler {
  readonly name: string;
  supports(job: Pick<ProfiledJob, "kind" | "harness">): boolean;
  /** Returns the invocation that also writes profiles to `job.directory`. */
  instrument(job: ProfiledJob, invocation: Invocation): Promise<Invocation>;
  /** Called for a service after the load has ended, before the service is sent SIGTERM. */
  flush?(job: ProfiledJob): Promise<void>;
  /**
   * Called after the job's processes have exited. Returns an empty list if none had this runtime. `window` is set for
   * a service: samples outside it belong to the start-up or the shutdown.
   */
  read(job: ProfiledJob, window?: TimeWindow): Promise<ProcessProfile[]>;
}
