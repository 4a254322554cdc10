import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { computeMedian } from "../../../stats/summary.ts";
import type { Job } from "../../job.ts";
import type { Scopes } from "../../scopes.ts";
import { sleepBlocking } from "./blocking-sleep.ts";
import { signalProcess } from "./process-table.ts";
import { type Slice, SliceLog } from "./slice-log.ts";
import { ThreadStateReader } from "./thread-state-reader.ts";

/** Node's timers cannot measure a shorter delay. */
const MIN_TIMER_MS = 2;
/** A scan of /proc takes longer than a short time slice, so its result is reused for this long. */
const PROCESS_LIST_MAX_AGE_MS = 100;
/** The CPU time of a thread that is not listed would count as stolen. */
const THREAD_LIST_MAX_AGE_MS = 8;
/** How often a job that has just blocked is checked. */
const BLOCKED_POLL_MS = 0.1;
/** Each pause wakes every thread twice, which takes about a tenth of this from the slice. */
const MIN_SLICE_MS_PER_THREAD = 0.125;
const OVERHEAD_WINDOW = 15;

export interface LockstepRequest {
  /** Each is held at its start barrier. The first gets the first time slice. */
  readonly jobs: readonly number[];
  /** A job that is charged more than this is assumed to be blocked on the paused job. */
  readonly timeoutSeconds: number;
  readonly sliceMs: number;
  /**
   * Whether a job is still paused for half of the time after the other has exited.
   * A job that times itself then reads the same multiple of its running time from start to end.
   */
  readonly keepsDutyCycle: boolean;
  /** Text that each job prints as its timed region ends. */
  readonly resultMarker?: string;
}

export interface LockstepSchedule {
  /** For each job, the sum of its time slices, and the part of that in which it was blocked. */
  readonly jobs: readonly { readonly seconds: number; readonly blockedSeconds: number }[];
  /** With `keepsDutyCycle`, wall-clock time divided by a job's running time: slightly over 2. */
  readonly dilation: number;
  /** For each job, its slices up to the one in which it printed `resultMarker`. Null where that is unknown. */
  readonly slicesUntilResult: readonly (readonly Slice[] | null)[];
}

export type LockstepError = "timeout" | "unpausable";

/** Runs the jobs in alternating time slices, one paused while the other runs. */
export async function runInLockstep(
  scopes: Scopes,
  { jobs, timeoutSeconds, sliceMs, keepsDutyCycle, resultMarker }: LockstepRequest,
): Promise<LockstepSchedule | LockstepError> {
  const timeoutMs = timeoutSeconds * 1000;
  const overheadsMs = keepsDutyCycle ? [] : undefined;
  const scheduled = jobs.map((id) => new ScheduledJob(scopes, scopes.getJob(id), overheadsMs, resultMarker));
  try {
    if (!scheduled.every((one) => one.signal("SIGSTOP"))) return "unpausable";
    const startedAt = performance.now();
    while (scheduled.some(({ job }) => !job.exit)) {
      // The job that has had the least time goes next, which evens out a long slice.
      const next = scheduled
        .filter(({ job }) => keepsDutyCycle || !job.exit)
        .reduce((first, second) => (second.allottedMs < first.allottedMs ? second : first));
      const minSliceMs = MIN_SLICE_MS_PER_THREAD * Math.max(...scheduled.map(({ threads }) => threads.count));
      if (!(await next.runSlice(Math.max(sliceMs, minSliceMs), timeoutMs))) return "unpausable";
      if (!next.job.exit && next.chargedMs >= timeoutMs) return "timeout";
    }
    const allottedMs = scheduled.reduce((total, one) => total + one.allottedMs, 0);
    return {
      jobs: scheduled.map((one) => ({ seconds: one.chargedMs / 1000, blockedSeconds: one.blockedMs / 1000 })),
      dilation: (scheduled.length * (performance.now() - startedAt)) / allottedMs,
      slicesUntilResult: scheduled.map(({ log }) => log?.listSlicesUntilResult() ?? null),
    };
  } finally {
    for (const one of scheduled) one.resume();
  }
}

/** A job, with the services and whatever else is in its scope, and the time that it has been given. */
class ScheduledJob {
  readonly job: Job;
  /** Its time slices up to its exit. */
  chargedMs = 0;
  blockedMs = 0;
  /** Its time slices, including the idle ones after its exit. */
  allottedMs = 0;
  readonly log: SliceLog | undefined;
  private readonly scopes: Scopes;
  private readonly scopeJobs: readonly Job[];
  readonly threads = new ThreadStateReader();
  /** By how much recent slices of either job exceeded its CPU time. Undefined if stolen time is not deducted. */
  private readonly overheadsMs: number[] | undefined;
  private processes: number[] = [];
  private listedAt = Number.NEGATIVE_INFINITY;
  private threadsListedAt = Number.NEGATIVE_INFINITY;

