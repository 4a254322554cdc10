import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { listProcesses, readProcessMark, readProcessState } from "./proc.ts";
import watchdog from "./watchdog.sh?raw";

const MARKS_PER_AGENT = 10_000_000;

/** Maps the host's processes to the jobs that they descend from. A job's mark is also its id. */
export class ProcessTable {
  private readonly prefix = randomInt(10_000_000, 100_000_000);
  private markCount = 0;
  private readonly markBySession = new Map<number, number>();
  /** Caches each process's mark. Null for a process that belongs to no job. */
  private markByPid = new Map<number, number | null>();

  constructor() {
    spawn("bash", ["--norc", "-c", watchdog, "noisegate-watchdog", String(this.prefix)], {
      detached: true,
      cwd: "/",
      stdio: ["pipe", "ignore", "ignore"],
    }).unref();
  }

  createMark(): number {
    return this.prefix * MARKS_PER_AGENT + ++this.markCount;
  }

  /** Registers the session of `leader`, which identifies a process that resets its resource limits. */
  registerSession(leader: number, mark: number): void {
    this.markBySession.set(leader, mark);
    this.markByPid.set(leader, mark);
  }

  /** Removes `pid` from its job, without its descendants. */
  excludeProcess(pid: number): void {
    this.markByPid.set(pid, null);
  }

  unregisterSession(leader: number): void {
    this.markBySession.delete(leader);
  }

  findProcesses(marks: readonly number[]): number[] {
    const known = this.markByPid;
    this.markByPid = new Map();
    const found: number[] = [];
    for (const pid of listProcesses()) {
      const seen = known.get(pid);
      const mark = seen === undefined ? this.findMark(pid) : seen;
      this.markByPid.set(pid, mark);
      if (mark !== null && marks.includes(mark)) found.push(pid);
    }
    return found;
  }

  private findMark(pid: number): number | null {
    const bySession = this.markBySession.get(readProcessState(pid)?.session ?? -1);
    if (bySession !== undefined) return bySession;
    const mark = readProcessMark(pid);
    return Math.floor(mark / MARKS_PER_AGENT) === this.prefix ? mark : null;
  }
}

/**
 * Returns whether `signal` was sent or the process has already exited. A negative `pid` names a process
 * group.
 */
export function signalProcess(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
