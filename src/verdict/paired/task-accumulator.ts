import type { Round } from "../../result/log.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeMinRoundsToFail } from "../../stats/alarm.ts";
import { MIN_ROUNDS } from "../../stats/sequential.ts";
import { computeMean } from "../../stats/summary.ts";
import { DisturbanceDetector } from "./disturbance.ts";
import { LayoutBlocks } from "./layouts.ts";
import { isHiddenSlowdownSuspected } from "./load-bottleneck.ts";
import { RenamedMetrics } from "./renamed-metrics.ts";
import { Series } from "./series.ts";

/** The fraction of a task's alpha that is reserved for metrics absent from its first round. */
const LATE_METRIC_FRACTION = 0.02;
/**
 * The number of rounds to wait for the other side to report a metric that one side reports intermittently.
 */
const MAX_ROUNDS_UNPAIRED = 20;

/**
 * Accumulates one task's rounds. The loop and `judge` pass it the same log, so their decisions are identical.
 */
export class TaskAccumulator {
  readonly series = new Map<string, Series>();
  /** The rounds that count: those of the latest mode that were not discarded. */
  rounds: Round[] = [];
  disturbanceDetector = new DisturbanceDetector();
  /** The round that showed the task to be unaffected, unless it was measured nevertheless. */
  unaffectedRound: Round | undefined;
  private groupCount = 0;
  /** By cluster, the side of the task's latest trial, in a round of any kind. */
  private readonly previousSides = new Map<Round["cluster"], Side | undefined>();
  /** By cluster, the mode of the latest measured round. */
  private readonly modes = new Map<Round["cluster"], Round["mode"]>();
  /** The measured rounds of each cluster's latest mode, discarded ones included. */
  private measured: { round: Round; isBalanced: boolean }[] = [];
  readonly task: PlannedTask;
  readonly renamedMetrics: RenamedMetrics;
  /** Set if the task can be relinked. */
  readonly layouts: LayoutBlocks | undefined;

  constructor(task: PlannedTask) {
    this.task = task;
    this.renamedMetrics = new RenamedMetrics(task.rules);
    this.layouts = task.roundsPerLayout === undefined ? undefined : new LayoutBlocks(task);
  }

  add(logged: Round): void {
    const round = logged.kind === "measure" ? this.renamedMetrics.unifyNames(logged) : logged;
    // The second trial follows the first, so both follow one side when the first repeats the previous side.
    const isBalanced =
      round.mode !== "serial" || round.trials[0]?.side === this.previousSides.get(round.cluster);
    this.previousSides.set(round.cluster, round.trials.at(-1)?.side);
    const isUnaffected = round.unaffected && round.kind === "warmup" && this.series.size === 0;
    this.unaffectedRound = isUnaffected && this.task.presence === "both" ? round : undefined;
    if (round.kind !== "measure") return;
    if ((this.modes.get(round.cluster) ?? round.mode) !== round.mode) this.restart(round.cluster);
    this.modes.set(round.cluster, round.mode);
    this.addMeasured(round, isBalanced);
  }

  private addMeasured(round: Round, isBalanced: boolean): void {
    this.measured.push({ round, isBalanced });
    this.disturbanceDetector.add(round);
    if (!this.layouts || round.layout === undefined || round.setAside !== undefined) {
      this.addReplicate(round, isBalanced);
      return;
    }
    const merged = this.layouts.addRound(round);
    if (!merged) return;
    // The initial layout's rounds were selected for looking slower, and share one offset.
    if (this.layouts.completedCount === 1) this.clearSeries();
    this.addReplicate(merged, true);
  }

  /** Adds one unit of replication: a round, or the merged rounds of a fresh layout. */
  private addReplicate(round: Round, isBalanced: boolean): void {
    const isDiscarded = round.setAside !== undefined;
    if (!isDiscarded) {
      this.rounds.push(round);
      this.registerMetrics(round);
    }
    const values = new Map<Series, Partial<Record<Side, number>>>();
    for (const { side, samples } of round.trials) {
      for (const { name, value } of samples) {
        const series = this.series.get(name);
        if (!series) continue;
        const pair = values.get(series) ?? { base: undefined, patch: undefined };
        pair[side] = value;
        values.set(series, pair);
      }
    }
    for (const [series, pair] of values)
      series.add(pair, { isDiscarded, isBalanced, cluster: round.cluster });
    this.layouts?.reviewSeries(values.keys());
    // A decided metric is reanalyzed only when the task would end, which keeps a large suite cheap.
    if (this.isDone()) for (const series of this.series.values()) series.confirmDecision();
  }

