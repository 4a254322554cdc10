import { sleepBlocking } from "./blocking-sleep.ts";
import { ThreadFiles } from "./thread-state-reader.ts";

/** How long to wait for a thread that has sent its request to block. Its CPU time is exact only then. */
const MAX_WAIT_MS = 20;
const POLL_INTERVAL_MS = 0.05;

export interface TurnTimes {
  readonly timedMs: number;
  readonly cpuMs: number;
  /** The time in which the thread was runnable and waited for a CPU. */
  readonly queuedMs: number;
  /** Whether it blocked, other than for its next turn. */
  readonly hasSlept: boolean;
}

interface Counters {
  readonly cpuMs: number;
  readonly queuedMs: number;
  readonly sleepCount: number;
}

/** Reads the scheduler's account of one turn of a thread that blocks between its turns. */
export class TurnClock {
  private thread: { readonly id: number; readonly files: ThreadFiles } | undefined;
  private start: Counters | undefined;
  /** The counters since the thread's latest request. */
  private end: Counters | undefined;

  beginTurn(threadId: number): void {
    this.start = this.readCounters(threadId);
    this.end = undefined;
  }

  /** Returns undefined unless `threadId` ran the whole turn. */
  readTurn(threadId: number, timedMs: number): TurnTimes | undefined {
    const end = this.readCounters(threadId);
    const { start } = this;
    if (!start || !end) return undefined;
    return {
      timedMs,
      cpuMs: end.cpuMs - start.cpuMs,
      queuedMs: end.queuedMs - start.queuedMs,
      hasSlept: end.sleepCount - start.sleepCount > 1,
    };
  }

  close(): void {
    this.thread?.files.close();
    this.thread = this.start = this.end = undefined;
  }

  private readCounters(id: number): Counters | undefined {
    if (id !== this.thread?.id) this.close();
    if (!(id > 0) || this.end) return this.end;
    this.thread ??= { id, files: new ThreadFiles(`/proc/${id}/task/${id}`) };
    const { files } = this.thread;
    const deadline = performance.now() + MAX_WAIT_MS;
    while (files.readState() === "R" && performance.now() < deadline) sleepBlocking(POLL_INTERVAL_MS);
    const counters = { ...files.readSchedulerTimes(), sleepCount: files.readSleepCount() };
    // A kernel without scheduler statistics reports no CPU time.
    if (counters.cpuMs > 0 && files.readState() !== "R") this.end = counters;
    return this.end;
  }
}
