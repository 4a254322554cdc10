// Alternates two jobs that own their timing loops, without signals. Each has two named pipes in the directory
// `NOISEGATE_TURNS`. It writes the line `KIND THREAD_ID TIMED_MS` to `request`, and blocks until a line arrives on `reply`.
//   KIND       `probe` before a benchmark's first turn, which does not count; `turn` before each other; `end` after the last;
//              `retry` in place of `turn` if the previous turn was not valid
//   THREAD_ID  the thread that runs the timed calls, or 0 if several do
//   TIMED_MS   the duration of the timed calls in its previous turn, or 0 if that is not a wall-clock time
// The reply is the factor that removes from that duration the time in which the thread had no CPU. It is 0 for
// both jobs after a `retry` of either, so that the turns that count stay adjacent in time.
import { execFileSync } from "node:child_process";
import { closeSync, constants, mkdirSync, openSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Job } from "../../job.ts";
import { setThreadPinned } from "./cpu-affinity.ts";
import { readLastProcessId } from "./proc.ts";
import { TurnClock, type TurnTimes } from "./turn-clock.ts";

/** The host's speed changes within a longer turn, so the kernel then shares the CPU between both jobs' turns. */
const MIN_SHARED_TURN_MS = 8;
/** The ratio of CPU time to timed duration for a turn that neither waits nor has untimed work. */
const CPU_BOUND_RATIO = { min: 0.8, max: 1.1 };

interface TurnRequest {
  readonly kind: string;
  readonly threadId: number;
  readonly timedMs: number;
}

/** Runs `jobs`, which are held at their start barriers, until both exit. Returns false after `timeoutSeconds`. */
export async function runInTurns(jobs: readonly Job[], timeoutSeconds: number): Promise<boolean> {
  using resources = new DisposableStack();
  const participants = jobs.map((job) => resources.use(new Participant(job)));
  const timeout = Promise.withResolvers<false>();
  resources.use(setTimeout(() => timeout.resolve(false), 1000 * timeoutSeconds));
  for (const job of jobs) job.release();
  return await Promise.race([scheduleTurns(participants), timeout.promise]);
}

async function scheduleTurns(participants: readonly Participant[]): Promise<true> {
  // Set from the probe turns of the current benchmark.
  let canPin = false;
  let sharesCpu = false;
  for (;;) {
    await Promise.all(participants.map((one) => one.waitForRequest()));
    const waiting = participants.filter(({ request }) => request);
    if (waiting.length === 0) return true;
    const active = waiting.filter(({ request }) => request?.kind !== "end");
    const isProbe = active.some(({ request }) => request?.kind === "probe");
    if (active.length === 0) canPin = sharesCpu = false;
    for (const one of waiting) one.setPinned(canPin && !isProbe);
    const isDiscarded = active.some(({ request }) => request?.kind === "retry");
    if (active.length === 0) for (const one of waiting) one.resume();
    else if (sharesCpu && !isProbe) for (const one of active) one.resume({ sharesCpu, isDiscarded });
    else {
      const lastProcessId = isProbe ? readLastProcessId() : undefined;
      for (const one of active) {
        one.resume({ isDiscarded });
        await one.waitForRequest();
      }
      if (!isProbe) continue;
      // A thread or process that a pinned thread starts would inherit its one CPU, which hides contention.
      canPin = readLastProcessId() === lastProcessId && active.every(({ request }) => request?.threadId);
      sharesCpu = canPin && active.every((one) => isLongAndCpuBound(one.readLastTurn()));
    }
  }
}

function isLongAndCpuBound(times: TurnTimes | undefined): boolean {
  if (!times || times.timedMs < MIN_SHARED_TURN_MS) return false;
  const ratio = times.cpuMs / times.timedMs;
  return ratio >= CPU_BOUND_RATIO.min && ratio <= CPU_BOUND_RATIO.max;
}

/** One job's pipes, and the thread that makes its requests. */
class Participant implements Disposable {
  /** Undefined while the job runs, and after it has exited. */
  request: TurnRequest | undefined;
  private readonly job: Job;
  private readonly requests: Socket;
  private readonly replyDescriptor: number;
  private readonly clock = new TurnClock();
  private onRequest: () => void = () => {};
  private pinnedThreadId: number | undefined;
  private isSharingCpu = false;

  constructor(job: Job) {
    this.job = job;
    const directory = job.spec.env.NOISEGATE_TURNS as string;
    const [requestPath, replyPath] = [join(directory, "request"), join(directory, "reply")];
    mkdirSync(directory, { recursive: true });
    execFileSync("mkfifo", [requestPath, replyPath]);
    // Opened for both directions, so that neither blocks nor ends when one of the job's processes exits.
    this.requests = new Socket({ fd: openSync(requestPath, constants.O_RDWR), writable: false });
    this.replyDescriptor = openSync(replyPath, constants.O_RDWR);
    createInterface({ input: this.requests }).on("line", (line) => {
      const [kind = "", threadId, timedMs] = line.split(" ");
      this.request = { kind, threadId: Number(threadId), timedMs: Number(timedMs) };
      this.onRequest();
    });
    void job.ended.then(() => {
      this.request = undefined;
      this.onRequest();
    });
  }

  /** Also resolves once the job has exited. */
  async waitForRequest(): Promise<void> {
    if (!this.request && !this.job.exit) await new Promise<void>((resolve) => (this.onRequest = resolve));
  }

  readLastTurn(): TurnTimes | undefined {
    return this.request && this.clock.readTurn(this.request.threadId, this.request.timedMs);
  }

  setPinned(isPinned: boolean): void {
    const threadId = isPinned ? this.request?.threadId : undefined;
    if (threadId === this.pinnedThreadId) return;
    if (this.pinnedThreadId) setThreadPinned(this.pinnedThreadId, false);
    if (threadId) setThreadPinned(threadId, true);
    this.pinnedThreadId = threadId;
  }

  resume({ sharesCpu = false, isDiscarded = false } = {}): void {
    if (!this.request) return;
    const factor = isDiscarded ? 0 : computeRunningFraction(this.readLastTurn(), this.isSharingCpu);
    this.clock.beginTurn(this.request.threadId);
    this.request = undefined;
    this.isSharingCpu = sharesCpu;
    writeSync(this.replyDescriptor, `${factor}\n`);
  }

  [Symbol.dispose](): void {
    this.request = undefined;
    this.requests.destroy();
    this.clock.close();
    closeSync(this.replyDescriptor);
  }
}

/** A thread that never slept lost the rest of its turn to another process or to the hypervisor. */
function computeRunningFraction(times: TurnTimes | undefined, wasSharingCpu: boolean): number {
  if (!times || !(times.timedMs > 0)) return 1;
  const { timedMs, cpuMs, queuedMs, hasSlept } = times;
  const runningMs = !hasSlept ? cpuMs : wasSharingCpu ? Math.max(cpuMs, timedMs - queuedMs) : timedMs;
  return Math.min(1, runningMs / timedMs);
}