  /** The gating metrics that more rounds could decide. */
  listUndecided(): Series[] {
    return [...this.series.values()].filter((series) => {
      const { settings, isDecided, hasSufficientEvidence, rounds } = series;
      if (!settings.gates || isDecided || hasSufficientEvidence) return false;
      const { base, patch } = series.unpaired;
      const isIntermittent = Math.max(base.length, patch.length) < this.rounds.length;
      return rounds > 0 || (isIntermittent && this.rounds.length < MAX_ROUNDS_UNPAIRED);
    });
  }

  isDone(): boolean {
    if (this.unaffectedRound) return true;
    if (this.layouts?.isPending) return false;
    return (
      this.rounds.length >= MIN_ROUNDS &&
      this.listUndecided().length === 0 &&
      !isHiddenSlowdownSuspected(this)
    );
  }

  hasSuspectedRegression(): boolean {
    return this.layouts?.isPending || this.listUndecided().some((series) => series.isSuspectedRegression());
  }

  /** The minimum round count at which either verdict is possible. */
  getMinUsefulRounds(): number {
    const alphaFraction = this.listUndecided()[0]?.alphaFraction ?? this.task.errorShare;
    const { minRounds, clusterCount = 1, partial } = this.task;
    const totalRounds = Math.max(minRounds, computeMinRoundsToFail(alphaFraction, true));
    return partial ? Math.ceil(totalRounds / clusterCount) : totalRounds;
  }

  /** The number of clusters that add to `rounds` at the same time. */
  getParallelism(): number {
    return this.task.partial ? 1 : (this.task.clusterCount ?? 1);
  }

  /** The mean duration of a round. Requires at least one round. */
  getSecondsPerRound(): number {
    return computeMean(this.rounds.map(getRoundSeconds));
  }

  /** Drops the rounds of `cluster`, and keeps those of the task's other clusters. */
  private restart(cluster: Round["cluster"]): void {
    const kept = this.measured.filter(({ round }) => round.cluster !== cluster);
    this.measured = [];
    this.clearSeries();
    this.disturbanceDetector = new DisturbanceDetector();
    for (const { round, isBalanced } of kept) this.addMeasured(round, isBalanced);
  }

  private clearSeries(): void {
    this.series.clear();
    this.rounds = [];
    this.groupCount = 0;
  }

  /**
   * Each later group of metrics gets a smaller part of the reserve, so the fractions sum to at most
   * `errorShare`.
   */
  private registerMetrics({ trials }: Round): void {
    const newSeries: Series[] = [];
    const baseValues = new Map(
      trials.find(({ side }) => side === "base")?.samples.map(({ name, value }) => [name, value]),
    );
    for (const { samples } of trials) {
      for (const sample of samples) {
        if (this.series.has(sample.name)) continue;
        const series = new Series(
          sample,
          this.task,
          this.disturbanceDetector,
          this.layouts?.isInUse,
          baseValues.get(sample.name),
        );
        this.series.set(sample.name, series);
        newSeries.push(series);
      }
    }
    const gating = newSeries.filter(({ settings }) => settings.gates).length;
    const group = gating > 0 ? this.groupCount++ : 0;
    const groupFraction =
      group === 0 ? 1 - LATE_METRIC_FRACTION : LATE_METRIC_FRACTION / (group * (group + 1));
    for (const series of newSeries) {
      series.alphaFraction =
        this.task.errorShare * (series.settings.gates ? groupFraction / gating : 1 / this.series.size);
    }
  }
}

export function accumulateRounds(plan: Plan, log: readonly Round[]): TaskAccumulator[] {
  const accumulators = new Map(plan.tasks.map((task) => [task.name, new TaskAccumulator(task)]));
  for (const round of log) accumulators.get(round.task)?.add(round);
  return [...accumulators.values()];
}

export function getRoundSeconds({ trials }: Round): number {
  return trials.reduce((total, { seconds }) => total + seconds, 0);
}