  constructor(scopes: Scopes, job: Job, overheadsMs: number[] | undefined, resultMarker: string | undefined) {
    this.log =
      resultMarker === undefined ? undefined : new SliceLog(job.spec.stdout ?? job.spec.log, resultMarker);
    this.overheadsMs = overheadsMs;
    this.scopes = scopes;
    this.job = job;
    this.scopeJobs = scopes.listJobs(job.spec.scope);
    this.listProcesses();
  }

  /** Returns whether the job could be paused at the end of the slice. */
  async runSlice(sliceMs: number, timeoutMs: number): Promise<boolean> {
    const { job } = this;
    const startedAt = performance.now();
    if (job.exit) {
      await waitUntil(startedAt + sliceMs);
      this.allottedMs += performance.now() - startedAt;
      return true;
    }
    this.signal("SIGCONT");
    job.release();
    // Done while the job runs, so that the slice does not end late.
    if (startedAt - this.listedAt > PROCESS_LIST_MAX_AGE_MS) this.listProcesses();
    else if (startedAt - this.threadsListedAt > THREAD_LIST_MAX_AGE_MS) this.listThreads();
    await Promise.race([job.ended, waitUntil(startedAt + sliceMs)]);
    const deadline = startedAt + timeoutMs - this.chargedMs;
    const earlierBlockedMs = this.blockedMs;
    // A sleep or a disk write would continue uncharged during the pause, so the slice lasts until the job runs again.
    for (let checkedAt = startedAt; checkedAt < deadline && (await this.isBlocked());) {
      this.blockedMs += performance.now() - checkedAt;
      checkedAt = performance.now();
      await (checkedAt - startedAt < MIN_TIMER_MS ? waitUntil(checkedAt + BLOCKED_POLL_MS) : sleep(1));
    }
    const isPaused = this.signal("SIGSTOP");
    let stoppedAt = performance.now();
    // The signal takes effect only when a long system call returns, and the slice continues until then.
    while (isPaused && stoppedAt < deadline && this.threads.isStillRunning()) {
      stoppedAt = performance.now();
      if (stoppedAt - startedAt > sliceMs + MIN_TIMER_MS) await setImmediate();
    }
    this.chargedMs += Math.max(0, (this.getExitTime() ?? stoppedAt) - startedAt);
    const busy = this.overheadsMs && this.threads.readBusyTimes();
    this.allottedMs += this.deductStolenTime(stoppedAt - startedAt, busy?.totalMs);
    const runningMs = busy?.busiestThreadMs ?? stoppedAt - startedAt;
    this.log?.add({
      start: startedAt,
      end: stoppedAt,
      runningMs,
      wasBlocked: this.blockedMs > earlierBlockedMs,
    });
    return isPaused;
  }

  /**
   * Time that another process or the hypervisor takes from a slice passes on both jobs' clocks, so it cancels in
   * their ratio. Counting it as one job's would give the other extra time, and double the error.
   */
  private deductStolenTime(sliceMs: number, cpuMs: number | undefined): number {
    const { overheadsMs } = this;
    if (!overheadsMs || cpuMs === undefined) return sliceMs;
    if (overheadsMs.push(sliceMs - cpuMs) > OVERHEAD_WINDOW) overheadsMs.shift();
    // Every other slice is charged with the cost of resuming and pausing the job, so this one must be too.
    return cpuMs + computeMedian(overheadsMs);
  }

  /** Returns whether every process could be signalled. The signal to each group reaches unlisted children too. */
  signal(signal: NodeJS.Signals): boolean {
    for (const job of this.scopeJobs) if (!job.exit) signalProcess(-job.leader, signal);
    return this.processes.map((pid) => signalProcess(pid, signal)).every(Boolean);
  }

  /** Leaves the job running, and releases the files that were opened for it. */
  resume(): void {
    this.threads.close();
    this.scopes.signal(this.scopeJobs, "SIGCONT");
  }

  private getExitTime(): number | undefined {
    return this.job.exit?.exitTime;
  }

  /** Whether no thread is runnable, or one waits for the disk. */
  private async isBlocked(): Promise<boolean> {
    const hasBlockedState = (states: readonly string[]): boolean =>
      states.includes("D") || !states.includes("R");
    if (this.job.exit || !hasBlockedState(this.threads.readStates())) return false;
    // The report of its exit may be waiting to be read.
    await setImmediate();
    if (this.job.exit) return false;
    // The runnable thread may be newer than the list, and so may its process.
    this.listThreads();
    if (!hasBlockedState(this.threads.readStates())) return false;
    this.listProcesses();
    return hasBlockedState(this.threads.readStates());
  }

  private listProcesses(): void {
    this.processes = this.scopes.findProcesses(this.scopeJobs);
    this.listedAt = performance.now();
    this.listThreads();
  }

  private listThreads(): void {
    this.threads.setProcesses(this.processes);
    this.threadsListedAt = performance.now();
  }
}

/** Lets the event loop run at least once, so that a job's exit is noticed. */
async function waitUntil(time: number): Promise<void> {
  if (time - performance.now() >= MIN_TIMER_MS) return sleep(time - performance.now());
  await setImmediate();
  sleepBlocking(Math.max(0, time - performance.now()));
}
