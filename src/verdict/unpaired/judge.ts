import type { Role } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { Side } from "../../result/verdicts.ts";
import { computeMissedOutlierRate } from "../../stats/outliers.ts";
import { computeMedian } from "../../stats/summary.ts";
import { applyLimit } from "../limits.ts";
import {
  decideVerdict,
  derivePatchValue,
  downgradeOnFailedRequests,
  isPassed,
  type MetricSettings,
  type Slowdown,
  toChange,
  toLogThreshold,
} from "../rules.ts";
import { estimateUnpairedNeeds } from "./needs.ts";
import { computeMeanSlowdown, findPatchOnlyOutliers } from "./outliers.ts";
import { BOUND_ALPHA, estimateShift, type Shift } from "./shift.ts";
import { findSignificantShifts } from "./significance.ts";
import { hasSlowerSubpopulation } from "./subpopulation.ts";

/** One metric's saved samples. They are not paired, and one side may have none. */
export interface UnpairedMetric {
  readonly task: string;
  readonly name: string;
  readonly unit: string;
  readonly role: Role;
  readonly settings: MetricSettings;
  /** The worst value that the patch may have. */
  readonly limit?: number | undefined;
  readonly samples: Record<Side, number[]>;
}

type UnpairedVerdict = Pick<Metric, "verdict" | "minor" | "reason" | "needs" | "missedStallRate">;
type Outcome = { readonly shift: Shift; readonly interval: Slowdown; readonly finding: UnpairedVerdict };

/** Computes each metric's verdict. `tasks` holds one list of metrics per task. */
export function judgeUnpaired(tasks: readonly (readonly UnpairedMetric[])[]): Metric[] {
  const compared = tasks.flat().filter(({ samples }) => samples.base.length > 0 && samples.patch.length > 0);
  // Non-gating metrics form their own family, so they use none of the gating metrics' alpha.
  const gating = judgeFamily(compared.filter(({ settings }) => settings.gates));
  const nonGating = judgeFamily(compared.filter(({ settings }) => !settings.gates));
  return tasks.flatMap((task) => {
    const successes = new Set(task.filter(({ role }) => role === "success").map(({ name }) => name));
    const metrics = task.map((entry) =>
      applyLimit(createMetric(entry, gating.get(entry) ?? nonGating.get(entry)), entry.limit),
    );
    return downgradeOnFailedRequests(metrics, ({ name }) => successes.has(name));
  });
}

function judgeFamily(family: readonly UnpairedMetric[]): Map<UnpairedMetric, Outcome> {
  const measured = family.map((metric) => ({
    metric,
    shift: estimateShift(metric.samples, metric.settings.better),
    logThreshold: toLogThreshold(metric.settings.threshold),
  }));
  const significant = findSignificantShifts(measured.map(({ shift }) => shift));
  const outlierCounts = findPatchOnlyOutliers(measured);

  /** A shift's bounds hold for one metric alone. Among many, they exclude zero only if the corrected test does. */
  function getInterval(shift: Shift): Slowdown {
    const { estimate, low, high } = shift;
    return significant.has(shift) ? shift : { estimate, low: Math.min(low, 0), high: Math.max(high, 0) };
  }

  function computeVerdict({ metric, shift, logThreshold }: (typeof measured)[number]): UnpairedVerdict {
    const decision = decideVerdict(getInterval(shift), metric.settings.threshold);
    if (decision.verdict === "inconclusive")
      return { ...decision, ...estimateUnpairedNeeds(shift, logThreshold, family.length) };
    if (!isPassed(decision)) return decision;
    const count = shift.costs.patch.length;
    if (metric.role === "success" && computeMeanSlowdown(shift) >= logThreshold) {
      return { verdict: "inconclusive", reason: "On average, fewer requests succeed with the patch." };
    }
    if (outlierCounts.has(shift)) {
      const reason = `${outlierCounts.get(shift)} of the patch's ${count} samples are slow outliers, unlike the base's.`;
      return { verdict: "inconclusive", reason };
    }
    if (hasSlowerSubpopulation(shift, logThreshold, family.length)) {
      return {
        verdict: "inconclusive",
        reason:
          "Some of the samples are slower by more than the threshold. If they are of different benchmarks, give each its own name.",
      };
    }
    return {
      verdict: decision.verdict,
      minor: decision.minor,
      missedStallRate: computeMissedOutlierRate(count),
    };
  }

  return new Map(
    measured.map((entry) => [
      entry.metric,
      { shift: entry.shift, interval: getInterval(entry.shift), finding: computeVerdict(entry) },
    ]),
  );
}

function createMetric(
  { task, name, unit, settings, samples }: UnpairedMetric,
  outcome: Outcome | undefined,
): Metric {
  const getMedian = (side: Side): number | null =>
    outcome?.shift.medians[side] ?? (samples[side].length > 0 ? computeMedian(samples[side]) : null);
  const base = getMedian("base");
  const change = outcome
    ? { ...toChange(outcome.interval, settings.better), level: 1 - 2 * BOUND_ALPHA }
    : { estimate: null, low: null, high: null };
  return {
    task,
    name,
    unit,
    better: settings.better,
    gates: settings.gates,
    threshold: settings.threshold,
    rounds: Math.min(samples.base.length, samples.patch.length),
    change,
    base,
    patch: derivePatchValue(base, change) ?? getMedian("patch"),
    samples,
    unaffected: false,
    ...(outcome?.finding ?? { verdict: samples.base.length === 0 ? "new" : "removed" }),
  };
}
