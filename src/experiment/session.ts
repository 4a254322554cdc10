import { join, resolve } from "node:path";
import { CONFIG_FILE, loadConfig } from "../config/load.ts";
import { expandTasks, requireMatches, type Task } from "../config/tasks.ts";
import { findRoot, getRootRelativePath, Repository } from "../git/repository.ts";
import { getHeadCommit } from "../git/revisions.ts";
import { getCheckoutPath, type Host } from "../hosts/host.ts";
import { loadInventory } from "../hosts/inventory.ts";
import { openLocalHost, requireLinux } from "../hosts/local.ts";
import { RunFailure, redactError, toFailure } from "../result/failure.ts";
import type { Note, NoteListener } from "../result/note.ts";
import type { Plan, PlannedTask } from "../result/plan.ts";
import { Redactor } from "../result/redact.ts";
import type { Failure, Result } from "../result/result.ts";
import type { Side } from "../result/verdicts.ts";
import { checkRequiredSettings } from "../system/tuning/required.ts";
import type { FileContent } from "../util/atomic-write.ts";
import { getErrorMessage } from "../util/errors.ts";
import type { Progress } from "../util/progress.ts";
import { writeWholeFile } from "../util/write.ts";
import type { ArtifactOptions } from "./build/artifacts.ts";
import { type BuildContext, buildSides } from "./build/builds.ts";
import { CargoCache } from "./build/cargo-cache.ts";
import { createAgentEnvironment, createWorkloadEnvironment } from "./build/environment.ts";
import { resolveRevisions, resolveSources, type SourceOptions } from "./build/sources.ts";
import { getCacheDirectory, isCacheFull, openWorkspace, type Workspace } from "./build/workspace.ts";
import { HostPool } from "./cluster/host-pool.ts";
import { addClusterCounts, createRunnerOnAllClusters } from "./cluster/parallel-clusters.ts";
import { createLiveRunner } from "./executors/live-runner.ts";
import { expandHarnesses } from "./harnesses/expand.ts";
import { Isolation } from "./isolation/isolation.ts";
import type { PlanOptions } from "./plan/create-plan.ts";
import { type Configs, chooseConfigs, getDefaultPolicySide, hasConfig } from "./plan/policy.ts";
import { requireRulesMatch } from "./plan/rule-check.ts";
import { selectBenchmarks } from "./plan/select-benchmarks.ts";
import { resolveScope, type ShardOptions } from "./plan/shards.ts";
import { selectShardWork } from "./plan/split-shards.ts";
import type { ProfileContext } from "./profiling/profile-tasks.ts";
import type { Runner } from "./scheduler/runner.ts";
import { CanarySampler } from "./trial/canary-sampler.ts";
import { redactLogs } from "./trial/redact-logs.ts";
import { UnaffectedDetector } from "./unaffected/detector.ts";
import { skipUnaffectedTasks } from "./unaffected/skipping-runner.ts";

export interface SessionOptions extends SourceOptions, PlanOptions, ShardOptions, ArtifactOptions {
  /** Any directory in the repository. Default: the working directory. */
  readonly cwd?: string;
  /** Default: noisegate.yml at the repository's root. */
  readonly config?: string;
  /** Whose thresholds and gates hold. Default: the base's where `CI` is set, else the patch's. */
  readonly policy?: Side;
  /** Measures only the harness benchmarks with one of these names, or parts of names. `*` matches any text. */
  readonly benchmarks?: readonly string[];
  /** Leaves both checkouts in place until the next run in this repository. */
  readonly keep?: boolean;
  /** A directory for the logs and samples. Default: one in the cache. */
  readonly logs?: string;
  /** A file that lists the hosts to measure on. Default: `$NOISEGATE_INVENTORY`, or else this machine alone. */
  readonly inventory?: string;
  /** A variable that holds any of these is withheld from builds and workloads, and the result masks them. */
  readonly secrets?: readonly string[];
  /** Also measures the tasks that the patch cannot affect. Default: whether `$NOISEGATE_MEASURE_ALL` is 1. */
  readonly measureAll?: boolean;
  readonly signal?: AbortSignal;
  readonly progress?: Progress;
}

/** Both sides, resolved but not yet built. */
export interface Sides extends BuildContext {
  readonly configs: Configs;
  /** Relative to the repository's root. */
  readonly configPath: string;
  readonly note: NoteListener;
}

export interface Experiment {
  readonly plan: Plan;
  readonly runner: Runner;
  readonly configs: Configs;
  readonly profileContext: ProfileContext;
}

/**
 * The lifecycle of every command that checks out the sides. It owns the workspace, the hosts and the notes.
 * Call `resolve` and `open` inside `run`. The public fields stay readable afterwards, also after an error.
 */
export class Session {
  sides: Result["sides"];
  hosts: Result["hosts"] = [];
  logs: string | undefined;
  readonly notes: Note[] = [];
  readonly redactor: Redactor;
  private readonly options: SessionOptions;
  private readonly resources = new AsyncDisposableStack();
  private readonly hasBuildSecrets: boolean;
  private workspace: Workspace | undefined;

