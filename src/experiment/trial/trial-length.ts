import { getUnitFactor } from "../../formats/units.ts";
import type { Round, Trial } from "../../result/log.ts";
import { computeStandardDeviation } from "../../stats/estimates.ts";
import { createRandom, type Random } from "../../stats/random.ts";
import type { Benchmark } from "../harnesses/harness.ts";

/** The time that a benchmark's iterations take in one trial, unless `benchtime` sets it. */
const TRIAL_SECONDS = { min: 0.01, max: 0.2 };
/** A batched benchmark's fixed cost, its warm-up and its part of the process start, is at least this long. */
const MIN_BATCHED_SECONDS = 0.04;
/** A batched benchmark runs for at least this fraction of its part of the fixed cost, which adds little to a round. */
const BATCH_OVERHEAD_FRACTION = 0.5;
/** Iteration counts vary by this fraction between rounds, so that no periodic cost always falls in or out of a trial. */
const COUNT_JITTER = 0.25;
/** The length is reconsidered after each block of this many measured rounds. */
const BLOCK_ROUNDS = 4;
/** A new heap costs a few milliseconds of page faults, which would dilute a change in a shorter trial. */
const MIN_ALLOCATING_SECONDS = 0.03;
/** The page faults for less memory than this are a negligible part of a trial. */
const MIN_HEAP_GROWTH_BYTES = 250_000;
/** A trial that is shorter than intended by more than this factor was sized by a wrong estimate. */
const MAX_ESTIMATE_ERROR = 3;
/** The time that a trial may spend outside its timed iterations, unless its process always takes longer. */
const MAX_UNTIMED_SECONDS = 1;
/** With a standard deviation under this multiple of the threshold, short trials reach a verdict sooner. */
const MIN_NOISE_TO_LENGTHEN = 1.2;
/** A probe samples threads every 4 ms, and needs several samples. */
const MIN_PROBE_SECONDS = 0.04;

/** Chooses the iteration count of a harness benchmark's trials. Both sides of a round run the same count. */
export class TrialLength {
  private readonly benchmark: Benchmark;
  private readonly threshold: number;
  private readonly isAdaptive: boolean;
  private readonly random: Random;
  private targetSeconds: number;
  /** Long enough that the iterations, and not the set-up, take most of a probe. */
  private probeSeconds = MIN_PROBE_SECONDS;
  private secondsPerIteration: number | undefined;
  private lastCount: number | undefined;
  private maxCount = Number.POSITIVE_INFINITY;
  private minTrialSeconds = Number.POSITIVE_INFINITY;
  /** Whether the last round's iterations took about as long as intended. A cold first iteration misleads the estimate. */
  isCalibrated = false;
  private block: { logRatio: number; trialSeconds: number }[] = [];

  constructor(
    benchmark: Benchmark,
    options: { benchtime: number | undefined; threshold: number; seed: number },
  ) {
    this.benchmark = benchmark;
    this.threshold = options.threshold;
    this.isAdaptive = options.benchtime === undefined;
    this.targetSeconds = options.benchtime ?? (benchmark.batch ? MIN_BATCHED_SECONDS : TRIAL_SECONDS.min);
    this.random = createRandom(options.seed);
  }

  /** The commands for the next round. Until an iteration has been timed, the harness calibrates the count itself. */
  createCommands(isProbe = false, baseBenchmark?: Benchmark): { command: string; baseCommand?: string } {
    const iterationCount = this.benchmark.createFixedCommand && this.chooseIterationCount(isProbe);
    const createCommand = (benchmark: Benchmark): string =>
      this.createTimedCommand(benchmark, isProbe) ??
      (iterationCount === undefined ? undefined : benchmark.createFixedCommand?.(iterationCount)) ??
      benchmark.command;
    return {
      command: createCommand(this.benchmark),
      baseCommand: baseBenchmark && createCommand(baseBenchmark),
    };
  }

  /** Returns undefined until an iteration has been timed. */
  chooseIterationCount(isProbe = false): number | undefined {
    const { secondsPerIteration } = this;
    if (secondsPerIteration === undefined) return undefined;
    const jitter = 1 + COUNT_JITTER * (2 * this.random() - 1);
    const seconds = isProbe ? Math.max(this.targetSeconds, this.probeSeconds) : this.targetSeconds * jitter;
    this.lastCount = Math.max(1, Math.round(Math.min(this.maxCount, seconds / secondsPerIteration)));
    return this.lastCount;
  }

