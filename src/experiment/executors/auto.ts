import fCdf from "@stdlib/stats-base-dists-f-cdf";
import type { ThreadActivity } from "../../agent/platform/linux/thread-activity.ts";
import { managesState } from "../../config/tasks.ts";
import type { Round } from "../../result/log.ts";
import type { Side } from "../../result/verdicts.ts";
import { getLastDigitTick } from "../../stats/quantization.ts";
import { computeMean, computeMedian, computeRobustDeviation } from "../../stats/summary.ts";
import type { RoundRequest } from "../scheduler/runner.ts";
import type { MeasuredTrial } from "../trial/measure-trials.ts";
import { computeCost, createConcurrentMode, getWallClockExponent } from "./concurrent.ts";
import { indexBySide, type MeasuredRound } from "./crosscheck.ts";
import { createRound, type RoundExecutor } from "./executor.ts";
import { InterleavedExecutor, spansNodes } from "./interleaved.ts";
import { createLockstepMode } from "./lockstep.ts";
import { SerialExecutor } from "./serial.ts";
import type { TaskRunner } from "./task-runner.ts";

/** A command that is shorter than this has too few time slices to gain from them. */
const MIN_TRIAL_SECONDS = 0.05;
/** Under this CPU utilization a command mostly waits, even allowing for a busy host. */
const MIN_UTILIZATION = 0.5;
/** The probe and the cross-check take rounds that a task with less time than this many cannot spare. */
const MIN_AFFORDABLE_ROUNDS = 20;
/** The largest fraction of the probe in which a side may have several runnable threads, or none. */
const MAX_PARALLEL_FRACTION = 0.35;
const MAX_BLOCKED_FRACTION = 0.25;
/** The largest step of a reported time, as a log ratio, that is negligible. */
const MAX_CLOCK_TICK = 0.011;
/** Both sides are in memory at once, and may take this fraction of what is available. */
const MAX_MEMORY_FRACTION = 0.5;
/** The p-value under which serial rounds are taken to be the more efficient ones. */
const EFFICIENCY_ALPHA = 0.01;
const MAX_PROBES = 5;
const SHORT_PROBE_SECONDS = 0.3;
const MIN_ROUNDS_TO_COMPARE = 4;

/**
 * Interleaves the sides if that is valid for the task, and returns to serial rounds if those prove to have less
 * variance for their time. No choice depends on the estimated change, so none biases the verdict.
 */
export class AutoExecutor implements RoundExecutor {
  private readonly runner: TaskRunner;
  private readonly serial: SerialExecutor;
  private warmup: readonly MeasuredTrial[] | undefined;
  private selected: SerialExecutor | InterleavedExecutor | undefined;

  constructor(runner: TaskRunner) {
    this.runner = runner;
    this.serial = new SerialExecutor(runner);
  }

  async runRound(request: RoundRequest): Promise<Round[]> {
    const rounds: Round[] = [];
    if (request.kind === "warmup") {
      this.warmup = await this.serial.measureRound(request.order);
      return [createRound(request.task, "warmup", "serial", this.warmup)];
    }
    this.selected ??= await this.selectExecutor(request.order, rounds);
    const { selected } = this;
    if (
      selected instanceof InterleavedExecutor &&
      selected.isEnabled &&
      this.isSerialMoreEfficient(selected)
    ) {
      selected.fallBack("serial rounds have less variance for their time");
    }
    return [...rounds, ...(await selected.runRound(request))];
  }

  takeWithheldRounds(): Round[] {
    return this.selected instanceof InterleavedExecutor ? this.selected.takeWithheldRounds() : [];
  }

  /** Appends the probe round, if one is run, to `rounds`. */
  private async selectExecutor(
    order: readonly Side[],
    rounds: Round[],
  ): Promise<SerialExecutor | InterleavedExecutor> {
    const { runner } = this;
    const { task, note } = runner.context;
    const isRequested = task.mode === "concurrent";
    if (!isRequested && !this.isCandidate()) return this.serial;
    // A batch takes turns, which are valid for any use of threads.
    const probe = (task.benchmark?.batch && this.warmup) ?? (await this.runProbe(order, rounds));
    const obstacle = await this.findObstacle(probe);
    if (obstacle === undefined) {
      const lockstep = createLockstepMode({ canPin: true, isSingleThreaded: true });
      const mode = task.format === undefined ? lockstep : createConcurrentMode(runner);
      const executor = new InterleavedExecutor(runner, mode);
      const reference = probe.slice(-2);
      if (task.benchmark && isOrdinaryRound(reference))
        executor.crosscheck.addSerialRound(indexBySide(reference));
      return executor;
    }
    if (isRequested)
      note(`${task.name} is measured in serial rounds, not concurrent: ${obstacle}.`, "serial-fallback");
    return this.serial;
  }

  /**
   * Returns the trials of one or more probe rounds. A short probe is repeated if its iterations were too few to
   * observe, or while it suggests an obstacle that may be noise, such as a goroutine that moves between threads.
   */
  private async runProbe(order: readonly Side[], rounds: Round[]): Promise<MeasuredTrial[]> {
    const { task, trialLength } = this.runner;
    const trials: MeasuredTrial[] = [];
    for (let attempt = 1; ; attempt++) {
      const probe = await this.serial.measureRound(order, { isProbe: true });
      const round = createRound(task.name, "warmup", "serial", probe);
      rounds.push(round);
      trialLength?.observe(round);
      if (!trialLength || attempt === MAX_PROBES) return [...trials, ...probe];
      if (task.benchmark?.createFixedCommand && !trialLength.isCalibrated) continue;
      trials.push(...probe);
      const isShort = probe.every((one) => computeUncontendedSeconds(one) < SHORT_PROBE_SECONDS);
      const isClearObstacle = trials.length > probe.length && findThreadObstacle(trials, 2) !== undefined;
      if (!isShort || isClearObstacle || findThreadObstacle(trials, 1) === undefined) return trials;
    }
  }

