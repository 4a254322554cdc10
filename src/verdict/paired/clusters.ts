import type { Metric } from "../../result/metric.ts";
import { isSignificantlySlower } from "../../stats/alarm.ts";
import { computeAnova } from "../../stats/anova.ts";
import { computeSlowdowns, type Pairs } from "../../stats/pairs.ts";
import { createEvidence, MIN_ROUNDS } from "../../stats/sequential.ts";
import { computeMean } from "../../stats/summary.ts";
import { formatChange, formatCount } from "../../util/format.ts";
import { toChange } from "../rules.ts";
import type { Series } from "./series.ts";

/**
 * The p-value under which clusters disagree. An interim analysis can wait for more rounds, so weak evidence suffices.
 * The final alpha is divided among the run's metrics.
 */
const DISAGREEMENT_ALPHA = { interim: 0.2, final: 0.005 };

interface ClusterEstimate {
  readonly name: string;
  readonly pairs: Pairs;
  /** A log ratio. */
  readonly slowdown: number;
}

/** One metric's rounds by cluster. The pooled estimate would dilute a slowdown that only one cluster shows. */
export class ClusterComparison {
  private readonly pairsByCluster = new Map<string, { base: number[]; patch: number[] }>();
  private readonly clusterCount: number;
  private readonly logThreshold: number;

  constructor(clusterCount: number, logThreshold: number) {
    this.clusterCount = clusterCount;
    this.logThreshold = logThreshold;
  }

  add(cluster: string, baseCost: number, patchCost: number): void {
    const pairs = this.pairsByCluster.get(cluster) ?? { base: [], patch: [] };
    pairs.base.push(baseCost);
    pairs.patch.push(patchCost);
    this.pairsByCluster.set(cluster, pairs);
  }

  listEstimates(): ClusterEstimate[] {
    return Array.from(this.pairsByCluster, ([name, pairs]) => ({
      name,
      pairs,
      slowdown:
        pairs.base.length < MIN_ROUNDS
          ? computeMean(computeSlowdowns(pairs))
          : createEvidence(pairs, this.logThreshold).estimate(),
    }));
  }

  /** Whether the clusters' slowdowns differ significantly, by one-way ANOVA. */
  hasDisagreement(alphaFraction: number, isFinal = true): boolean {
    const alpha = isFinal ? DISAGREEMENT_ALPHA.final * alphaFraction : DISAGREEMENT_ALPHA.interim;
    const anova = computeAnova(Array.from(this.pairsByCluster.values(), computeSlowdowns));
    return anova !== undefined && anova.p <= alpha;
  }

  /** Why the pooled rounds must not pass, if they must not. */
  findShortfall(alphaFraction: number, isFinal: boolean): string | undefined {
    const estimates = this.listEstimates();
    const measuredCount = estimates.filter(({ pairs }) => pairs.base.length >= MIN_ROUNDS).length;
    if (measuredCount < this.clusterCount)
      return `${measuredCount} of its ${this.clusterCount} clusters completed the ${MIN_ROUNDS} rounds that a verdict takes on each.`;
    const slower = estimates.filter(
      ({ pairs, slowdown }) =>
        slowdown >= this.logThreshold &&
        (this.hasDisagreement(alphaFraction, isFinal) ||
          isSignificantlySlower(pairs, alphaFraction / this.clusterCount, true)),
    );
    if (slower.length === 0) return undefined;
    return `The slowdown is over the threshold on ${slower.map(({ name }) => name).join(", ")}, but not on all clusters together. Compare their hosts.`;
  }
}

/** The `clusters` field of the metric of `series`. Undefined for a task with one cluster. */
export function summarizeClusters({ clusters, alphaFraction, settings }: Series): Metric["clusters"] {
  if (!clusters) return undefined;
  return {
    agree: !clusters.hasDisagreement(alphaFraction),
    changes: clusters.listEstimates().map(({ name, pairs, slowdown }) => ({
      name,
      rounds: pairs.base.length,
      estimate: toChange({ estimate: slowdown, low: slowdown, high: slowdown }, settings.better).estimate,
    })),
  };
}

/** Describes each gating metric of one task on which its clusters disagree, or else the first on which they agree. */
export function createClusterNotes(metrics: readonly Metric[]): string[] {
  const compared = metrics.flatMap(({ task, name, gates, clusters }) =>
    gates && clusters && clusters.changes.length > 1 ? [{ task, name, ...clusters }] : [],
  );
  const disputed = compared.filter(({ agree }) => !agree);
  return (disputed.length > 0 ? disputed : compared.slice(0, 1)).map(({ task, name, agree, changes }) => {
    const listing = changes.map(
      ({ name: cluster, rounds, estimate }) =>
        `${estimate === null ? "an unknown amount" : formatChange(estimate)} on ${cluster} (${formatCount(rounds, "round")})`,
    );
    const finding = agree ? "agree within their noise" : "disagree";
    return `The ${changes.length} clusters of "${task}" ${finding}: "${name}" changed by ${listing.join(", ")}.`;
  });
}
