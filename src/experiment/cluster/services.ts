import type { JobOutcome } from "../../agent/job.ts";
import type { ServiceFailure } from "../../agent/services.ts";
import { getCheckoutPath } from "../../hosts/host.ts";
import type { Sample } from "../../result/log.ts";
import { formatDuration } from "../../util/format.ts";
import { waitForAll } from "../../util/promises.ts";
import {
  createCommandFailure,
  describeExit,
  executeCommand,
  type PreparedCommand,
} from "../trial/command.ts";
import type { TrialContext, Variables } from "../trial/trial-context.ts";
import { getHosts, getNodes } from "./cluster.ts";
import { allocateInstances, createAddressVariables, type ServiceInstance } from "./service-layout.ts";

const SEED_TIMEOUT_SECONDS = 4 * 3600;

/** Creates a side's initial state: each service's seeded data, and the directories of its load nodes. */
export async function seedServices(trialContext: TrialContext): Promise<void> {
  const { task, cluster, side, scope, signal } = trialContext;
  await waitForAll(
    getNodes(cluster, task.on).map(async (node) => {
      const [directory, checkout] = [trialContext.getLoadDirectory(node), getCheckoutPath(node.host, side)];
      if (directory !== checkout) await node.host.agent.resetDirectory(directory, checkout);
    }),
  );
  if (Object.values(task.services).every(({ seed }) => seed === undefined)) return;
  const seeds = (await allocateInstances(trialContext, "seed")).map(
    async ({ service, node, name, label, variables }) => {
      if (service.seed === undefined) return;
      const command = trialContext.createServiceCommand(
        `The seed of ${label}`,
        node.host,
        service.seed,
        `${name}-seed`,
        variables,
      );
      await executeCommand(command, SEED_TIMEOUT_SECONDS, signal);
    },
  );
  // A failed seed terminates the others, which may run for hours.
  const terminateAll = (): Promise<unknown> =>
    waitForAll(getHosts(cluster).map(({ agent }) => agent.terminateScope(scope)));
  await Promise.all(seeds).finally(terminateAll);
}

export function createStartupSample(serviceName: string, seconds: number): Sample {
  return {
    name: `${serviceName} start-up time`,
    value: seconds,
    unit: "s",
    better: "lower",
    role: "secondary",
  };
}

/** A task's services for the duration of one trial. */
export class Services {
  addresses: Variables = {};
  /** Whether a service has exited or dumped core before `release`. */
  hasCrashed = false;
  private readonly running: { readonly instance: ServiceInstance; readonly command: PreparedCommand }[] = [];
  private readonly startupSeconds = new Map<string, number>();
  private released = false;
  /** Rejects when the first service exits. */
  private readonly failure = Promise.withResolvers<never>();
  private readonly trialContext: TrialContext;
  private readonly round: number;

  constructor(trialContext: TrialContext, round: number) {
    this.trialContext = trialContext;
    this.round = round;
    this.failure.promise.catch(() => {});
  }

  /** Starts each service once its `after` dependencies are ready. Rejects on the first failure. */
  async start(): Promise<void> {
    const instances = await allocateInstances(this.trialContext, "trial");
    this.addresses = createAddressVariables(instances);
    const starts = new Map<string, Promise<void>>();
    const startOnce = (name: string): Promise<void> => {
      const serviceInstances = instances.filter(({ serviceName }) => serviceName === name);
      const after = serviceInstances[0]?.service.after ?? [];
      const start =
        starts.get(name) ??
        Promise.all(after.map(startOnce)).then(async () => {
          const startTime = performance.now();
          await this.startService(serviceInstances);
          this.startupSeconds.set(name, (performance.now() - startTime) / 1000);
        });
      starts.set(name, start);
      return start;
    };
    await this.monitor(Promise.all(Object.keys(this.trialContext.task.services).map(startOnce)));
  }

  /** For each service, the time from its launch until every instance was ready and its `init` had finished. */
  getStartupSamples(): Sample[] {
    return Object.keys(this.trialContext.task.services).flatMap((name): Sample[] => {
      const value = this.startupSeconds.get(name);
      return value === undefined ? [] : [createStartupSample(name, value)];
    });
  }

  /** For each service, the peak resident memory of its largest instance since its launch. */
  async getMemorySamples(): Promise<Sample[]> {
    const peaks = await this.readPeakBytes();
    return Object.keys(this.trialContext.task.services).flatMap((name): Sample[] => {
      const value = Math.max(
        ...peaks.filter((_, index) => this.running[index]?.instance.serviceName === name),
      );
      return value > 0
        ? [{ name: `${name} peak memory`, value, unit: "B", better: "lower", role: "secondary" }]
        : [];
    });
  }

  /** The sum of the instances' peak resident memory, by host name. */
  async getPeakBytesByHost(): Promise<Map<string, number>> {
    const peaks = await this.readPeakBytes();
    const totals = new Map<string, number>();
    for (const [index, { command }] of this.running.entries())
      totals.set(command.host.name, (totals.get(command.host.name) ?? 0) + (peaks[index] ?? 0));
    return totals;
  }

