import { join } from "node:path";
import { parseProcessUsage, parseShellTimes } from "../../agent/platform/linux/usage-meter.ts";
import { getCheckoutPath, type Host, SIDE_LETTERS } from "../../hosts/host.ts";
import type { ResourceName } from "../../result/profile.ts";
import { formatShellCommand } from "../../util/escape.ts";
import { getOrInsert } from "../../util/maps.ts";
import { waitForAll } from "../../util/promises.ts";
import type { ClusterNode } from "../cluster/cluster.ts";
import type { Command, PreparedCommand } from "../trial/command.ts";
import type { TrialRun } from "../trial/trial.ts";
import { TrialContext } from "../trial/trial-context.ts";
import type { Recording, TargetLocation } from "./located-stacks.ts";
import {
  COUNT_INSTRUCTIONS,
  hasInstructionCounter,
  parseInstructionCount,
  perfProfiler,
  wrapWithPerf,
} from "./native/perf-profiler.ts";
import { openProfiledJob } from "./profiled-job.ts";
import type { Invocation, ProcessProfile, ProfiledJob, Profiler, TimeWindow } from "./profiler.ts";

/** The function in which a harness plugin waits while the other side runs. */
const TURN_WAIT_FUNCTION = /noisegate_?wait_?for_?turn$/i;

const realCheckouts = new WeakMap<Host, Map<string, string>>();

export function getProfileRoot(host: Host): string {
  return join(host.directory, "profiles");
}

/** One side's trial, with its commands instrumented. An instance serves one trial. */
export abstract class ProbedTrial<Findings> extends TrialContext {
  private jobCount = 0;

  constructor({ task, side, cluster, signal }: TrialContext) {
    super(task, side, cluster, signal);
  }

  /** Called when the loads wait at their start barriers. */
  abstract beginLoad(run: TrialRun): Promise<void>;
  /** Called when the loads have exited or failed, while the services still run. */
  abstract endLoad(): Promise<void>;
  /** Called after all of the trial's processes have exited. */
  abstract readFindings(): Promise<Findings>;

  protected openJob(
    { host }: ClusterNode,
    service: string | undefined,
    expectedCpuSeconds?: number,
  ): Promise<ProfiledJob> {
    const { task, side, signal } = this;
    const directory = join(getProfileRoot(host), SIDE_LETTERS[side], String(this.jobCount++));
    const job =
      service === undefined ? { kind: "load" as const, harness: task.harness } : { kind: "service" as const };
    return openProfiledJob(
      { ...job, host, checkout: getCheckoutPath(host, side), directory, expectedCpuSeconds },
      signal,
    );
  }
}

function replaceInvocation(command: Command, invocation: Invocation): Command {
  return { ...command, spec: { ...command.spec, ...invocation } };
}

/** Chooses the profilers of each load and service, and learns which of them are of use. */
export interface ProfilerSelection {
  readonly expectedCpuSeconds: number;
  listProfilers(service: string | undefined): readonly Profiler[];
  reportFailure(profiler: Profiler, host: Host, error: unknown): void;
}

interface InstrumentedTarget {
  readonly location: TargetLocation;
  readonly host: Host;
  readonly jobs: Map<Profiler, ProfiledJob>;
  window?: TimeWindow;
}

export interface RecordedStacks {
  readonly recordings: Recording[];
  readonly iterationCount?: number;
}

/** Records the stacks of a trial's loads and services. */
export class StackProbe extends ProbedTrial<RecordedStacks> {
  private readonly selection: ProfilerSelection;
  private readonly targets: InstrumentedTarget[] = [];

  constructor(trialContext: TrialContext, selection: ProfilerSelection) {
    super(trialContext);
    this.selection = selection;
  }

  override async instrumentCommand(command: Command, node: ClusterNode, service?: string): Promise<Command> {
    const { selection, task } = this;
    // Starting the profilers for each burst would take longer than the burst.
    if (service === undefined && (task.bursts ?? 1) > 1 && Object.keys(task.services).length > 0)
      return command;
    const location = { service, node: node === this.cluster.driver ? undefined : node.name };
    const target: InstrumentedTarget = { location, host: node.host, jobs: new Map() };
    this.targets.push(target);
    let invocation: Invocation = { command: command.spec.command, env: command.spec.env };
    for (const profiler of selection.listProfilers(service)) {
      await this.guard(profiler, target, async () => {
        const job = await this.openJob(node, service, selection.expectedCpuSeconds);
        invocation = await profiler.instrument(job, invocation);
        target.jobs.set(profiler, job);
      });
    }
    return replaceInvocation(command, invocation);
  }

  async beginLoad(): Promise<void> {
    await this.forEachService(async (target) => {
      target.window = { start: await target.host.agent.getEpochMs(), end: Number.POSITIVE_INFINITY };
    });
  }

  async endLoad(): Promise<void> {
    await this.forEachService(async (target) => {
      target.window = { start: target.window?.start ?? 0, end: await target.host.agent.getEpochMs() };
      for (const [profiler, job] of target.jobs)
        await this.guard(profiler, target, async () => profiler.flush?.(job));
    });
  }

