import { join } from "node:path";
import type { JobOutcome, JobSpec } from "../../agent/job.ts";
import type { Host } from "../../hosts/host.ts";
import type { CpuUsage, Sample } from "../../result/log.ts";
import { computeSum } from "../../stats/summary.ts";
import { waitForAll } from "../../util/promises.ts";
import { type ClusterNode, getHosts, getNodes } from "../cluster/cluster.ts";
import { Services } from "../cluster/services.ts";
import { executeCommand, type PreparedCommand, prepareCommand, requireSuccess } from "./command.ts";
import { CpuUsageRecorder } from "./cpu-usage.ts";
import type { BurstResult, SampleReader } from "./readings.ts";
import type { TrialContext, Variables } from "./trial-context.ts";

/**
 * A cancelled CI job is killed within seconds, and a disconnected host cannot respond, so these timeouts are
 * short.
 */
const CANCELLATION_TIMEOUTS = { cleanupSeconds: 4, graceSeconds: 0.5 };

export interface TrialFindings {
  readonly samples: Sample[];
  readonly leftovers: string[];
  readonly cpuUsage: CpuUsage | undefined;
}

/** How one round runs the task's load, where that differs from the config. */
export interface LoadOptions extends Pick<JobSpec, "isPinned" | "samplesThreads" | "reusesShell"> {
  readonly command?: string;
  /** Replaces `command` for the base. */
  readonly baseCommand?: string;
  readonly env?: Variables;
  /** Whether the load alternates with the other side by the protocol of agent/platform/linux/turns.ts. */
  readonly takesTurns?: boolean;
}

/** The phases of one trial. The caller of `begin` or `setUp` must call `end`, also after an error. */
export class TrialRun {
  /** The load's commands, one a node, each waiting at its start barrier after `begin` or `prepareLoads`. */
  loads: PreparedCommand[] = [];
  readonly trialContext: TrialContext;
  readonly hosts: readonly Host[];
  readonly services: Services;
  readonly load: LoadOptions;
  hasFailedCheck = false;
  private readonly bursts: BurstResult[] = [];
  private readonly cpuUsage = new CpuUsageRecorder();
  private readonly leftovers: string[] = [];
  private needsCleanup = false;

  /** `services` may be those of another task's trial, in which case the caller starts them. */
  constructor(
    trialContext: TrialContext,
    round: number,
    load: LoadOptions,
    services = new Services(trialContext, round),
  ) {
    this.trialContext = trialContext;
    this.load = load;
    this.hosts = getHosts(trialContext.cluster);
    this.services = services;
  }

  async begin(): Promise<void> {
    await this.services.start();
    await this.setUp();
    await this.prepareLoads();
  }

  /** Runs `setup`, on services that have started. */
  async setUp(): Promise<void> {
    const { task, cluster, signal } = this.trialContext;
    const dataNodes = new Set([cluster.driver, ...getNodes(cluster, task.on)]);
    await waitForAll(
      [...dataNodes].map(({ host, name }) => host.agent.resetDirectory(this.getDataDirectory(host, name))),
    );
    this.needsCleanup = true;
    await this.services.monitor(this.runHook("setup", task.timeout, signal));
    await this.services.markLogs();
  }

  /** Replaces `loads` with the commands of the next burst. */
  async prepareLoads(): Promise<void> {
    const { task, cluster, signal } = this.trialContext;
    const nodes = getNodes(cluster, task.on);
    this.loads = await waitForAll(nodes.map((node, index) => this.prepareLoad(node, index, nodes.length)));
    signal?.throwIfAborted();
  }

  /** Starts the load on all of its nodes at once. */
  runLoad(timeoutSeconds = this.trialContext.task.timeout): Promise<JobOutcome[]> {
    const runJobs = (): Promise<JobOutcome[]> =>
      Promise.all(
        this.loads.map(async (load) =>
          requireSuccess(load, await load.host.agent.runJob(load.job, timeoutSeconds)),
        ),
      );
    const generators = [...this.loads, ...this.services.listCommands(true)];
    return this.services.monitor(
      this.cpuUsage.record(generators, this.services.listCommands(false), runJobs),
    );
  }

  /** Runs all of the task's bursts without a pause. Returns the outcomes of the last, which `finish` reads. */
  async runAllBursts(reader: SampleReader, timeoutSeconds?: number): Promise<JobOutcome[]> {
    while (this.bursts.length + 1 < (this.trialContext.task.bursts ?? 1)) {
      await this.readLoads(await this.runLoad(timeoutSeconds), reader);
      await this.prepareLoads();
    }
    return this.runLoad(timeoutSeconds);
  }

  /** The total duration of the loads that have been read. */
  get loadSeconds(): number {
    return computeSum(this.bursts.map((loads) => Math.max(...loads.map(({ seconds }) => seconds))));
  }

