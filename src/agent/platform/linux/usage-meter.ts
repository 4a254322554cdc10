import { listThreads, readProcFile, TICKS_PER_SECOND } from "./proc.ts";

const POLL_INTERVAL_MS = 25;

/** Times are in seconds, and `io` is the bytes of read and write calls. */
export type ResourceUsage = Record<"user" | "system" | "page-faults" | "io" | "context-switches", number>;

/** Parses a process's `stat` and `io` files, whose counters include the children that it has waited for. */
export function parseProcessUsage(stat: string, io: string): Omit<ResourceUsage, "context-switches"> {
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const sumFields = (...indexes: number[]): number =>
    indexes.reduce((sum, index) => sum + (Number(fields[index]) || 0), 0);
  return {
    user: sumFields(11, 13) / TICKS_PER_SECOND,
    system: sumFields(12, 14) / TICKS_PER_SECOND,
    "page-faults": sumFields(7, 8, 9, 10),
    io: [...io.matchAll(/^[rw]char: (\d+)/gm)].reduce((sum, [, bytes]) => sum + Number(bytes), 0),
  };
}

/** Parses the seconds that bash's `times` prints, such as `0m1.250s 0m0,016s`. The decimal mark follows the locale. */
export function parseShellTimes(output: string): number[] {
  return Array.from(
    output.matchAll(/(\d+)m(\d+)\D(\d+)s/g),
    ([, minutes, whole, fraction]) => 60 * Number(minutes) + Number(`${whole}.${fraction}`),
  );
}

/** Measures the resources that a job's live processes use between its construction and `stop`. */
export class UsageMeter {
  /** By thread id. A thread's count is lost when it exits, so the counts are polled. */
  private readonly contextSwitches = new Map<number, number>();
  private readonly listProcesses: () => number[];
  private readonly initial: ResourceUsage;
  private readonly timer = setInterval(() => this.pollContextSwitches(), POLL_INTERVAL_MS).unref();

  constructor(listProcesses: () => number[]) {
    this.listProcesses = listProcesses;
    this.initial = this.readUsage();
  }

  stop(): ResourceUsage {
    clearInterval(this.timer);
    const usage = this.readUsage();
    for (const name of Object.keys(usage) as (keyof ResourceUsage)[])
      usage[name] = Math.max(0, usage[name] - this.initial[name]);
    return usage;
  }

  private readUsage(): ResourceUsage {
    this.pollContextSwitches();
    const switchCount = this.contextSwitches.values().reduce((sum, count) => sum + count, 0);
    const total = { user: 0, system: 0, "page-faults": 0, io: 0, "context-switches": switchCount };
    for (const pid of this.listProcesses()) {
      const usage = parseProcessUsage(readProcFile(`/proc/${pid}/stat`), readProcFile(`/proc/${pid}/io`));
      for (const name of Object.keys(usage) as (keyof typeof usage)[]) total[name] += usage[name];
    }
    return total;
  }

  /** Involuntary switches are left out, since they reflect the host's other load. */
  private pollContextSwitches(): void {
    for (const pid of this.listProcesses()) {
      for (const threadId of listThreads(pid)) {
        const status = readProcFile(`/proc/${pid}/task/${threadId}/status`);
        const count = /^voluntary_ctxt_switches:\s*(\d+)/m.exec(status)?.[1];
        if (count !== undefined) this.contextSwitches.set(threadId, Number(count));
      }
    }
  }
}
