import { statSync, truncateSync } from "node:fs";
import { MAX_FILE_BYTES } from "../util/text-files.ts";
import { readMemoryUsage, readProcessState, readProgramName } from "./platform/linux/proc.ts";
import type { ProcessTable } from "./platform/linux/process-table.ts";
import type { Shell, ShellSpec } from "./platform/linux/shell.ts";
import { sampleThreadActivity, type ThreadActivity } from "./platform/linux/thread-activity.ts";

const UNREAD_OUTPUT_BYTES = 16e6;
/** A poll delays the end of a time slice, so a pinned job, which runs in slices, is polled less often. */
const POLL_INTERVAL_MS = { min: 4, minPinned: 20, max: 100 };

export interface JobSpec extends ShellSpec {
  readonly command: string;
  /** Added to the agent's environment. */
  readonly env: Readonly<Record<string, string>>;
  /** Jobs in one scope, such as a trial, are paused and ended together. */
  readonly scope: string;
  /** Whether all of its output will be read. If not, only the end is kept. */
  readonly keepsOutput?: boolean;
  /** Whether its threads' states are sampled, which disturbs its timing. */
  readonly samplesThreads?: boolean;
}

interface Exit {
  /** The shell's exit status: 128 plus the signal number for a command that was killed. */
  readonly status: number;
  /** On the agent's monotonic clock, in milliseconds. */
  readonly exitTime: number;
  readonly cpuSeconds: number;
  /** Set if the agent aborted the job. */
  readonly abortReason?: "timeout" | "output" | "interrupt";
}

export interface JobOutcome extends Omit<Exit, "exitTime"> {
  readonly seconds: number;
  /** Zero if the command exited before the first poll. */
  readonly peakBytes: number;
  /** The maximum thread count observed in any one of its processes. */
  readonly maxThreadCount: number;
  /** Set for a job with `samplesThreads`. */
  readonly threadActivity?: ThreadActivity;
  /** Set for a job that ran in time slices: the part of `seconds` in which no thread was runnable. */
  readonly blockedSeconds?: number;
}

/** One shell command and its descendants. It blocks at a start barrier until `release`. */
export class Job {
  readonly mark: number;
  /** The pid of the wrapper shell, which leads the job's session and process group. */
  readonly leader: number;
  /** Resolves to the pid that will run the command, once it reaches the start barrier. */
  readonly waiting: Promise<number>;
  readonly ended: Promise<Exit>;
  exit: Exit | undefined;
  private releasedAt = 0;
  /** The most resident memory observed so far. */
  peakBytes = 0;
  private maxThreadCount = 0;
  private subshell = 0;
  readonly shell: Shell;
  private recordExit: (exit: Exit) => void = () => {};
  private pollTimer: NodeJS.Timeout | undefined;
  readonly spec: JobSpec;
  private readonly table: ProcessTable;

  constructor(spec: JobSpec, table: ProcessTable, shell: Shell, mark: number) {
    this.spec = spec;
    this.table = table;
    this.shell = shell;
    this.mark = mark;
    this.leader = shell.pid;
    table.registerSession(this.leader, this.mark);
    this.ended = new Promise((resolve) => {
      this.recordExit = (exit) => {
        clearTimeout(this.pollTimer);
        this.exit ??= exit;
        resolve(this.exit);
      };
    });
    this.waiting = new Promise((resolve) => {
      shell.run(
        { mark, command: spec.command },
        {
          onWaiting: (pid) => {
            this.subshell = pid;
            resolve(pid);
          },
          onExit: this.recordExit,
          onClose: () => {
            resolve(this.leader);
            this.abort(undefined);
          },
        },
      );
    });
  }

  /** Releases the start barrier, on the first call. */
  release(): void {
    if (this.releasedAt > 0) return;
    this.releasedAt = performance.now();
    this.shell.releaseBarrier();
    if (!this.exit) this.scheduleUsagePoll();
  }

  async run(timeoutSeconds: number): Promise<JobOutcome> {
    const timer = setTimeout(() => this.abort("timeout"), timeoutSeconds * 1000);
    this.release();
    const threadActivity = this.spec.samplesThreads ? await sampleThreadActivity(this) : undefined;
    const outcome = await this.getOutcome();
    clearTimeout(timer);
    return { ...outcome, threadActivity };
  }

  async getOutcome(): Promise<JobOutcome> {
    const { exitTime, ...exit } = await this.ended;
    const { peakBytes, maxThreadCount } = this;
    return { ...exit, seconds: (exitTime - this.releasedAt) / 1000, peakBytes, maxThreadCount };
  }

  /** Lists the job's pids, excluding the wrapper shell. */
  listProcesses(): number[] {
    return this.table.findProcesses([this.mark]).filter((pid) => pid !== this.leader);
  }

  /** Records the job as killed. Its scope terminates its processes. */
  abort(abortReason: Exit["abortReason"]): void {
    this.recordExit({ status: 137, exitTime: performance.now(), cpuSeconds: 0, abortReason });
  }

  /**
   * Truncates output that exceeded the limit, which would otherwise fill the disk. Call it after the
   * processes exit.
   */
  dropExcessOutput(): void {
    if (this.exit?.abortReason === "output")
      truncateSync(this.spec.stdout ?? this.spec.log, UNREAD_OUTPUT_BYTES);
  }

  /** The interval starts short, to observe a short command, and grows to reduce the overhead. */
  private scheduleUsagePoll(): void {
    const delay = Math.min(
      POLL_INTERVAL_MS.max,
      Math.max(
        this.spec.isPinned ? POLL_INTERVAL_MS.minPinned : POLL_INTERVAL_MS.min,
        (performance.now() - this.releasedAt) / 4,
      ),
    );
    this.pollTimer = setTimeout(() => {
      this.scheduleUsagePoll();
      this.recordMemory();
      this.limitOutput();
    }, delay);
  }

  private recordMemory(): void {
    const processes = this.listProcesses();
    const isWrapperShell = (pid: number): boolean => pid === this.subshell && readProgramName(pid) === "bash";
    const commands = processes.length > 1 ? processes.filter((pid) => !isWrapperShell(pid)) : processes;
    let resident = 0;
    for (const pid of commands) {
      const memory = readMemoryUsage(pid);
      resident += memory.resident;
      this.peakBytes = Math.max(this.peakBytes, resident, memory.peak);
      this.maxThreadCount = Math.max(this.maxThreadCount, readProcessState(pid)?.threads ?? 0);
    }
  }

  private limitOutput(): void {
    const { log, stdout, keepsOutput } = this.spec;
    const getSize = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    const kept = keepsOutput ? (stdout ?? log) : undefined;
    if (kept !== undefined && getSize(kept) > MAX_FILE_BYTES) this.abort("output");
    if (kept !== log && getSize(log) > UNREAD_OUTPUT_BYTES) truncateSync(log);
  }
}
