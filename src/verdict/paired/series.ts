import { getUnitFactor } from "../../formats/units.ts";
import type { Sample } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { PlannedTask } from "../../result/plan.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { computeMinRoundsToFail } from "../../stats/alarm.ts";
import { findOutliers } from "../../stats/outliers.ts";
import { computeSlowdowns } from "../../stats/pairs.ts";
import { hasSufficientEvidence } from "../../stats/partial-stopping.ts";
import { isConstant } from "../../stats/ratio.ts";
import {
  createEvidence,
  isInterimAnalysis,
  MIN_ROUNDS,
  MIN_ROUNDS_TO_PASS_EARLY,
} from "../../stats/sequential.ts";
import { computeMean } from "../../stats/summary.ts";
import { formatCount } from "../../util/format.ts";
import { isLimitUndecided } from "../limits.ts";
import {
  decideVerdict,
  isPassed,
  type MetricSettings,
  resolveLimit,
  resolveMetricSettings,
  type Slowdown,
  toLogThreshold,
} from "../rules.ts";
import {
  type Analysis,
  analyzeUpperBound,
  computeInterval,
  findRegression,
  type Observations,
} from "./analysis.ts";
import { ClusterComparison } from "./clusters.ts";
import type { DisturbanceDetector } from "./disturbance.ts";

/** What the final analysis of a metric's rounds finds. */
export interface MetricDecision extends Pick<Metric, "verdict" | "minor" | "reason" | "statistic"> {
  readonly slowdown?: Slowdown;
  /** The nominal confidence level of the slowdown's interval. */
  readonly level?: number;
}

/** After this many rounds in which neither side varies, more rounds cannot narrow the interval. */
const MAX_CONSTANT_ROUNDS = 32;
/** A regression is suspected when a metric's estimate is this many standard errors over zero, and over half the threshold. */
const SUSPICION_Z = 1.645;
/**
 * The maximum fraction of rounds in which the patch may lack a metric, beyond those in which the base does.
 */
const MAX_MISSING = 0.1;

/** One metric of one task, round by round. Interim analyses say when to stop, and every round counts in the verdict. */
export class Series {
  readonly settings: MetricSettings;
  /** The worst value that the patch may have. */
  readonly limit: number | undefined;
  /** Its fraction of the run's alpha. */
  alphaFraction = 0;
  /** The rounds in which both sides reported it. */
  readonly pairs: Record<Side, number[]> = { base: [], patch: [] };
  /** The values of the rounds in which only one side did. */
  readonly unpaired: Record<Side, number[]> = { base: [], patch: [] };
  /** Turns a value into a cost, and back. */
  readonly sign: number;
  readonly isClocked: boolean;
  /** Whether the metric needs no more rounds. Later rounds can reverse that. */
  isDecided = false;
  /** For a `partial` task: whether this shard has its part of the evidence for the merged verdict. */
  hasSufficientEvidence = false;
  /** Set if the rounds come from several clusters. */
  readonly clusters: ClusterComparison | undefined;
  /** Whether an interim analysis has shown the slowdown to be under the threshold. */
  private hasPassed = false;
  /** The same for the typical trial alone, whatever else withheld the pass. */
  private hasCrossedBoundary = false;
  /** Whether an interim analysis has shown a regression. */
  private hasFailed = false;
  /** The number of rounds at the latest analysis. */
  private analyzedRounds = 0;
  private readonly isBalanced: boolean[] = [];
  private readonly discarded: Record<Side, number[]> = { base: [], patch: [] };
  private readonly logThreshold: number;
  /** Set once a canary has shown the same shift as a regression. */
  private recheck: { readonly canary: string; readonly until: number } | undefined;
  readonly sample: Sample;
  private readonly task: PlannedTask;
  private readonly isRetest: boolean;
  private readonly watch: DisturbanceDetector;

  constructor(
    sample: Sample,
    task: PlannedTask,
    watch: DisturbanceDetector,
    isRetest = false,
    baseValue?: number,
  ) {
    this.isRetest = isRetest;
    this.sample = sample;
    this.task = task;
    this.watch = watch;
    this.settings = resolveMetricSettings(sample, task, baseValue);
    this.limit = resolveLimit(sample, task.rules);
    this.sign = this.settings.better === "lower" ? 1 : -1;
    this.logThreshold = toLogThreshold(this.settings.threshold);
    const { clusterCount, partial } = task;
    if (clusterCount && !partial) this.clusters = new ClusterComparison(clusterCount, this.logThreshold);
    this.isClocked = ["s", "op/s", "B/s"].some((unit) => getUnitFactor(sample.unit, unit) !== undefined);
  }