  /** Whether the config and the warm-up round leave it worth probing the task. */
  private isCandidate(): boolean {
    const { runner, warmup } = this;
    const { task, planned, budgetSeconds } = runner.context;
    if (managesState(task) || spansNodes(runner) || warmup?.length !== 2) return false;
    // A batch needs no probe, and its sides start up together, so even few rounds gain.
    if (task.benchmark?.batch) return true;
    const roundSeconds = 2 * computeMean(warmup.map(({ trial }) => trial.seconds));
    if (task.benchmark) return budgetSeconds >= MIN_AFFORDABLE_ROUNDS * roundSeconds;
    return (
      budgetSeconds * planned.errorShare >= MIN_AFFORDABLE_ROUNDS * roundSeconds &&
      warmup.every(
        ({ usage }) => usage.cpuSeconds >= Math.max(MIN_TRIAL_SECONDS, MIN_UTILIZATION * usage.seconds),
      )
    );
  }

  private async findObstacle(probe: readonly MeasuredTrial[]): Promise<string | undefined> {
    const { task, cluster } = this.runner.context;
    if (Object.keys(task.services).length > 0) return "it has services";
    const leaking = probe.find(({ trial }) => trial.leftovers);
    if (leaking) return `the ${leaking.trial.side} leaves processes running`;
    const threadObstacle = findThreadObstacle(probe, 1);
    if (threadObstacle !== undefined) return threadObstacle;
    const times = probe.flatMap(({ trial }) =>
      trial.samples.filter((one) => one.role === "primary" && getWallClockExponent(one) !== 0),
    );
    if (times.length === 0) return "it reports no wall-clock time or rate";
    // Dividing by the dilation would hide the clock's ticks from the verdict.
    const byName = Map.groupBy(times, ({ name }) => name);
    if (
      byName
        .values()
        .some((samples) => samples.every(({ value }) => getLastDigitTick(value) > MAX_CLOCK_TICK))
    ) {
      return "its clock is too coarse";
    }
    const requiredBytes = (this.warmup ?? probe).reduce((total, { usage }) => total + usage.peakBytes, 0);
    const availableBytes = await cluster.driver.host.agent.getAvailableMemory();
    return requiredBytes > MAX_MEMORY_FRACTION * availableBytes
      ? "both sides do not fit in memory"
      : undefined;
  }

  /** A one-sided F-test of the variance of a round's log ratio, times the round's duration. */
  private isSerialMoreEfficient({ crosscheck: { serial, interleaved } }: InterleavedExecutor): boolean {
    if (this.runner.task.mode !== "auto" || serial.length < MIN_ROUNDS_TO_COMPARE) return false;
    const getCost =
      this.runner.task.format === undefined ? ({ usage }: MeasuredTrial) => usage.seconds : computeCost;
    const computeInefficiency = (rounds: readonly MeasuredRound[]): number => {
      const logRatios = rounds.map(({ base, patch }) => Math.log(getCost(patch) / getCost(base)));
      const seconds = computeMedian(
        rounds.map(({ base, patch }) => base.trial.seconds + patch.trial.seconds),
      );
      return computeRobustDeviation(logRatios, computeMedian(logRatios)) ** 2 * seconds;
    };
    // The median absolute deviation has about 37% of the efficiency of the standard deviation.
    const getDegreesOfFreedom = (rounds: readonly MeasuredRound[]): number => 0.37 * rounds.length;
    const ratio = computeInefficiency(serial) / computeInefficiency(interleaved);
    return fCdf(ratio, getDegreesOfFreedom(serial), getDegreesOfFreedom(interleaved)) < EFFICIENCY_ALPHA;
  }
}

/**
 * Whether a benchmark's probe round can serve as its first cross-check. A Go probe runs without the garbage collector,
 * which changes the time of code that allocates.
 */
function isOrdinaryRound(trials: readonly MeasuredTrial[]): boolean {
  return (
    new Set(trials.map(({ trial }) => trial.side)).size === 2 &&
    trials.every(({ trial }) => trial.samples.every(({ unit, value }) => unit !== "B/op" || value === 0))
  );
}

/** A probe's duration without its waits for a CPU, so that a busy host does not make it seem long. */
function computeUncontendedSeconds({ usage }: MeasuredTrial): number {
  return usage.cpuSeconds + usage.seconds * (usage.threadActivity?.blockedFraction ?? 0);
}

/** Compares each side's mean thread activity over `probe` with its limits times `margin`. */
function findThreadObstacle(probe: readonly MeasuredTrial[], margin: number): string | undefined {
  for (const [side, trials] of Map.groupBy(probe, ({ trial }) => trial.side)) {
    const computeFraction = (key: keyof ThreadActivity): number =>
      computeMean(trials.map(({ usage }) => usage.threadActivity?.[key] ?? 0));
    if (computeFraction("parallelFraction") > margin * MAX_PARALLEL_FRACTION)
      return `the ${side} runs several threads at once`;
    if (computeFraction("blockedFraction") > margin * MAX_BLOCKED_FRACTION)
      return `the ${side} is blocked for part of its time`;
  }
  return undefined;
}
