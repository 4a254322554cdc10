import { closeSync, openSync, readSync } from "node:fs";
import { listThreads } from "./proc.ts";

/** Holds a whole status file. */
const BUFFER = Buffer.alloc(8192);

/** The CPU time in a time slice throughout which one thread was runnable. */
export interface BusyTimes {
  readonly busiestThreadMs: number;
  /** Of all threads. Undefined if one of them is new. */
  readonly totalMs: number | undefined;
}

/** Reads the scheduler state of a set of threads many times a millisecond, by keeping their /proc files open. */
export class ThreadStateReader {
  private threads = new Map<string, ThreadFiles>();
  /** The threads that were runnable at the last `readStates`. */
  private runnable: ThreadFiles[] = [];
  /** At the previous pause, for the threads that were runnable and the one with the most CPU time. */
  private sleepCounts = new Map<ThreadFiles, number>();

  get count(): number {
    return this.threads.size;
  }

  setProcesses(pids: readonly number[]): void {
    const listed = pids.flatMap((pid) => listThreads(pid).map((id) => `/proc/${pid}/task/${id}`));
    const threads = new Map(listed.map((path) => [path, this.threads.get(path) ?? new ThreadFiles(path)]));
    for (const [path, thread] of this.threads) if (!threads.has(path)) thread.close();
    this.threads = threads;
    this.runnable = [];
  }

  /** Returns a state letter for each thread, or an empty string for one that has exited. */
  readStates(): string[] {
    const threads = [...this.threads.values()];
    const states = threads.map((thread) => thread.readState());
    this.runnable = threads.filter((_, index) => states[index] === "R");
    return states;
  }

  /** Whether a thread that was runnable at the last `readStates` still is. */
  isStillRunning(): boolean {
    return this.runnable.some((thread) => thread.readState() === "R");
  }

  /**
   * Call once after each pause. Returns the threads' CPU time since the previous call if one of them never slept in
   * between, apart from the pause. Any other time was then taken by another process or by the hypervisor.
   */
  readBusyTimes(): BusyTimes | undefined {
    let totalMs: number | undefined = 0;
    let busiestThreadMs = 0;
    let mainThread: ThreadFiles | undefined;
    for (const thread of this.threads.values()) {
      const ms = thread.readCpuIncrementMs();
      totalMs = totalMs === undefined || ms === undefined ? undefined : totalMs + ms;
      busiestThreadMs = Math.max(busiestThreadMs, ms ?? 0);
      if ((thread.cpuMs ?? 0) > (mainThread?.cpuMs ?? 0)) mainThread = thread;
    }
    const previous = this.sleepCounts;
    const tracked = new Set(mainThread ? [mainThread, ...this.runnable] : []);
    this.sleepCounts = new Map(Array.from(tracked, (thread) => [thread, thread.readSleepCount()]));
    // The hypervisor may have taken the whole slice, so the thread that stayed runnable need not have used the CPU.
    const hasStayedRunnable = (thread: ThreadFiles): boolean =>
      (this.sleepCounts.get(thread) ?? Number.NaN) - (previous.get(thread) ?? Number.NaN) <= 1;
    return this.runnable.some(hasStayedRunnable) ? { busiestThreadMs, totalMs } : undefined;
  }

  close(): void {
    this.setProcesses([]);
  }
}

/** The files of one thread. A thread may exit at any time, after which each reads as empty. */
export class ThreadFiles {
  private readonly directory: string;
  private readonly descriptors = new Map<string, number>();
  /** At the last `readCpuIncrementMs`. */
  cpuMs: number | undefined;

  constructor(directory: string) {
    this.directory = directory;
  }

  readState(): string {
    const text = this.read("stat");
    return text.charAt(text.lastIndexOf(")") + 2);
  }

  /** Returns undefined for the first reading. */
  readCpuIncrementMs(): number | undefined {
    const before = this.cpuMs;
    this.cpuMs = this.readSchedulerTimes().cpuMs || before || 0;
    return before === undefined ? undefined : this.cpuMs - before;
  }

  /** The totals of its time on a CPU, and of its time waiting for one. */
  readSchedulerTimes(): { cpuMs: number; queuedMs: number } {
    const [cpuNanoseconds = 0, queuedNanoseconds = 0] = this.read("schedstat").split(" ").map(Number);
    return { cpuMs: cpuNanoseconds / 1e6, queuedMs: queuedNanoseconds / 1e6 };
  }

  readSleepCount(): number {
    return Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(this.read("status"))?.[1]);
  }

  close(): void {
    for (const descriptor of this.descriptors.values()) closeSync(descriptor);
    this.descriptors.clear();
  }

  private read(name: string): string {
    try {
      const descriptor = this.descriptors.get(name) ?? openSync(`${this.directory}/${name}`, "r");
      this.descriptors.set(name, descriptor);
      return BUFFER.toString("latin1", 0, readSync(descriptor, BUFFER, 0, BUFFER.length, 0));
    } catch (error) {
      if (["ENOENT", "ESRCH"].includes(String((error as NodeJS.ErrnoException).code))) return "";
      throw error;
    }
  }
}