  get rounds(): number {
    return this.pairs.base.length;
  }

  /**
   * Whether the patch omits it in too many rounds. Neither a larger budget nor a wider threshold fixes that.
   */
  get isOftenMissing(): boolean {
    return this.unpaired.base.length - this.unpaired.patch.length > MAX_MISSING * this.rounds;
  }

  add(
    { base, patch }: Partial<Record<Side, number>>,
    { isDiscarded, isBalanced, cluster }: { isDiscarded: boolean; isBalanced: boolean; cluster?: string },
  ): void {
    if (base !== undefined && patch !== undefined) {
      const pairs = isDiscarded ? this.discarded : this.pairs;
      pairs.base.push(this.sign * base);
      pairs.patch.push(this.sign * patch);
      if (isDiscarded) return;
      this.isBalanced.push(isBalanced);
      if (cluster !== undefined) this.clusters?.add(cluster, this.sign * base, this.sign * patch);
      if (this.task.partial && this.settings.gates) this.reviewPartialEvidence();
      const isDue =
        this.settings.gates && !this.isDecided && isInterimAnalysis(this.rounds, this.task.minRounds);
      if (isDue) this.isDecided = this.runInterimAnalysis();
    } else if (base !== undefined) this.unpaired.base.push(base);
    else if (patch !== undefined) this.unpaired.patch.push(patch);
  }

  /** Reopens a decided metric if the rounds since its decision contradict it. */
  confirmDecision(): void {
    if (!this.isDecided || this.analyzedRounds === this.rounds) return;
    this.analyzedRounds = this.rounds;
    const observations = this.getObservations();
    const analysis = analyzeUpperBound(observations, this.hasPassed ? "confirmation" : "interim");
    if (analysis.isUnderThreshold) this.isDecided = this.hasPassed && this.findShortfall() === undefined;
    else {
      const regression = findRegression(observations, analysis, {
        minSlowdown: this.logThreshold,
        isFinal: true,
      });
      // The final alpha may confirm a regression, but not establish one: that would be a further analysis.
      this.isDecided = (this.hasFailed && regression !== undefined) || this.isLimitedByClockResolution();
    }
  }

  /** The verdict, given that no more rounds come. */
  conclude(): MetricDecision {
    const [inBase, inPatch] = SIDES.map((side) => this.rounds + this.unpaired[side].length);
    if (inBase === 0) return { verdict: "new" };
    if (inPatch === 0) return { verdict: "removed" };
    if (this.rounds >= MIN_ROUNDS) return this.runFinalAnalysis();
    return {
      verdict: "inconclusive",
      reason: `Both sides reported it in ${formatCount(this.rounds, "round")}, and a verdict takes at least ${MIN_ROUNDS}.`,
      ...(this.rounds > 0 && {
        slowdown: { estimate: computeMean(computeSlowdowns(this.pairs)), low: -Infinity, high: Infinity },
      }),
    };
  }

  /** Whether these rounds would pass under another threshold. */
  passesThreshold(threshold: number): boolean {
    const observations = { ...this.getObservations(), logThreshold: toLogThreshold(threshold) };
    return analyzeUpperBound(observations, "final").isUnderThreshold;
  }

  isSuspectedRegression(): boolean {
    if (this.rounds < MIN_ROUNDS) return false;
    const evidence = createEvidence(this.pairs, this.logThreshold);
    return evidence.computeZ(0) > SUSPICION_Z && evidence.computeZ(this.logThreshold / 2) >= 0;
  }

  /** Whether more rounds or another threshold could give a verdict. */
  canBeResolved(): boolean {
    return !this.isOftenMissing && !this.isLimitedByClockResolution();
  }

  private reviewPartialEvidence(): void {
    const { pairs, logThreshold, alphaFraction, isClocked, task } = this;
    if (!isInterimAnalysis(this.rounds, 1)) return;
    const { clusterCount = 1, minRounds } = task;
    this.hasSufficientEvidence =
      !this.hasUndecidedLimit() &&
      hasSufficientEvidence(pairs, { clusterCount, logThreshold, alphaFraction, minRounds, isClocked });
  }