  /** `buildSecrets` are redacted like `options.secrets`, but no variable is withheld for holding one. */
  constructor(options: SessionOptions, buildSecrets: readonly string[] = []) {
    this.options = options;
    this.hasBuildSecrets = buildSecrets.length > 0;
    this.redactor = new Redactor([...(options.secrets ?? []), ...buildSecrets]);
    this.resources.defer(() => options.progress?.done());
  }

  readonly note: NoteListener = (text, code) => {
    const message = this.redactor.redactText(text);
    if (this.notes.some((note) => note.message === message)) return;
    this.notes.push({ code, message });
    this.options.progress?.note(message);
  };

  readonly step = (text: string): void => this.options.progress?.step(this.redactor.redactText(text));

  /** Runs `body`, then ends every process and releases the workspace. What it throws is redacted. */
  async run<Value>(body: () => Promise<Value>): Promise<Value> {
    await using _resources = this.resources;
    try {
      return await body();
    } catch (error) {
      // Before the clean-up, which frees disk space.
      const isDiskFull = !this.options.signal?.aborted && (await isCacheFull());
      if (!isDiskFull) this.keepFailedBuild(toFailure(error));
      throw redactError(isDiskFull ? createDiskFullError(error) : error, this.redactor);
    }
  }

  /** A build's output may name files in its checkout. A checkout that may hold build secrets is still removed. */
  private keepFailedBuild({ side, round }: Failure): void {
    const { workspace } = this;
    const isBuildFailure = side !== undefined && round === undefined && !this.options.signal?.aborted;
    if (!workspace || !isBuildFailure || this.hasBuildSecrets) return;
    workspace.keepCheckouts();
    this.step(`The ${side}'s checkout stays in ${getCheckoutPath(workspace, side)} until the next run`);
  }

  /** As `run`, but returns the failure, for a command whose result keeps the samples taken before it. */
  async runCatching(command: "run" | "study", body: () => Promise<void>): Promise<Failure | undefined> {
    try {
      await this.run(body);
      return undefined;
    } catch (error) {
      const isInterrupted = this.options.signal?.aborted;
      return isInterrupted
        ? { code: "interrupted", message: `The ${command} was interrupted.` }
        : toFailure(error);
    }
  }

  /**
   * Registers a clean-up, by default for the end of `run`. Clean-ups run in reverse order. One that fails adds a note:
   * it skips no other clean-up, and replaces neither the result nor the error.
   */
  defer(cleanUp: () => unknown, stack: AsyncDisposableStack = this.resources): void {
    stack.defer(async () => {
      try {
        await cleanUp();
      } catch (error) {
        this.note(`Cleaning up failed: ${getErrorMessage(error)}`, "cleanup-failed");
      }
    });
  }

  /** Saves a copy of the command's result beside its logs. The caller still has the result if that fails. */
  async saveToLogs(fileName: string, serialize: () => FileContent): Promise<void> {
    if (!this.logs) return;
    try {
      await writeWholeFile(join(this.logs, fileName), serialize());
      this.step(`Logs and samples are in ${this.logs}`);
    } catch (error) {
      this.options.progress?.note(this.redactor.redactText(getErrorMessage(error)));
    }
  }

  /** The first part of `open`, which runs none of the user's commands. */
  async resolve(): Promise<Sides> {
    requireLinux();
    const { options, note, step } = this;
    const { cwd = process.cwd(), signal } = options;
    const root = await findRoot(cwd);
    const configPath = options.config ? resolve(cwd, options.config) : join(root, CONFIG_FILE);
    const config = await loadConfig(configPath);
    requireMatches(expandTasks(config), options);

    const onWait = (): void => step("Waiting for another run in this repository to end");
    const workspace = await openWorkspace(root, { logs: options.logs, keep: options.keep, signal, onWait });
    this.defer(workspace.release);
    this.workspace = workspace;
    this.logs = workspace.logs;
    if (options.keep) {
      const [base, patch] = [getCheckoutPath(workspace, "base"), getCheckoutPath(workspace, "patch")];
      note(`The checkouts are kept until the next run: the base in ${base}, the patch in ${patch}.`);
    }
    const startedAt = new Date();
    this.defer(() => redactLogs(workspace.logs, startedAt, this.redactor));
    const environment = createWorkloadEnvironment(options.secrets ?? []);
    const host = this.adoptHost(openLocalHost(workspace, await createAgentEnvironment(root, environment)));

    const repository = await Repository.open(root, join(workspace.directory, "store"), signal);
    const revisions = await resolveRevisions(repository, options, note);
    this.sides = revisions.sides;
    const policy = options.policy ?? getDefaultPolicySide();
    const request = {
      patch: config,
      baseCommit: revisions.sides.base.commit,
      path: await getRootRelativePath(root, configPath),
      policy,
    };
    const configs = options.unchanged
      ? { patch: config, base: config, policy: config }
      : await chooseConfigs(repository, request, note);
    const workloads = { patch: config.workloads, policy: configs.policy.workloads };
    const sources = await resolveSources(repository, revisions, workloads, note);
    const context = {
      repository,
      sources,
      config,
      configs,
      configPath: request.path,
      host,
      environment,
      signal,
      step,
      note,
    };
    return { ...context, isolation: await Isolation.open(context) };
  }

