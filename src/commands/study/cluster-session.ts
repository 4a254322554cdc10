import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Task } from "../../config/tasks.ts";
import { type Cluster, getHosts } from "../../experiment/cluster/cluster.ts";
import { HostPool } from "../../experiment/cluster/host-pool.ts";
import { seedServices } from "../../experiment/cluster/services.ts";
import type { Sides } from "../../experiment/session.ts";
import { CanarySampler } from "../../experiment/trial/canary-sampler.ts";
import { executeInNewScope } from "../../experiment/trial/command.ts";
import { measureTrial, type RoundContext } from "../../experiment/trial/measure-trials.ts";
import { TrialContext } from "../../experiment/trial/trial-context.ts";
import type { Host } from "../../hosts/host.ts";
import { withErrorContext } from "../../result/failure.ts";
import { checkRequiredSettings } from "../../system/tuning/required.ts";
import { UserError } from "../../util/errors.ts";
import { formatShellCommand } from "../../util/escape.ts";
import { waitForAll } from "../../util/promises.ts";
import type { ClusterSpec } from "./cluster-specs.ts";
import type { Study, StudyTrial } from "./study.ts";
import type { Variant } from "./variants.ts";

const CHECK_TIMEOUT_SECONDS = 60;
/**
 * A study reports canary noise too, so shorter trials get the canary time allowance of a trial of this
 * duration.
 */
const MIN_CANARY_TRIAL_SECONDS = 1;

/** A trial context whose data is on the variant's disk, in a unique directory that each trial removes. */
class VariantTrialContext extends TrialContext {
  private readonly id = randomBytes(6).toString("hex");
  private readonly variant: Variant;

  constructor(task: Task, cluster: Cluster, signal: AbortSignal | undefined, variant: Variant) {
    // The name separates each variant's seeds and logs.
    const name = variant.name ? `${task.name} ${variant.name}` : task.name;
    super({ ...task, name, env: { ...task.env, ...variant.env } }, "patch", cluster, signal);
    this.variant = variant;
  }

  override getDataRoot(host: Host): string {
    const { dataFolder: dataDirectory } = this.variant;
    // Hosts may share the directory over the network.
    return dataDirectory ? join(dataDirectory, `noisegate-${this.id}-${host.name}`) : super.getDataRoot(host);
  }
}

export interface TrialRequest extends Pick<RoundContext, "readSamples" | "getElapsedSeconds"> {
  readonly task: Task;
  readonly variant: Variant;
  readonly repeatIndex: number;
  readonly kind: StudyTrial["kind"];
}

/** One cluster of a study. Its hosts hold only the patch's build. The owner must call `close`. */
export class ClusterSession {
  readonly spec: ClusterSpec;
  private readonly sides: Sides;
  private readonly hostPool: HostPool;
  private readonly canaries: CanarySampler;
  private trialContexts = new Map<Variant, TrialContext>();
  private trialCount = 0;

  constructor(spec: ClusterSpec, sides: Sides) {
    const { host, configs, signal, note } = sides;
    const local = spec.inventory ? { ...host, logs: join(host.logs, spec.name) } : host;
    this.spec = spec;
    this.sides = sides;
    this.hostPool = new HostPool({ local, inventory: spec.inventory, configs, signal, step() {}, note });
    this.canaries = new CanarySampler(configs.patch.canaries, signal, MIN_CANARY_TRIAL_SECONDS);
  }

  /** Call it before the build where possible, so that a connection error wastes no build. */
  connect(tasks: readonly Task[]): Promise<void> {
    return this.hostPool.connect(tasks);
  }

  /** Copies the build to the hosts, checks them, and returns their fingerprints. */
  async deploy(): Promise<NonNullable<Study["hosts"]>> {
    const { hostPool, spec } = this;
    await hostPool.deploy(["patch"]);
    const hosts = await hostPool.inspectHosts();
    for (const variant of spec.variants) {
      await waitForAll(hostPool.hosts.map((host) => this.requireDataDirectory(host, variant)));
    }
    checkRequiredSettings(spec.tuning, hosts);
    const [{ name, tuning = {} }] = spec.variants;
    for (const setting of Object.keys(tuning)) {
      const states = hosts.map(({ fingerprint }) => fingerprint.knobs[setting]);
      if (!states.includes("unsupported") && !states.includes("failed")) continue;
      this.sides.note(
        `The hosts of the variant ${name} cannot apply the tuning setting ${setting}, so it has no effect there.`,
      );
    }
    return hosts.map((host) => ({ cluster: spec.name, ...host }));
  }

  /** Seeds the services of `task` for each variant. Call it before the task's first trial. */
  async beginTask(task: Task): Promise<void> {
    const cluster = this.hostPool.getCluster(task);
    const { signal } = this.sides;
    this.trialContexts = new Map(
      this.spec.variants.map((variant) => [variant, new VariantTrialContext(task, cluster, signal, variant)]),
    );
    this.trialCount = 0;
    for (const trialContext of this.trialContexts.values()) {
      await seedServices(trialContext).catch((error) =>
        Promise.reject(withErrorContext(error, { task: trialContext.task.name })),
      );
    }
  }

  async runTrial({ task, variant, repeatIndex, kind, ...context }: TrialRequest): Promise<StudyTrial> {
    const { spec, canaries } = this;
    const trialContext = this.trialContexts.get(variant) as TrialContext;
    const { trial } = await measureTrial(
      { ...context, canaries, load: {}, roundNumber: ++this.trialCount },
      trialContext,
    ).catch((error) => Promise.reject(withErrorContext(error, { task: trialContext.task.name })));
    const { side: _, ...measured } = trial;
    const { driver, roles } = trialContext.cluster;
    const nodes = [driver, ...Object.values(roles).flat()];
    const getNodeName = (host: string): string => nodes.find((node) => node.host.name === host)?.name ?? host;
    return {
      task: task.name,
      variant: variant.name,
      cluster: spec.repeats > 1 ? `repeat ${repeatIndex + 1}` : spec.name,
      machines: getHosts(trialContext.cluster).map(({ name }) => name),
      kind,
      ...measured,
      // Keyed by node, so that the canaries of different clusters are comparable.
      canaries: trial.canaries.map((reading) => ({ ...reading, host: getNodeName(reading.host) })),
    };
  }

  close(): Promise<void> {
    return this.hostPool.close();
  }

  /** A mistyped directory would be created on the root disk, and measured under the variant's name. */
  private async requireDataDirectory(
    host: Host,
    { name, dataFolder: dataDirectory }: Variant,
  ): Promise<void> {
    if (!dataDirectory) return;
    const { signal } = this.sides;
    const command = formatShellCommand(["test", "-d", dataDirectory, "-a", "-w", dataDirectory]);
    const spec = { command, cwd: "/", env: {}, scope: "study", log: join(host.logs, "data-directory.log") };
    await executeInNewScope({ title: "The check", host, spec }, CHECK_TIMEOUT_SECONDS, signal).catch(() => {
      signal?.throwIfAborted();
      host.lost.throwIfAborted();
      throw new UserError(
        `${host.name} has no writable directory ${dataDirectory}. Create it, or correct study.variants.${name}.dataFolder.`,
      );
    });
  }
}
