import { availableParallelism } from "node:os";
import { listThreads, readProcFile } from "./proc.ts";

/** The interval grows with the elapsed time, so that a short burst is sampled and a long load is not disturbed. */
const POLL_INTERVAL_MS = { min: 20, max: 500 };

export interface Saturation {
  readonly sampledSeconds: number;
  /** The part of `sampledSeconds` in which the job could not have used more CPU time. */
  readonly busySeconds: number;
}

/**
 * Measures how close a job is to its CPU limit, which is one CPU for each thread and the host's CPUs for all.
 * Time spent waiting for a CPU counts as busy, so other load on the host does not hide saturation.
 */
export class SaturationMeter {
  private readonly totals = { sampledSeconds: 0, busySeconds: 0 };
  private readonly cpuCount = availableParallelism();
  private readonly listProcesses: () => number[];
  private previous: ReadonlyMap<number, number>;
  private polledAt = performance.now();
  private timer: NodeJS.Timeout | undefined;

  constructor(listProcesses: () => number[]) {
    this.listProcesses = listProcesses;
    this.previous = readRunnableSeconds(listProcesses());
    this.schedulePoll();
  }

  /** The time since the last poll is not counted, since the job may have exited in it. */
  stop(): Saturation {
    clearTimeout(this.timer);
    return this.totals;
  }

  private schedulePoll(): void {
    const delay = Math.min(POLL_INTERVAL_MS.max, POLL_INTERVAL_MS.min + 250 * this.totals.sampledSeconds);
    this.timer = setTimeout(() => this.poll(), delay).unref();
  }

  private poll(): void {
    const now = performance.now();
    const current = readRunnableSeconds(this.listProcesses());
    if (current.size === 0) return;
    let [maxSeconds, totalSeconds] = [0, 0];
    for (const [threadId, seconds] of current) {
      const increment = seconds - (this.previous.get(threadId) ?? 0);
      maxSeconds = Math.max(maxSeconds, increment);
      totalSeconds += increment;
    }
    this.totals.sampledSeconds += (now - this.polledAt) / 1000;
    this.totals.busySeconds += Math.max(maxSeconds, totalSeconds / this.cpuCount);
    this.previous = current;
    this.polledAt = now;
    this.schedulePoll();
  }
}

/** By thread id, the time spent running or on a run queue: the first two fields of `schedstat`. */
function readRunnableSeconds(pids: readonly number[]): Map<number, number> {
  const secondsByThread = new Map<number, number>();
  for (const pid of pids) {
    for (const threadId of listThreads(pid)) {
      const [running, waiting] = readProcFile(`/proc/${pid}/task/${threadId}/schedstat`).split(" ");
      if (waiting !== undefined) secondsByThread.set(threadId, (Number(running) + Number(waiting)) / 1e9);
    }
  }
  return secondsByThread;
}