  /** Returns whether the metric is decided. */
  private runInterimAnalysis(): boolean {
    const { logThreshold: limit, rounds } = this;
    const mayPass = rounds >= MIN_ROUNDS_TO_PASS_EARLY;
    if (!mayPass && rounds < computeMinRoundsToFail(this.alphaFraction, false)) return false;
    this.analyzedRounds = rounds;
    const observations = this.getObservations();
    const analysis = analyzeUpperBound(observations, this.hasPassed ? "confirmation" : "interim");
    this.hasCrossedBoundary ||=
      mayPass && (analysis.isUnderThreshold || analysis.hasCarryover || analysis.statistic === "mean");
    if (analysis.isUnderThreshold) {
      this.hasPassed ||= mayPass;
      return mayPass && this.findShortfall() === undefined;
    }
    // While the estimate is under the threshold, only a pass ends the measuring.
    const regression = findRegression(observations, analysis, { minSlowdown: limit, isFinal: false });
    if (!regression) return this.isLimitedByClockResolution();
    const canary = this.recheck ? undefined : this.watch.findSharedSlowdown(regression.evidence.estimate());
    if (canary !== undefined) this.recheck = { canary, until: 2 * rounds };
    this.hasFailed = rounds >= (this.recheck?.until ?? 0);
    return this.hasFailed;
  }

  private runFinalAnalysis(): MetricDecision {
    const { threshold } = this.settings;
    const observations = this.getObservations();
    const upperBound = analyzeUpperBound(observations, this.hasPassed ? "confirmation" : "final");
    const minSlowdown = toLogThreshold(threshold / 2);
    const analysis = findRegression(observations, upperBound, { minSlowdown, isFinal: true }) ?? upperBound;
    const interval = computeInterval(observations, analysis);
    const found = decideVerdict(interval.slowdown, threshold);
    const shortfall = found.verdict === "regression" ? undefined : this.findShortfall(true);
    const reason = shortfall ?? this.explainVerdict(found.verdict, analysis, observations);
    return {
      ...(shortfall === undefined ? found : { verdict: "inconclusive" }),
      ...interval,
      ...(analysis.statistic === "mean" && { statistic: "mean" }),
      ...(reason !== undefined && { reason }),
    };
  }

  private explainVerdict(
    verdict: Metric["verdict"],
    { statistic, hasCarryover, bias }: Analysis,
    { pairsWithDiscarded }: Observations,
  ): string | undefined {
    if (verdict === "regression" && this.recheck) {
      return `The canary ${this.recheck.canary} shifted with it, so it was measured further, and it stayed slower.`;
    }
    if (isPassed({ verdict }) || statistic === "mean") {
      const { count } = findOutliers(pairsWithDiscarded, this.logThreshold);
      const outliers = `The patch had ${formatCount(count, "slow outlier")}, unlike the base.`;
      if (statistic !== "mean")
        return count > 0 ? `${outliers} The typical trial is under the threshold.` : undefined;
      const finding = count > 0 ? outliers : "Slow trials are more frequent with the patch.";
      return `${finding} The change is that of the mean of all trials.`;
    }
    if (hasCarryover) {
      return "A trial of the patch appears to slow the next trial, so the change uses only the rounds in which that cancels. Reset shared state in `setup`.";
    }
    return bias >= this.logThreshold / 2
      ? `The clock is too coarse: rounding to its ticks can hide a slowdown of ${(100 * Math.expm1(bias)).toFixed(1)}%. Lengthen the trial, or report more digits.`
      : undefined;
  }

  private isLimitedByClockResolution(): boolean {
    const { base, patch } = this.pairs;
    return this.isClocked && this.rounds >= MAX_CONSTANT_ROUNDS && isConstant(base) && isConstant(patch);
  }

  private getObservations(): Observations {
    const { pairs, discarded, isBalanced, alphaFraction } = this;
    // If the patch may have caused the disturbances, the discarded rounds count too.
    const pairsWithDiscarded = this.watch.suspectsPatch()
      ? { base: [...pairs.base, ...discarded.base], patch: [...pairs.patch, ...discarded.patch] }
      : pairs;
    return {
      pairs,
      pairsWithDiscarded,
      isBalanced,
      isClocked: this.isClocked,
      hasCrossedBoundary: this.hasCrossedBoundary,
      isRetest: this.isRetest,
      alphaFraction,
      logThreshold: this.logThreshold,
    };
  }

  private hasUndecidedLimit(): boolean {
    // `pairs` holds costs, for which lower is better.
    return this.limit !== undefined && isLimitUndecided(this.pairs, this.sign * this.limit, "lower");
  }

  private findShortfall(isFinal = false): string | undefined {
    const { rounds, task, unpaired } = this;
    if (rounds < task.minRounds)
      return `It has ${rounds} of the ${task.minRounds} rounds that minRounds asks for.`;
    if (this.hasUndecidedLimit()) return "The samples do not show whether the patch is within the limit.";
    if (!this.isOftenMissing) return this.clusters?.findShortfall(this.alphaFraction, isFinal);
    return `The patch did not report it in ${formatCount(unpaired.base.length, "round")} in which the base did.`;
  }
}
