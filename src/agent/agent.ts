import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import type { CanaryReading } from "../result/log.ts";
import { createLoadMeter } from "../system/canaries/load.ts";
import { serveEcho } from "../system/canaries/network.ts";
import { type CanarySuite, openCanaries, type Reading } from "../system/canaries/suite.ts";
import { readFingerprint } from "../system/fingerprint.ts";
import { checkPerfAccess } from "../system/perf-access.ts";
import { createSystemFiles } from "../system/system-files.ts";
import { removeDirectory } from "../util/directories.ts";
import * as files from "./files.ts";
import type { Job, JobOutcome, JobSpec } from "./job.ts";
import { type Link, Links } from "./links.ts";
import { type LockstepRequest, runInLockstep } from "./platform/linux/lockstep.ts";
import { pauseScope } from "./platform/linux/pause.ts";
import { removeStaleMappings } from "./platform/linux/perf-data.ts";
import { type Saturation, SaturationMeter } from "./platform/linux/saturation-meter.ts";
import type { AccessRecord } from "./platform/linux/tracing/trace-file.ts";
import { runInTurns } from "./platform/linux/turns.ts";
import { type ResourceUsage, UsageMeter } from "./platform/linux/usage-meter.ts";
import { findFreePorts } from "./ports.ts";
import type { Redirection } from "./redirection.ts";
import { Scopes } from "./scopes.ts";
import { HostedServices, type ServiceFailure, type ServiceSpec } from "./services.ts";

/**
 * The operations that Noisegate performs on a host. Arguments and results are JSON, and jobs are referenced
 * by id.
 */
export class Agent {
  private readonly scopes = new Scopes();
  private readonly services = new HostedServices(this.scopes);
  private readonly load = createLoadMeter();
  private readonly links = new Links();
  private readonly usageMeters = new Map<number, UsageMeter>();
  private readonly saturationMeters = new WeakMap<Job, { meter: SaturationMeter; cpuSeconds: number }>();
  private cpuAtLoadStart = 0;
  private loadReadings: Reading[] = [];
  private canaries: Promise<CanarySuite> | undefined;

  readonly getAvailableMemory = () => process.availableMemory();
  readonly ping = () => {};
  readonly getWorkingDirectory = () => process.cwd();
  readonly readFingerprint = () => readFingerprint();
  readonly resetDirectory = files.resetDirectory;
  readonly removeDirectory = (directory: string) => removeDirectory(directory);
  readonly listDirectory = (directory: string) => readdir(directory);
  readonly readBase64 = (path: string) => readFile(path, "base64");
  readonly writeText = (path: string, text: string) => writeFile(path, text);
  readonly checkPerfAccess = () => checkPerfAccess(createSystemFiles("/"));
  readonly removeStaleMappings = removeStaleMappings;
  readonly getEpochMs = () => Date.now();
  readonly readLogTail = files.readLogTail;
  readonly readReports = files.readReports;
  readonly removeReports = files.removeReports;

  setRedirection(redirection: Redirection): void {
    this.scopes.redirection = redirection;
  }

  /** Traces every job that starts in `scope` until `stopTrace`. `directory` holds the temporary trace file. */
  startTrace(scope: string, directory: string): void {
    this.scopes.tracer.start(scope, directory);
  }

  stopTrace(scope: string): AccessRecord {
    return this.scopes.tracer.stop(scope);
  }

  /** Starts the job of `spec`, blocked at its start barrier. Returns its id. */
  async prepareJob(spec: JobSpec): Promise<number> {
    return (await this.scopes.add(spec)).mark;
  }

  runJob(job: number, timeoutSeconds: number): Promise<JobOutcome> {
    return this.scopes.getJob(job).run(timeoutSeconds);
  }

  getOutcome(job: number): Promise<JobOutcome> {
    return this.scopes.getJob(job).getOutcome();
  }

  /** Resets `dataDirectory` to empty or to a copy of `seed`, and returns `portCount` free ports. */
  async allocatePorts(portCount: number, dataDirectory: string, seed: string | null): Promise<number[]> {
    const [ports] = await Promise.all([
      findFreePorts(portCount),
      files.resetDirectory(dataDirectory, seed ?? undefined),
    ]);
    return ports;
  }

  startService(spec: ServiceSpec): ReturnType<HostedServices["start"]> {
    return this.services.start(spec);
  }

  markLog(job: number): Promise<void> {
    return this.services.markLog(job);
  }

  findServiceFailure(job: number): Promise<ServiceFailure | undefined> {
    return this.services.findFailure(job);
  }

