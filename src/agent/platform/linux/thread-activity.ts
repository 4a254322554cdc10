import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../../job.ts";
import { readThreadRunTimes, readThreadStates } from "./proc.ts";

/** Fractions of a job's duration. Unlike CPU utilization, they do not depend on the host's load. */
export interface ThreadActivity {
  /** No thread was running or waiting for a CPU. */
  readonly blockedFraction: number;
  /** Several threads were doing work. */
  readonly parallelFraction: number;
}

/** The kernel updates a running thread's CPU time once per tick, which is typically at most this long. */
const MIN_INTERVAL_MS = 4;
/** The sampling interval grows with the elapsed time, so that a long job has about this many samples per doubling. */
const SAMPLES_PER_DOUBLING = 100;
/** A runtime's monitor thread is often runnable, but takes a far smaller fraction of an interval's CPU time. */
const MIN_SECONDARY_FRACTION = 0.3;

/** Samples the threads of `job` until it exits. */
export async function sampleThreadActivity(job: Job): Promise<ThreadActivity> {
  const startedAt = performance.now();
  const totals = { blockedMs: 0, parallelMs: 0, sampledMs: 0 };
  let previousBusiest: number | undefined;
  let previousRunTimes: Map<number, number> | undefined;
  for (let sampledAt = startedAt; ;) {
    await sleep(MIN_INTERVAL_MS + (sampledAt - startedAt) / SAMPLES_PER_DOUBLING);
    const processes = job.listProcesses();
    const runnableCount = processes.flatMap(readThreadStates).filter((state) => state === "R").length;
    const runTimes = new Map(processes.flatMap(readThreadRunTimes));
    if (job.exit) break;
    const intervalMs = performance.now() - sampledAt;
    sampledAt += intervalMs;
    // The first interval is the start of the process.
    if (previousRunTimes && processes.length > 0) {
      totals.sampledMs += intervalMs;
      if (runnableCount === 0) totals.blockedMs += intervalMs;
      const { busiestThread, hasSecondaryWork } = compareRunTimes(previousRunTimes, runTimes);
      // On a busy host, parallel threads take turns on one CPU, so the busiest thread changes instead.
      const hasSwitched = busiestThread !== undefined && busiestThread !== (previousBusiest ?? busiestThread);
      if (runnableCount > 1 && (hasSecondaryWork || hasSwitched)) totals.parallelMs += intervalMs;
      previousBusiest = busiestThread ?? previousBusiest;
    }
    previousRunTimes = runTimes;
  }
  const sampledMs = totals.sampledMs || 1;
  return { blockedFraction: totals.blockedMs / sampledMs, parallelFraction: totals.parallelMs / sampledMs };
}

/** Finds the thread that did the most work between two readings, and whether the others did a substantial part. */
function compareRunTimes(
  before: ReadonlyMap<number, number>,
  after: ReadonlyMap<number, number>,
): { busiestThread: number | undefined; hasSecondaryWork: boolean } {
  const increments = Array.from(after, ([thread, runTime]) => ({
    thread,
    time: runTime - (before.get(thread) ?? 0),
  }));
  const [busiest] = increments.filter(({ time }) => time > 0).sort((a, b) => b.time - a.time);
  const total = increments.reduce((sum, { time }) => sum + time, 0);
  return {
    busiestThread: busiest?.thread,
    hasSecondaryWork: total - (busiest?.time ?? 0) > MIN_SECONDARY_FRACTION * total,
  };
}
