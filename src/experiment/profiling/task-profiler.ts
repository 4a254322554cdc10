import type { Metric } from "../../result/metric.ts";
import type { Mode, PlannedTask } from "../../result/plan.ts";
import { PROFILE_LIMITS, type Profile } from "../../result/profile.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { formatDuration } from "../../util/format.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { Benchmark, MeasuredTask } from "../harnesses/harness.ts";
import { createSampleReader, type SampleReader } from "../trial/readings.ts";
import { TrialContext } from "../trial/trial-context.ts";
import type { Attribution } from "./attribution.ts";
import { StackLocator } from "./located-stacks.ts";
import { perfProfiler } from "./native/perf-profiler.ts";
import { type Pair, runPair } from "./pair-runner.ts";
import type { Profiler } from "./profiler.ts";
import { describeError, ProfilerPool } from "./profiler-pool.ts";
import { MIN_STACK_PAIRS, RecordedPairs } from "./recorded-pairs.ts";
import { compareResources } from "./resources.ts";
import type { SourceLocator } from "./source-locator.ts";
import { type ProbedTrial, type RecordedStacks, ResourceProbe, StackProbe } from "./trial-probes.ts";

/** The alphas of the interim analyses and of the final one sum to under 5%. */
const INTERIM_ANALYSES = { pairCounts: [6, 10, 16, 32], alpha: 0.003 };
const FINAL_ALPHA = 0.03;
/** `waiting` is the maximum where the added time is not CPU time, so that no function is expected. */
const STACK_PAIRS = { min: MIN_STACK_PAIRS, waiting: 3, max: 64 };
/** `first` pairs precede the profiles. More follow if nothing has explained the change. */
const RESOURCE_PAIRS = { first: 6, max: 24 };
/** The fraction of the time limit for the first resource pairs, and that which is left for the analysis. */
const TIME_FRACTIONS = { resources: 0.2, analysis: 0.05 };
/** The time that a benchmark's iterations take in one trial. */
const TRIAL_SECONDS = { resources: 0.15, stacks: 0.5 };
/** A benchmark that stops its timer takes longer than it reports, so its trials are lengthened only up to this. */
const MAX_BENCHMARK_TRIAL_SECONDS = 4;
/** Profiling stops early once a function explains this fraction of the metric's change. */
const MIN_EXPLAINED_FRACTION = 0.5;
const MAX_SINGLE_CPU_UTILIZATION = 1.05;

export interface TaskProfileRequest {
  readonly task: MeasuredTask;
  readonly planned: PlannedTask;
  readonly cluster: Cluster;
  /** The metric to explain. */
  readonly metric: Metric;
  /** For a harness benchmark: the time of one iteration on the slower side. */
  readonly iterationSeconds: number | undefined;
  /** The mode of the task's last measured round, which is known to be valid for it. */
  readonly mode: Mode;
  readonly limitSeconds: number;
  readonly profilers: readonly Profiler[];
  readonly sources: SourceLocator;
  readonly checkouts: Readonly<Record<Side, string>>;
  readonly signal: AbortSignal | undefined;
}

/** Profiles both sides of one task in pairs of fresh processes, until a function stands out or the time is used. */
export class TaskProfiler {
  private readonly request: TaskProfileRequest;
  private readonly startedAt = performance.now();
  private readonly reader: SampleReader;
  private readonly pairs: RecordedPairs;
  private readonly warnings = new Set<string>();
  private pool: ProfilerPool;
  private isInterleaved: boolean;
  private isPinned: boolean;
  private pairCount = 0;
  private resourcePairSeconds = 0;

  constructor(request: TaskProfileRequest) {
    const { task, planned, mode } = request;
    this.request = request;
    this.reader = createSampleReader(task, planned.rules);
    const locator = new StackLocator(request.sources, request.checkouts, (text) => this.warnings.add(text));
    this.pairs = new RecordedPairs(request, locator);
    this.pool = new ProfilerPool(task, request.profilers);
    this.isInterleaved = mode === "lockstep" || mode === "concurrent";
    this.isPinned = mode === "concurrent";
  }

