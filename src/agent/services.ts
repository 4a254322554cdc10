import { waitForAll } from "../util/promises.ts";
import { findCoreDump, findLine, getFileSize } from "./files.ts";
import type { Job, JobOutcome, JobSpec } from "./job.ts";
import { type ReadinessProbe, waitUntilReady } from "./readiness.ts";
import type { Scopes } from "./scopes.ts";

export interface ServiceSpec {
  readonly job: JobSpec;
  readonly ready: ReadinessProbe;
  readonly dataDirectory: string;
  /** Patterns that no line of its log may match once the load has begun. */
  readonly forbid: readonly string[];
  /** The delay between SIGTERM and SIGKILL. */
  readonly graceSeconds: number;
}

export type ServiceFailure =
  { readonly ended: JobOutcome } | { readonly core: string } | { readonly line: string };

interface StartedService {
  readonly spec: ServiceSpec;
  readonly startedAt: number;
  logOffset: number;
}

/** The services on this host. Each step of a trial is one call, since on a cluster each call is a round trip. */
export class HostedServices {
  private readonly started = new WeakMap<Job, StartedService>();
  private readonly scopes: Scopes;

  constructor(scopes: Scopes) {
    this.scopes = scopes;
  }

  /** Resolves once the service is ready, has exited or has timed out. */
  async start(spec: ServiceSpec): Promise<{ job: number; ready: boolean }> {
    const startedAt = performance.now();
    const job = await this.scopes.add(spec.job);
    this.started.set(job, { spec, startedAt, logOffset: 0 });
    job.release();
    return { job: job.mark, ready: await waitUntilReady(this.scopes, job, spec.ready) };
  }

  /** Records the log's size, so that `forbid` applies only to later lines. */
  async markLog(id: number): Promise<void> {
    const job = this.scopes.getJob(id);
    (this.started.get(job) as StartedService).logOffset = await getFileSize(job.spec.log);
  }

  async findFailure(id: number): Promise<ServiceFailure | undefined> {
    const job = this.scopes.getJob(id);
    const { spec, startedAt, logOffset } = this.started.get(job) as StartedService;
    const [core, line] = await Promise.all([
      findCoreDump([job.spec.cwd, spec.dataDirectory], (performance.now() - startedAt) / 1000),
      spec.forbid.length > 0 ? findLine(job.spec.log, spec.forbid, logOffset) : undefined,
    ]);
    if (job.exit) return { ended: await job.getOutcome() };
    if (core !== undefined) return { core };
    return line === undefined ? undefined : { line };
  }

  /**
   * Terminates `scope`. Each service gets its grace period, up to `maxGraceSeconds`, and other jobs get none.
   */
  async terminateScope(scope: string, maxGraceSeconds: number): Promise<void> {
    const byGrace = Map.groupBy(this.scopes.listJobs(scope), (job) =>
      Math.min(maxGraceSeconds, this.started.get(job)?.spec.graceSeconds ?? 0),
    );
    await waitForAll(Array.from(byGrace, ([grace, jobs]) => this.scopes.terminate(jobs, grace)));
  }
}