  private createTimedCommand(benchmark: Benchmark, isProbe: boolean): string | undefined {
    const { secondsPerIteration } = this;
    if (secondsPerIteration === undefined || !benchmark.createTimedCommand) return undefined;
    const seconds = isProbe ? Math.max(this.targetSeconds, this.probeSeconds) : this.targetSeconds;
    return benchmark.createTimedCommand(seconds, seconds / secondsPerIteration);
  }

  /** The time that the iterations of `trial` took, if it ran the latest count. */
  computeTimedSeconds(trial: Trial): number | undefined {
    const seconds = this.readSecondsPerIteration(trial);
    return seconds && this.lastCount && seconds * this.lastCount;
  }

  private readSecondsPerIteration({ samples }: Trial): number | undefined {
    const sample = samples.find(({ name }) => name === this.benchmark.metric);
    const factor = sample && getUnitFactor(sample.unit, "s");
    return sample && factor && sample.value > 0 ? sample.value * factor : undefined;
  }

  /** Sizes the next trials from `round`. */
  observe({ kind, trials }: Round): void {
    const times = trials.flatMap((trial) => this.readSecondsPerIteration(trial) ?? []);
    if (times.length === 0) return;
    const secondsPerIteration = Math.max(...times);
    const trialSeconds = Math.max(...trials.map(({ seconds }) => seconds));
    this.isCalibrated = secondsPerIteration * MAX_ESTIMATE_ERROR > (this.secondsPerIteration ?? Infinity);
    this.secondsPerIteration = secondsPerIteration;
    if (!this.benchmark.batch) this.limitCount(trialSeconds);
    if (kind === "warmup")
      this.probeSeconds = Math.max(MIN_PROBE_SECONDS, Math.min(TRIAL_SECONDS.max, trialSeconds / 3));
    if (!this.isAdaptive) return;
    if (growsHeap(trials, this.targetSeconds / secondsPerIteration)) this.lengthenTo(MIN_ALLOCATING_SECONDS);
    const [first, second] = times;
    if (kind !== "measure" || first === undefined || second === undefined) return;
    if (this.benchmark.batch) this.lengthenTo(BATCH_OVERHEAD_FRACTION * (trialSeconds - this.targetSeconds));
    const sign = trials[0]?.side === "base" ? 1 : -1;
    this.block.push({ logRatio: sign * Math.log(second / first), trialSeconds });
    if (this.block.length === BLOCK_ROUNDS) this.adjustTarget();
  }

  private lengthenTo(seconds: number): void {
    this.targetSeconds = Math.min(TRIAL_SECONDS.max, Math.max(this.targetSeconds, seconds));
  }

  /** A benchmark that stops its timer, or overrides its time per iteration, takes far longer than it reports. */
  private limitCount(trialSeconds: number): void {
    this.minTrialSeconds = Math.min(this.minTrialSeconds, trialSeconds);
    const allowedSeconds = Math.max(MAX_UNTIMED_SECONDS, 2 * this.minTrialSeconds) + 4 * this.targetSeconds;
    if (this.lastCount !== undefined) this.maxCount = (this.lastCount * allowedSeconds) / trialSeconds;
  }

  /**
   * A quiet benchmark is decided in the minimum number of rounds, so its trials stay short. A noisy one gets trials
   * as long as the fixed cost of a process, which at most doubles a round's time and can cut its variance far more.
   */
  private adjustTarget(): void {
    const logRatios = this.block.map(({ logRatio }) => logRatio);
    // A burst of noise also lengthens a round, and is no part of the fixed cost.
    const trialSeconds = Math.min(...this.block.map((round) => round.trialSeconds));
    const overheadSeconds = trialSeconds - this.targetSeconds;
    this.block = [];
    // Outliers count, since each delays a pass by about 10 rounds.
    if (computeStandardDeviation(logRatios) >= MIN_NOISE_TO_LENGTHEN * this.threshold)
      this.lengthenTo(overheadSeconds);
  }
}

function growsHeap(trials: readonly Trial[], iterationCount: number): boolean {
  return trials.some(({ samples }) =>
    samples.some(({ unit, value }) => unit === "B/op" && value * iterationCount > MIN_HEAP_GROWTH_BYTES),
  );
}
