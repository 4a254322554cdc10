import type { Round, Sample, Trial } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { PlannedTask } from "../../result/plan.ts";
import type { Evidence } from "../../stats/pairs.ts";
import { createEvidence, isInterimAnalysis } from "../../stats/sequential.ts";
import { computeMean, computeSum } from "../../stats/summary.ts";
import { formatCount } from "../../util/format.ts";
import { toLogThreshold } from "../rules.ts";
import type { Series } from "./series.ts";

/** A larger slowdown, as a log ratio, is not attributed to placement. One source differed by 21% between layouts. */
const MAX_PLACEMENT_SLOWDOWN = Math.log(1.3);
/** An undecided metric moves to fresh layouts once its slowdown is this many standard errors over zero. */
const OFFSET_Z = 3.5;

/**
 * One build's code placement gives every round the same offset, which no number of rounds averages out. A task that
 * looks slower therefore moves to fresh layouts, and each of those becomes one unit of replication.
 */
export class LayoutBlocks {
  completedCount = 0;
  private isRequired = false;
  private block: Round[] = [];
  private readonly task: PlannedTask;

  constructor(task: PlannedTask) {
    this.task = task;
  }

  /** Whether the verdict rests on fresh layouts. */
  get isInUse(): boolean {
    return this.completedCount > 0;
  }

  /** Whether fresh layouts are required, and the first is not complete yet. */
  get isPending(): boolean {
    return this.isRequired && !this.isInUse;
  }

  /** The layout of the next round. Undefined for the initial one. */
  get nextLayout(): number | undefined {
    return this.isRequired || this.isInUse ? this.completedCount + 1 : undefined;
  }

  /** Returns the layout's merged rounds if `round` is its last. */
  addRound(round: Round): Round | undefined {
    this.block = [...this.block.filter(({ mode }) => mode === round.mode), round];
    if (this.block.length !== this.task.roundsPerLayout) return undefined;
    this.completedCount++;
    return mergeRounds(this.block.splice(0));
  }

  /** Requires fresh layouts once more rounds could only measure the initial layout's offset more precisely. */
  reviewSeries(allSeries: Iterable<Series>): void {
    if (this.nextLayout !== undefined) return;
    this.isRequired = [...allSeries].some(
      (series) =>
        (series.isDecided || isInterimAnalysis(series.rounds, this.task.minRounds)) &&
        mayBePlacement(series) &&
        (series.isDecided || createSeriesEvidence(series).computeZ(0) > OFFSET_Z),
    );
  }

  /** Withholds a verdict that rests on a suspect initial layout, and explains one that rests on fresh layouts. */
  reviewMetric(metric: Metric, series: Series): Metric {
    if (this.isInUse) {
      if (!metric.gates || !series.isClocked) return metric;
      const layouts = formatCount(metric.rounds, "fresh code layout");
      const finding = `It looked slower in the first build, so this is the change over ${layouts}.`;
      return { ...metric, reason: [finding, metric.reason].filter(Boolean).join(" ") };
    }
    if (!mayBePlacement(series) || (metric.verdict === "inconclusive" && !this.isPending)) return metric;
    const { minor: _minor, missedStallRate: _rate, ...rest } = metric;
    const reason =
      "It looks slower in one build, and the budget ended before fresh code layouts could confirm that. Raise `budget`.";
    return { ...rest, verdict: "inconclusive", reason };
  }
}

/** Whether a gating time looks slower by an amount that the placement of one build could explain. */
function mayBePlacement(series: Series): boolean {
  if (!series.settings.gates || !series.isClocked || !series.isSuspectedRegression()) return false;
  return createSeriesEvidence(series).estimate() < MAX_PLACEMENT_SLOWDOWN;
}

function createSeriesEvidence({ pairs, settings }: Series): Evidence {
  return createEvidence(pairs, toLogThreshold(settings.threshold));
}

/** Reduces the rounds of one layout to one round. A mean, unlike a median, keeps a slowdown of only some trials. */
function mergeRounds(rounds: readonly Round[]): Round {
  const trialsBySide = Map.groupBy(
    rounds.flatMap(({ trials }) => trials),
    ({ side }) => side,
  );
  return { ...(rounds[0] as Round), trials: [...trialsBySide.values()].map(mergeTrials) };
}

function mergeTrials(trials: readonly Trial[]): Trial {
  const samplesByName = Map.groupBy(
    trials.flatMap(({ samples }) => samples),
    ({ name }) => name,
  );
  return {
    ...(trials[0] as Trial),
    seconds: computeSum(trials.map(({ seconds }) => seconds)),
    samples: [...samplesByName.values()]
      .filter((samples) => samples.length === trials.length)
      .map((samples) => ({
        ...(samples[0] as Sample),
        value: computeMean(samples.map(({ value }) => value)),
      })),
  };
}

/** Says what a regression still includes if the task's native code could not be relinked. */
export function createPlacementNotes(
  {
    task,
    rounds,
    series,
  }: { task: PlannedTask; rounds: readonly Round[]; series: ReadonlyMap<string, Series> },
  metrics: readonly Metric[],
): string[] {
  const isAffected =
    task.roundsPerLayout === undefined &&
    rounds.some(({ programsCopied }) => programsCopied) &&
    metrics.some(
      ({ name, verdict }) => verdict === "regression" && mayBePlacement(series.get(name) as Series),
    );
  if (!isAffected) return [];
  return [
    `Noisegate cannot relink the programs of "${task.name}", so its slowdown includes any effect of where the linker ` +
      "placed their code and data, which can reach 10%. Copying them between rounds ruled out the page cache.",
  ];
}