  /** Terminates the processes of `scope`, and removes `dataRoot` even if termination fails. */
  endTrial(scope: string, dataRoot: string, maxGraceSeconds: number): Promise<void> {
    return this.services.terminateScope(scope, maxGraceSeconds).finally(() => removeDirectory(dataRoot));
  }

  runLockstep(request: LockstepRequest): ReturnType<typeof runInLockstep> {
    return runInLockstep(this.scopes, request);
  }

  runInTurns(jobs: readonly number[], timeoutSeconds: number): Promise<boolean> {
    return runInTurns(
      jobs.map((id) => this.scopes.getJob(id)),
      timeoutSeconds,
    );
  }

  /** Stops the processes of `scope`. Returns the reason if that is impossible. */
  pauseScope(scope: string): Promise<string | undefined> {
    return pauseScope(this.scopes, scope);
  }

  resumeScope(scope: string): void {
    this.scopes.signal(this.scopes.listJobs(scope), "SIGCONT");
  }

  findLeakedProcesses(job: number): string[] {
    return this.scopes.findLeakedProcesses(job);
  }

  getPeakBytes(job: number): number {
    return this.scopes.getJob(job).peakBytes;
  }

  getCpuSeconds(scope: string): number {
    return this.scopes.getJobCpuSeconds(this.scopes.listJobs(scope));
  }

  startUsageMeter(id: number): void {
    const job = this.scopes.getJob(id);
    this.usageMeters.set(id, new UsageMeter(() => job.listProcesses()));
  }

  stopUsageMeter(id: number): ResourceUsage {
    const meter = this.usageMeters.get(id) as UsageMeter;
    this.usageMeters.delete(id);
    return meter.stop();
  }

  startSaturationMeter(id: number): void {
    const job = this.scopes.getJob(id);
    const cpuSeconds = this.scopes.getJobCpuSeconds([job]);
    this.saturationMeters.set(job, { meter: new SaturationMeter(() => job.listProcesses()), cpuSeconds });
  }

  stopSaturationMeter(id: number): Saturation & { cpuSeconds: number } {
    const job = this.scopes.getJob(id);
    const start = this.saturationMeters.get(job);
    if (!start) throw new Error(`Job ${id} has no saturation meter.`);
    const cpuSeconds = Math.max(0, this.scopes.getJobCpuSeconds([job]) - start.cpuSeconds);
    return { ...start.meter.stop(), cpuSeconds };
  }

  /** Kills `job` and its descendants. */
  terminateJob(job: number): Promise<void> {
    return this.scopes.terminate([this.scopes.getJob(job)]);
  }

  terminateScope(scope: string): Promise<void> {
    return this.scopes.terminate(this.scopes.listJobs(scope));
  }

  terminateAll(): Promise<void> {
    return this.scopes.terminate(this.scopes.listJobs()).finally(() => this.scopes.idleShells.clear());
  }

  /** Aborts every job, so that calls waiting on one return immediately. */
  interrupt(): void {
    for (const job of this.scopes.listJobs()) job.abort("interrupt");
  }

  /** Returns notes on the canaries that cannot run here. Clusters may share a host, so only the first call opens them. */
  async openCanaries(directory: string): Promise<readonly string[]> {
    this.canaries ??= mkdir(directory, { recursive: true }).then(() => openCanaries({ directory }));
    return (await this.canaries).notes;
  }

  /** Starts the echo server for the driver's network canaries on `address`. Returns its port. */
  async serveEcho(address: string): Promise<number> {
    return (await serveEcho(address)).port;
  }

  openLink(link: Link): Promise<void> {
    return this.links.open(link);
  }

  readLinks(hosts: readonly string[], allowanceSeconds: number): Promise<CanaryReading[]> {
    return this.links.read(hosts, allowanceSeconds);
  }

  beginLoad(): void {
    this.cpuAtLoadStart = this.getAgentCpuSeconds();
    this.load.begin();
  }

  endLoad(): void {
    this.loadReadings = this.load.end(this.getAgentCpuSeconds() - this.cpuAtLoadStart);
  }

  /**
   * Returns the host's background load during the last trial, and the canary readings that fit in
   * `allowanceSeconds`.
   */
  async readCanaries(allowanceSeconds: number): Promise<Reading[]> {
    const suite = await this.canaries;
    return [...this.loadReadings.splice(0), ...((await suite?.run(allowanceSeconds)) ?? [])];
  }

  async close(): Promise<void> {
    await Promise.all([this.terminateAll(), this.canaries?.then((suite) => suite.close())]);
  }

  /** The CPU time of the agent and all of its jobs. */
  private getAgentCpuSeconds(): number {
    const { user, system } = process.cpuUsage();
    return this.scopes.getCpuSeconds() + (user + system) / 1e6;
  }
}