  async readFindings(): Promise<RecordedStacks> {
    let iterationCount: number | undefined;
    const readTarget = async (target: InstrumentedTarget): Promise<Recording[]> => {
      const profiles = new Map<Profiler, ProcessProfile[]>();
      for (const [profiler, job] of target.jobs)
        await this.guard(profiler, target, async () =>
          profiles.set(profiler, await profiler.read(job, target.window)),
        );
      const [firstJob] = target.jobs.values();
      if (!firstJob) return [];
      const checkout = await findRealCheckout(firstJob);
      const used = [...removeDuplicateProcesses(profiles, checkout)].filter(([, processes]) =>
        processes.some(({ samples }) => samples.length > 0),
      );
      const processes = used.flatMap(([, processes]) => processes);
      iterationCount ??= processes.find((process) => process.iterationCount)?.iterationCount;
      const samples = processes
        .flatMap((process) => process.samples)
        .filter(({ frames }) => !frames.some(({ name }) => TURN_WAIT_FUNCTION.test(name)));
      return [
        {
          location: target.location,
          side: this.side,
          checkout,
          profilers: used.map(([{ name }]) => name),
          samples,
        },
      ];
    };
    const recordings = (await waitForAll(this.targets.map(readTarget))).flat();
    return { recordings, iterationCount };
  }

  private forEachService(action: (target: InstrumentedTarget) => Promise<void>): Promise<unknown> {
    return waitForAll(this.targets.filter(({ location }) => location.service !== undefined).map(action));
  }

  private async guard(
    profiler: Profiler,
    { host }: InstrumentedTarget,
    action: () => Promise<unknown>,
  ): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.signal?.throwIfAborted();
      this.selection.reportFailure(profiler, host, error);
    }
  }
}

/** Profilers report real paths. */
async function findRealCheckout({ host, checkout, run }: ProfiledJob): Promise<string> {
  const paths = getOrInsert(realCheckouts, host, () => new Map<string, string>());
  const path = paths.get(checkout) ?? (await run(formatShellCommand(["realpath", checkout]))).trimEnd();
  paths.set(checkout, path);
  return path;
}

/** Beside a runtime's profiler, perf keeps only the other processes that run the checkout's native programs. */
function removeDuplicateProcesses(
  profiles: Map<Profiler, ProcessProfile[]>,
  checkout: string,
): Map<Profiler, ProcessProfile[]> {
  const native = profiles.get(perfProfiler);
  const managed = [...profiles].flatMap(([profiler, processes]) =>
    profiler === perfProfiler ? [] : processes,
  );
  if (!native || managed.length === 0) return profiles;
  const isNativeProgram = ({ pid, samples }: ProcessProfile): boolean =>
    managed.every((process) => process.pid !== pid) &&
    samples.some(({ frames }) => frames.some(({ address }) => address?.module.startsWith(`${checkout}/`)));
  return new Map(profiles).set(perfProfiler, native.filter(isNativeProgram));
}

export type ResourceTotals = Partial<Record<ResourceName, number>>;

/** Measures a trial's resources. No profiler runs, since its own use would be counted. */
export class ResourceProbe extends ProbedTrial<ResourceTotals> {
  private readonly loadJobs: ProfiledJob[] = [];
  private readonly totals: ResourceTotals = {};
  private meteredLoads: PreparedCommand[] = [];
  private metered: PreparedCommand[] = [];

  /** A load's counters are lost when it exits, so its parent shell saves them. */
  override async instrumentCommand(command: Command, node: ClusterNode, service?: string): Promise<Command> {
    if (service !== undefined) return command;
    const job = await this.openJob(node, service);
    this.loadJobs.push(job);
    const quotePath = (name: string): string => formatShellCommand([join(job.directory, name)]);
    const lines = [
      `(\n${command.spec.command}\n)`,
      `times >${quotePath("times")}`,
      ...["stat", "io"].map((name) => `cat /proc/$BASHPID/${name} >${quotePath(name)} || :`),
    ];
    // A count of the load alone would mislead where services do the work.
    const countsInstructions =
      Object.keys(this.task.services).length === 0 && (await hasInstructionCounter(job));
    const counter = formatShellCommand([...COUNT_INSTRUCTIONS, `--output=${job.directory}/counters`]);
    const text = lines.join("\n");
    return replaceInvocation(command, {
      command: countsInstructions ? wrapWithPerf(counter, text) : text,
      env: command.spec.env,
    });
  }

  async beginLoad(run: TrialRun): Promise<void> {
    this.meteredLoads = run.loads;
    this.metered = [...run.loads, ...run.services.listCommands()];
    await waitForAll(this.metered.map(({ host, job }) => host.agent.startUsageMeter(job)));
  }

  async endLoad(): Promise<void> {
    const stopMeter = async (command: PreparedCommand): Promise<void> => {
      const usage = await command.host.agent.stopUsageMeter(command.job);
      this.addUsage(
        this.meteredLoads.includes(command) ? { "context-switches": usage["context-switches"] } : usage,
      );
    };
    await waitForAll(this.metered.map(stopMeter));
  }

  async readFindings(): Promise<ResourceTotals> {
    for (const job of this.loadJobs) {
      const names = await job.listFiles();
      const readText = async (name: string): Promise<string> =>
        names.includes(name) ? String(await job.readFile(name)) : "";
      // `times` has a resolution of 1 ms, and /proc one of 10 ms. Its last two values are the children's.
      const [user, system] = parseShellTimes(await readText("times")).slice(-2);
      const instructions = parseInstructionCount(await readText("counters"));
      this.addUsage({
        ...parseProcessUsage(await readText("stat"), await readText("io")),
        user,
        system,
        instructions,
      });
    }
    return this.totals;
  }

  private addUsage(usage: ResourceTotals): void {
    for (const [name, amount] of Object.entries(usage) as [ResourceName, number | undefined][])
      if (amount !== undefined) this.totals[name] = (this.totals[name] ?? 0) + amount;
  }
}