  /** Records the reports and the leaked processes of the loads that have just exited. */
  async readLoads(outcomes: readonly JobOutcome[], reader: SampleReader): Promise<void> {
    const loads = outcomes.map((outcome, index) => ({
      outcome,
      command: this.loads[index] as PreparedCommand,
    }));
    const leftovers = await waitForAll(
      this.loads.map(({ host, job }) => host.agent.findLeakedProcesses(job)),
    );
    this.leftovers.push(...leftovers.flat());
    this.bursts.push(await this.services.monitor(reader.readBurst(loads)));
  }

  /** Reads the trial's last load, and then concludes the trial. */
  async finish(outcomes: readonly JobOutcome[], reader: SampleReader): Promise<TrialFindings> {
    await this.readLoads(outcomes, reader);
    return this.conclude(reader);
  }

  /** Combines the recorded loads, then runs `check` and verifies that the services are healthy. */
  async conclude(reader: SampleReader): Promise<TrialFindings> {
    const { task, signal } = this.trialContext;
    const memorySamples = await this.services.getMemorySamples();
    const samples = reader.combineBursts(this.bursts);
    await this.services.monitor(this.runHook("check", task.timeout, signal)).catch((error) => {
      this.hasFailedCheck = true;
      throw error;
    });
    await this.services.verify();
    // A metric that the workload reports under the same name takes precedence.
    const serviceSamples = [...this.services.getStartupSamples(), ...memorySamples].filter(({ name }) =>
      samples.every((sample) => sample.name !== name),
    );
    return {
      samples: [...samples, ...serviceSamples],
      leftovers: this.leftovers,
      cpuUsage: this.cpuUsage.summarize(),
    };
  }

  /** Runs `cleanup` at most once, after ending the load. The services keep running. */
  async cleanUp(): Promise<void> {
    const { task } = this.trialContext;
    if (!this.needsCleanup || task.cleanup === undefined) return;
    this.needsCleanup = false;
    try {
      await waitForAll(this.loads.map(({ host, job }) => host.agent.terminateJob(job)));
    } finally {
      await this.runHook("cleanup", this.isCancelled ? CANCELLATION_TIMEOUTS.cleanupSeconds : task.timeout);
    }
  }

  /** Attempts every clean-up step on every host, and then throws the first error. */
  async end(): Promise<void> {
    const { trialContext, hosts } = this;
    this.services.release();
    const cleanup = this.cleanUp();
    await Promise.allSettled([cleanup]);
    const graceSeconds = this.isCancelled ? CANCELLATION_TIMEOUTS.graceSeconds : Number.MAX_SAFE_INTEGER;
    await waitForAll([
      cleanup,
      ...hosts.map((host) =>
        host.agent.endTrial(trialContext.scope, trialContext.getDataRoot(host), graceSeconds),
      ),
    ]);
  }

  private get isCancelled(): boolean {
    return this.trialContext.signal?.aborted || this.hosts.some(({ lost }) => lost.aborted);
  }

  private async prepareLoad(node: ClusterNode, index: number, count: number): Promise<PreparedCommand> {
    const { trialContext } = this;
    const { task } = trialContext;
    const { host, name } = node;
    const variables = {
      ...this.getVariables(host, name),
      NODE_INDEX: `${index}`,
      NODE_COUNT: `${count}`,
      ...(this.load.takesTurns && { NOISEGATE_TURNS: join(trialContext.getDataRoot(host), ".turns") }),
      ...(task.bursts && { BURST_INDEX: `${this.bursts.length}`, BURST_COUNT: `${task.bursts}` }),
    };
    const title = task.on ? `The command on ${name}` : "The command";
    const { command: sharedCommand = task.run, baseCommand, env, takesTurns: _, ...scheduling } = this.load;
    const text = (trialContext.side === "base" && baseCommand) || sharedCommand;
    const plain = trialContext.createCommand(title, host, text, `run-${name}`, { ...variables, ...env });
    const command = await trialContext.instrumentCommand(plain, node);
    const spec = { ...command.spec, ...scheduling, cwd: trialContext.getLoadDirectory(node) };
    if (task.output) await host.agent.removeReports(spec.cwd, task.output);
    if (task.format === undefined || task.output) return prepareCommand({ ...command, spec });
    const stdout = trialContext.getLogFile(host, `run-${name}.out`);
    return prepareCommand({ ...command, spec: { ...spec, stdout, keepsOutput: true } });
  }

  private async runHook(
    key: "setup" | "check" | "cleanup",
    timeout: number,
    signal?: AbortSignal,
  ): Promise<void> {
    const text = this.trialContext.task[key];
    if (text === undefined) return;
    const { host, name } = this.trialContext.cluster.driver;
    await executeCommand(
      this.trialContext.createCommand(`The ${key}`, host, text, key, this.getVariables(host, name)),
      timeout,
      signal,
    );
  }

  private getVariables(host: Host, node: string): Variables {
    return { ...this.services.addresses, DATA_DIR: this.getDataDirectory(host, node) };
  }

  /** The dot prevents a collision with a service's data directory. */
  private getDataDirectory(host: Host, node: string): string {
    return join(this.trialContext.getDataRoot(host), `node.${node}`);
  }
}
