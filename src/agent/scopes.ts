import { setTimeout as sleep } from "node:timers/promises";
import { Job, type JobSpec } from "./job.ts";
import { isAlive, readProcessState, readProgramName } from "./platform/linux/proc.ts";
import { ProcessTable, signalProcess } from "./platform/linux/process-table.ts";
import { Shell } from "./platform/linux/shell.ts";
import { Tracer } from "./platform/linux/tracing/tracer.ts";
import { type Redirection, redirectCommand } from "./redirection.ts";
import { ShellPool } from "./shell-pool.ts";

const KILL_TIMEOUT_SECONDS = 20;

/** Every job on this host, by scope. Nothing that a job started outlives its scope. */
export class Scopes {
  private readonly table = new ProcessTable();
  private readonly jobs = new Map<number, Job>();
  private cpuOfEndedJobs = 0;

  readonly idleShells = new ShellPool();
  readonly tracer = new Tracer((scope) => this.findProcesses(this.listJobs(scope)));
  /** Unset on a remote host, which has no work tree. */
  redirection: Redirection | undefined;

  async add(spec: JobSpec): Promise<Job> {
    const requested = { command: spec.command, env: { ...process.env, ...spec.env } };
    const { command, env } = this.redirection
      ? redirectCommand(requested, spec.cwd, this.redirection)
      : requested;
    const request = { mark: this.table.createMark(), command };
    // A traced shell would trace every later job too.
    const reusesShell = spec.reusesShell && !this.tracer.isTracing(spec.scope);
    const shell =
      (reusesShell && this.idleShells.take(spec)) ||
      new Shell({ ...spec, reusesShell }, request, (argv) =>
        this.tracer.wrapInvocation(spec.scope, { argv, env }),
      );
    const job = new Job({ ...spec, command }, this.table, shell, request.mark);
    this.jobs.set(job.mark, job);
    await job.waiting;
    return job;
  }

  getJob(id: number): Job {
    const job = this.jobs.get(id);
    if (!job) throw new Error("The command was ended.");
    return job;
  }

  /** Lists the jobs of `scope`, or all jobs if it is undefined. */
  listJobs(scope?: string): Job[] {
    return [...this.jobs.values()].filter((job) => scope === undefined || job.spec.scope === scope);
  }

  findProcesses(jobs: readonly Job[]): number[] {
    return this.table.findProcesses(jobs.map((job) => job.mark));
  }

  /** Whether every process could be signalled. A signal to the group also reaches a child that is being forked. */
  signal(jobs: readonly Job[], signal: NodeJS.Signals): boolean {
    for (const job of jobs) if (!job.exit) signalProcess(-job.leader, signal);
    return this.findProcesses(jobs)
      .map((pid) => signalProcess(pid, signal))
      .every(Boolean);
  }

  /** The CPU time that these jobs have used so far. */
  getJobCpuSeconds(jobs: readonly Job[]): number {
    // A shell's own figure includes its earlier commands.
    const running = this.findProcesses(jobs).filter((pid) => !jobs.some((job) => job.leader === pid));
    return (
      jobs.reduce((sum, job) => sum + (job.exit?.cpuSeconds ?? 0), 0) +
      running.reduce((sum, pid) => sum + (readProcessState(pid)?.cpuSeconds ?? 0), 0)
    );
  }

  /** The CPU time of all jobs since the agent began. */
  getCpuSeconds(): number {
    return this.cpuOfEndedJobs + this.getJobCpuSeconds(this.listJobs());
  }

  /** The programs that a finished job left running. */
  findLeakedProcesses(id: number): string[] {
    return this.getJob(id).listProcesses().filter(isAlive).map(readProgramName).filter(Boolean);
  }

  /** Sends SIGTERM to the processes of `jobs`, and SIGKILL after `graceSeconds`. */
  async terminate(jobs: readonly Job[], graceSeconds = 0): Promise<void> {
    this.cpuOfEndedJobs += this.getJobCpuSeconds(jobs);
    const reusable = jobs.filter(({ mark, shell }) => this.jobs.has(mark) && shell.isIdle);
    for (const job of reusable) this.table.excludeProcess(job.leader);
    for (const job of jobs) this.jobs.delete(job.mark);
    if (graceSeconds > 0) {
      for (const pid of this.findProcesses(jobs)) signalProcess(pid, "SIGTERM");
      this.signal(jobs, "SIGCONT");
      await this.waitUntilExited(jobs, graceSeconds, () => {});
    }
    const remaining = await this.waitUntilExited(jobs, KILL_TIMEOUT_SECONDS, () =>
      this.signal(jobs, "SIGKILL"),
    );
    for (const job of jobs) {
      job.abort(undefined);
      job.dropExcessOutput();
      this.table.unregisterSession(job.leader);
    }
    for (const { spec, shell } of reusable) this.idleShells.add(spec, shell);
    if (remaining.length > 0) {
      const names = remaining.map((pid) => `${readProgramName(pid)} (process ${pid})`).join(", ");
      throw new Error(
        `Cannot end ${names}. Run workloads as the same user as Noisegate, or end them in \`cleanup\`.`,
      );
    }
  }

  private async waitUntilExited(
    jobs: readonly Job[],
    seconds: number,
    onPoll: () => void,
  ): Promise<number[]> {
    const started = performance.now();
    for (;;) {
      const remaining = this.findProcesses(jobs).filter(isAlive);
      const waited = performance.now() - started;
      if (remaining.length === 0 || waited > seconds * 1000) return remaining;
      onPoll();
      await sleep(Math.min(50, 1 + waited / 10));
    }
  }
}