  /** With `usesClusterCounts`, a round runs on every cluster that the inventory has hosts for, up to its `count`. */
  async open({ usesClusterCounts = false } = {}): Promise<Experiment> {
    const { options, note, step } = this;
    const { cwd = process.cwd(), signal } = options;
    const inventory = await loadInventory(options.inventory, cwd);
    const sides = await this.resolve();
    const { configs, host } = sides;
    const scope = await resolveScope(sides, options);
    const hostPool = new HostPool({ local: host, inventory, configs, signal, step, note });
    this.defer(hostPool.close);
    await hostPool.connect(scope.tasks, usesClusterCounts);
    this.hosts = await hostPool.inspectHosts();
    checkRequiredSettings(configs.policy.tuning, this.hosts);
    const cargoCache = new CargoCache(sides);
    await buildSides(sides, { ...options, cargoCache });
    const work = await sides.isolation.traceHarnesses(() =>
      expandHarnesses(scope, { host, policy: configs.policy, signal, step }),
    );
    await cargoCache.save();
    const selected = selectBenchmarks(selectShardWork(work, scope.shard), options.benchmarks);
    const { tasks } = selected;
    const plan = addClusterCounts(selected.plan, tasks, hostPool);
    await hostPool.deploy();
    const detector = await this.openDetector(sides);
    const liveRunner = await createRunnerOnAllClusters(
      { tasks, plan },
      hostPool,
      (clusterTasks, clusterIndex) => this.createRunner(plan, clusterTasks, sides, hostPool, clusterIndex),
    );
    const runner = detector ? skipUnaffectedTasks(liveRunner, tasks, detector) : liveRunner;
    const checksRules =
      !options.unchanged && !options.benchmarks?.length && (await this.isConfigOfPatch(sides));
    const review: Runner["review"] = (log) => requireRulesMatch(configs, plan, log);
    const profileContext = { sides, plan, tasks, getCluster: (task: Task) => hostPool.getCluster(task) };
    return { plan, runner: checksRules ? { ...runner, review } : runner, configs, profileContext };
  }

  /** Returns undefined if every task must be measured. Sides with the same files are compared to see the noise. */
  private async openDetector({
    configs,
    isolation,
    environment,
    host,
  }: Sides): Promise<UnaffectedDetector | undefined> {
    const { measureAll = process.env.NOISEGATE_MEASURE_ALL === "1", ignorePaths } = this.options;
    const isRequested = measureAll || ignorePaths || configs.patch.measureAll || configs.policy.measureAll;
    if (isRequested || isolation.files.changed.length === 0) return undefined;
    return UnaffectedDetector.open({ isolation, environment, logFile: join(host.logs, "unaffected.log") });
  }

  /** An older commit, measured under today's config, may rightly lack a metric that has a rule. */
  private async isConfigOfPatch({ repository, sources, config, configPath }: Sides): Promise<boolean> {
    const { commit } = sources.patch;
    return commit === (await getHeadCommit(repository)) || hasConfig(repository, commit, configPath, config);
  }

  /** The abort signal interrupts the host's commands, and the host closes with the session. */
  private adoptHost(host: Host): Host {
    const { signal } = this.options;
    const interrupt = (): unknown => host.agent.interrupt().catch(() => {});
    signal?.addEventListener("abort", interrupt);
    this.defer(host.close);
    this.defer(() => signal?.removeEventListener("abort", interrupt));
    return host;
  }

  private createRunner(
    plan: Plan,
    tasks: readonly Task[],
    { configs, host, isolation }: Sides,
    hostPool: HostPool,
    clusterIndex: number,
  ): Promise<Runner> {
    const { signal } = this.options;
    const canaries = new CanarySampler(configs.patch.canaries, signal);
    const inBase = new Set(configs.base ? expandTasks(configs.base).map(({ name }) => name) : []);
    const plannedTasks = new Map(plan.tasks.map((planned) => [planned.name, planned]));
    const contexts = tasks.map((task) => ({
      task,
      planned: plannedTasks.get(task.name) as PlannedTask,
      cluster: hostPool.getCluster(task, clusterIndex),
      added: task.harness === undefined && !inBase.has(task.name),
      canaries,
      isolation,
      signal,
      note: this.note,
    }));
    const journal = clusterIndex === 0 ? "rounds.jsonl" : `rounds-${clusterIndex + 1}.jsonl`;
    return createLiveRunner(plan, contexts, join(host.logs, journal), this.redactor);
  }
}

/** A full disk can make any command fail. The error names no side, so it cannot be accepted as a broken base. */
function createDiskFullError(cause: unknown): RunFailure {
  const { message, side: _, ...context } = toFailure(cause);
  const advice = `The disk that holds ${getCacheDirectory()} is full. Free some space, or set NOISEGATE_CACHE to a directory on another disk.`;
  return new RunFailure(`${advice}\n${message.split("\n", 2).join("\n")}`, { ...context, code: "disk-full" });
}