  /** Never rejects for a failed trial or profiler: the profile has what was recorded, and the reason. */
  async profile(): Promise<Profile> {
    const { limitSeconds, metric } = this.request;
    let attribution: Attribution | undefined;
    await this.catchFailure(async () => {
      await this.recordResourcesUntil(RESOURCE_PAIRS.first, (1 - TIME_FRACTIONS.resources) * limitSeconds);
      attribution = await this.recordStacksUntil(
        this.compareResources().cause === "waiting" ? STACK_PAIRS.waiting : STACK_PAIRS.max,
      );
      if (attribution.functions.length === 0 && !this.compareResources().cause)
        await this.recordResourcesUntil(RESOURCE_PAIRS.max, TIME_FRACTIONS.analysis * limitSeconds);
    });
    const samples = this.request.signal?.aborted ? [] : await this.pairs.weighSamples();
    attribution ??= this.pairs.attribute(samples, FINAL_ALPHA);
    const { resources, cause } = this.compareResources();
    const waitingSeconds =
      cause === "waiting" ? Math.abs(resources.find(({ name }) => name === cause)?.added.estimate ?? 0) : 0;
    // Code runs slower after a wait, on a cold cache and at a lower clock rate.
    const functions = attribution.functions.filter(
      ({ total }) => Math.abs(total.added.estimate) > waitingSeconds / 4,
    );
    const isRecorded = samples.length > 0 && this.pairs.stackPairs.length >= STACK_PAIRS.min;
    if (!isRecorded && this.warnings.size + this.pool.failures.size === 0)
      this.warnings.add(
        this.pairs.stackPairs.length < STACK_PAIRS.min
          ? `Fewer than ${STACK_PAIRS.min} pairs fit in ${formatDuration(limitSeconds)}. Set \`profile\` to a longer time.`
          : "No profiler recorded a sample.",
      );
    const message = [...this.warnings, ...this.pool.failures.values()].join(" ");
    return {
      task: metric.task,
      name: metric.name,
      status: functions.length > 0 ? "found" : isRecorded || cause ? "no-function" : "failed",
      ...(message && { message: message.slice(0, PROFILE_LIMITS.textLength) }),
      unit: this.pairs.getWorkUnit(),
      pairs: this.pairs.stackPairs.length,
      seconds: limitSeconds - this.getRemainingSeconds(),
      functions,
      resources,
      cause,
      targets: this.pairs.buildTargets(samples, attribution.speedRatios),
    };
  }

  private compareResources(): ReturnType<typeof compareResources> {
    return compareResources(this.pairs.listUsages(this.isInterleaved), this.pairs.direction);
  }

  private async catchFailure(action: () => Promise<void>): Promise<void> {
    try {
      await action();
    } catch (error) {
      const isInterrupted = this.request.signal?.aborted;
      this.warnings.add(
        isInterrupted ? "Profiling was interrupted." : `A profiled trial failed: ${describeError(error)}`,
      );
    }
  }

  private getRemainingSeconds(): number {
    return this.request.limitSeconds - (performance.now() - this.startedAt) / 1000;
  }

  private async measureSeconds(action: () => Promise<unknown>): Promise<number> {
    const remainingSeconds = this.getRemainingSeconds();
    await action();
    return remainingSeconds - this.getRemainingSeconds();
  }

  /** Records at least one pair, and otherwise leaves `reserveSeconds` of the time limit. */
  private async recordResourcesUntil(maxPairs: number, reserveSeconds: number): Promise<void> {
    const { benchmark } = this.request.task;
    // JMH starts up and warms up for a time and not for a count, so its process's resources are not per iteration.
    if (benchmark?.batch && !benchmark.createFixedCommand) return;
    while (this.pairs.resourcePairs.length < maxPairs) {
      if (
        this.pairs.resourcePairs.length > 0 &&
        this.getRemainingSeconds() - this.resourcePairSeconds < reserveSeconds
      )
        return;
      this.resourcePairSeconds = await this.measureSeconds(() => this.recordResources());
    }
  }

  private async recordResources(): Promise<void> {
    const pair = await this.runPair((context) => new ResourceProbe(context), TRIAL_SECONDS.resources);
    if (this.pairs.resourcePairs.push(pair) > 1) return;
    const {
      seconds,
      findings: { user = 0, system = 0 },
    } = pair.patch;
    const { task } = this.request;
    this.pool.expectedCpuSeconds = task.benchmark
      ? Math.max(TRIAL_SECONDS.stacks, user + system)
      : user + system;
    this.isPinned ||=
      Object.keys(task.services).length === 0 && user + system <= MAX_SINGLE_CPU_UTILIZATION * seconds;
  }