  /**
   * Returns the result of `work`, unless a service exits first. A service's exit takes precedence over an
   * error of `work`.
   */
  async monitor<Value>(work: Promise<Value>): Promise<Value> {
    try {
      return await Promise.race([this.failure.promise, work]);
    } catch (error) {
      await this.requireHealthy((failure) => "ended" in failure);
      throw error;
    }
  }

  /** `forbid` applies only from here, since start-up may log a matching line, such as a first election. */
  async markLogs(): Promise<void> {
    const watched = this.running.filter(({ instance }) => instance.service.forbid.length > 0);
    await waitForAll(watched.map(({ command }) => command.host.agent.markLog(command.job)));
  }

  /** With `generatesLoad`, lists only the services that have that value of the key. */
  listCommands(generatesLoad?: boolean): PreparedCommand[] {
    return this.running
      .filter(
        ({ instance }) => generatesLoad === undefined || instance.service.generatesLoad === generatesLoad,
      )
      .map(({ command }) => command);
  }

  /** Throws unless every service is alive, has dumped no core and has logged nothing forbidden. */
  verify(): Promise<void> {
    return this.requireHealthy(() => true);
  }

  /** Marks the trial as finished: no further service starts, and an exit is no longer a failure. */
  release(): void {
    this.released = true;
  }

  private readPeakBytes(): Promise<number[]> {
    return waitForAll(this.running.map(({ command }) => command.host.agent.getPeakBytes(command.job)));
  }

  private async requireHealthy(isRelevant: (failure: ServiceFailure) => boolean): Promise<void> {
    const found = await waitForAll(
      this.running.map(async ({ command }) => {
        const failure = await command.host.agent.findServiceFailure(command.job);
        return failure && isRelevant(failure) ? [{ command, failure }] : [];
      }),
    );
    this.hasCrashed ||= found.flat().some(({ failure }) => !("line" in failure));
    // One node's exit makes the others log forbidden lines, so report the exit first.
    const first = found.flat().find(({ failure }) => "ended" in failure) ?? found.flat()[0];
    if (first)
      throw await createCommandFailure(
        first.command,
        `${first.command.title} ${describeServiceFailure(first.failure)}`,
      );
  }

  private async startService(instances: readonly ServiceInstance[]): Promise<void> {
    await Promise.all(instances.map((instance) => this.startInstance(instance)));
    const [first] = instances;
    if (first?.service.init === undefined || this.released) return;
    const { trialContext } = this;
    const { serviceName, service, variables } = first;
    const title = `The init of ${serviceName}`;
    const init = trialContext.createServiceCommand(
      title,
      trialContext.cluster.driver.host,
      first.service.init,
      `${serviceName}-init`,
      {
        ...this.addresses,
        ...variables,
      },
    );
    await executeCommand(
      init,
      Math.max(trialContext.task.timeout, service.ready.timeout),
      trialContext.signal,
    );
  }

  private async startInstance(instance: ServiceInstance): Promise<void> {
    const { trialContext } = this;
    const { service, node, name, label, port, dataDirectory } = instance;
    const { host } = node;
    const variables = { ...this.addresses, ...instance.variables };
    const logName = `round-${this.round}/${name}`;
    const plain = trialContext.createServiceCommand(
      `The service ${label}`,
      host,
      service.run,
      logName,
      variables,
    );
    const planned = await trialContext.instrumentCommand(plain, node, instance.serviceName);
    trialContext.signal?.throwIfAborted();
    if (this.released) return;
    const { job, ready } = await host.agent.startService({
      job: { ...planned.spec, keepsOutput: true },
      ready: { ...service.ready, host: host.address, port },
      dataDirectory,
      forbid: service.forbid,
      graceSeconds: service.stopTimeout,
    });
    const command = { ...planned, job };
    this.running.push({ instance, command });
    host.agent
      .getOutcome(job)
      .then((outcome) => this.reportExit(command, outcome))
      .catch(this.failure.reject);
    if (ready) return;
    throw await createCommandFailure(
      command,
      `${command.title} was not ready within ${formatDuration(service.ready.timeout)}. It must listen on $HOST and $PORT, or meet its \`ready\` probe.`,
    );
  }

  private async reportExit(command: PreparedCommand, ended: JobOutcome): Promise<void> {
    if (!this.released)
      throw await createCommandFailure(command, `${command.title} ${describeServiceFailure({ ended })}`);
  }
}

function describeServiceFailure(failure: ServiceFailure): string {
  if ("core" in failure) return `left a core file: ${failure.core}.`;
  if ("line" in failure) return `logged a forbidden line: ${failure.line.slice(0, 500)}`;
  const remedy =
    failure.ended.status === 0 ? " A service must stay in the foreground until it is stopped." : "";
  return `${describeExit(failure.ended)}${remedy}`;
}