  private async recordStacksUntil(maxPairs: number): Promise<Attribution> {
    const { limitSeconds, metric } = this.request;
    const change = Math.abs(Math.log1p(metric.change.estimate ?? 0));
    let pairSeconds = await this.measureSeconds(() => this.recordFirstStacks());
    const hasTime = (): boolean =>
      this.getRemainingSeconds() - pairSeconds >
      (this.pairs.stackPairs.length < STACK_PAIRS.min ? 0 : TIME_FRACTIONS.analysis * limitSeconds);
    for (
      let attempt = 1;
      attempt < maxPairs && this.pool.listAllProfilers().length > 0 && hasTime();
      attempt++
    ) {
      const { failureCount } = this.pool;
      let pair: Pair<RecordedStacks> | undefined;
      pairSeconds = await this.measureSeconds(async () => (pair = await this.recordStacks()));
      // A side without its profile would look as if it had used no time.
      if (!pair || this.pool.failureCount > failureCount) continue;
      if (!INTERIM_ANALYSES.pairCounts.includes(this.pairs.stackPairs.push(pair))) continue;
      const attribution = this.pairs.attribute(await this.pairs.weighSamples(), INTERIM_ANALYSES.alpha);
      if (
        attribution.functions.length > 0 &&
        attribution.explainedFraction >= MIN_EXPLAINED_FRACTION * change
      )
        return attribution;
    }
    return this.pairs.attribute(await this.pairs.weighSamples(), FINAL_ALPHA);
  }

  /** Runs every profiler at once. If that breaks the workload, tries each of them alone. */
  private async recordFirstStacks(): Promise<void> {
    const { task, signal } = this.request;
    const profilers = this.pool.listAllProfilers();
    const pools = [
      this.pool,
      ...(profilers.length > 1 ? profilers : []).map((one) => new ProfilerPool(task, [one])),
    ];
    let firstError: unknown;
    for (const pool of pools) {
      this.pool = pool;
      try {
        const pair = await this.recordStacks();
        const recordings = SIDES.flatMap((side) => pair[side].findings.recordings);
        if (firstError !== undefined && recordings.every(({ samples }) => samples.length === 0)) continue;
        pool.keepUsed(recordings);
        if (pool.listAllProfilers().every((profiler) => !pool.failures.has(profiler)))
          this.pairs.stackPairs.push(pair);
        return;
      } catch (error) {
        firstError ??= error;
        if (signal?.aborted || this.getRemainingSeconds() <= 0) break;
      }
    }
    throw firstError;
  }

  private recordStacks(): Promise<Pair<RecordedStacks>> {
    const { resources, stacks } = TRIAL_SECONDS;
    const maxSeconds =
      (resources * MAX_BENCHMARK_TRIAL_SECONDS) / (this.pairs.resourcePairs[0]?.patch.seconds ?? 0);
    return this.runPair(
      (context) => new StackProbe(context, this.pool),
      Math.max(resources, Math.min(stacks, maxSeconds)),
    );
  }

  /** `trialSeconds` sizes a benchmark's trial. If an interleaved pair fails, this and all later ones run in serial. */
  private async runPair<Findings>(
    createProbe: (context: TrialContext) => ProbedTrial<Findings>,
    trialSeconds: number,
  ): Promise<Pair<Findings>> {
    const { task, cluster, signal, iterationSeconds } = this.request;
    const { isInterleaved, reader } = this;
    const count = iterationSeconds && Math.ceil(trialSeconds / iterationSeconds);
    const createCommand = (benchmark: Benchmark | undefined): string | undefined =>
      (count
        ? (benchmark?.createFixedCommand?.(count) ?? benchmark?.createTimedCommand?.(trialSeconds, count))
        : undefined) ?? benchmark?.command;
    const order = this.pairCount++ % 2 ? SIDES : SIDES.toReversed();
    const probes = order.map((side) => createProbe(new TrialContext(task, side, cluster, signal)));
    const timeoutSeconds = Math.max(1, Math.min(2 * task.timeout, this.getRemainingSeconds() / 2));
    try {
      const recordsStacks = probes[0] instanceof StackProbe;
      // perf stops recording on the SIGCHLD that it gets when its child is paused.
      const usesPerf = recordsStacks && this.pool.listAllProfilers().includes(perfProfiler);
      // A batch's start-up would take twice as long on one CPU, and its wait for a turn would count as a resource.
      const isBatch = task.benchmark?.batch !== undefined;
      const takesTurns = isInterleaved && isBatch && recordsStacks;
      const canPause = isBatch ? takesTurns : !usesPerf;
      const load = {
        command: createCommand(task.benchmark),
        baseCommand: createCommand(task.baseBenchmark),
        isPinned: isInterleaved && this.isPinned && !isBatch,
        takesTurns,
      };
      const pair = await runPair(probes, {
        load,
        reader,
        isInterleaved,
        canPause,
        timeoutSeconds,
      });
      const iterationCount = task.benchmark?.createFixedCommand && count;
      return { base: { ...pair.base, iterationCount }, patch: { ...pair.patch, iterationCount } };
    } catch (error) {
      if (!isInterleaved || signal?.aborted || this.getRemainingSeconds() <= 0) throw error;
      this.isInterleaved = false;
      return this.runPair(createProbe, trialSeconds);
    }
  }
}
