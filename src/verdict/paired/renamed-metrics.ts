import { isDeepStrictEqual } from "node:util";
import { resolveRuleSettings } from "../../config/metric-rules.ts";
import type { Round, Sample } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { MetricRule } from "../../result/plan.ts";
import { SIDES } from "../../result/verdicts.ts";
import { matchRenames } from "../renames.ts";

interface Rename {
  readonly oldName: string;
  readonly newName: string;
  /** The name under which both sides' samples are compared. */
  readonly seriesName: string;
  /** Set once a side reports the other side's name, which shows that these are two metrics. */
  isRefuted?: boolean;
}

/** Pairs the metrics of one task that the patch reports under another name. The first measured round decides. */
export class RenamedMetrics {
  /** By old name and by new name. */
  private renames: Map<string, Rename> | undefined;
  private readonly rules: readonly MetricRule[];

  constructor(rules: readonly MetricRule[]) {
    this.rules = rules;
  }

  /** Returns `round` with one name for each renamed metric. */
  unifyNames(round: Round): Round {
    this.renames ??= this.findRenames(round);
    const { renames } = this;
    if (renames.size === 0) return round;
    const trials = round.trials.map((trial) => ({
      ...trial,
      samples: trial.samples.flatMap((sample) => {
        const rename = renames.get(sample.name);
        if (!rename) return sample;
        const isExpected = sample.name === (trial.side === "base" ? rename.oldName : rename.newName);
        rename.isRefuted ||= !isExpected;
        return isExpected ? { ...sample, name: rename.seriesName } : [];
      }),
    }));
    return { ...round, trials };
  }

  /** A replacement that does less work looks like an improvement, so a renamed metric may only be unchanged. */
  annotate(metric: Metric): Metric {
    const rename = this.renames?.get(metric.name);
    if (!rename) return metric;
    if (rename.isRefuted) {
      const reason = `"${rename.oldName}" and "${rename.newName}" are each reported in only some trials. Report both in every trial.`;
      return { ...metric, verdict: "inconclusive", reason };
    }
    const statement = `The patch's "${rename.newName}" was compared with the base's "${rename.oldName}", as a rename.`;
    if (metric.verdict !== "improvement" || !metric.gates)
      return { ...metric, reason: [statement, metric.reason ?? []].flat().join(" ") };
    const reason = `${statement} It is also faster, so it may be a different benchmark.`;
    return { ...metric, name: rename.oldName, verdict: "removed", reason };
  }

  private findRenames({ trials }: Round): Map<string, Rename> {
    const [base = [], patch = []] = SIDES.map((side) => trials.find((trial) => trial.side === side)?.samples);
    const getKind = ({ unit, better, role }: Sample): string => `${unit}:${better}:${role}`;
    const groupUnpaired = (samples: Sample[], otherSamples: Sample[]): Map<string, Sample[]> => {
      const otherNames = new Set(otherSamples.map(({ name }) => name));
      return Map.groupBy(
        samples.filter(({ name }) => !otherNames.has(name)),
        getKind,
      );
    };
    const listNames = (samples: Sample[] = []): string[] => samples.map(({ name }) => name);
    const added = groupUnpaired(patch, base);
    const renames = new Map<string, Rename>();
    for (const [kind, removed] of groupUnpaired(base, patch)) {
      for (const [newName, oldName] of matchRenames(listNames(removed), listNames(added.get(kind)))) {
        const seriesName = this.chooseSeriesName(oldName, newName);
        if (seriesName === undefined) continue;
        const rename = { oldName, newName, seriesName };
        renames.set(oldName, rename).set(newName, rename);
      }
    }
    return renames;
  }

  /** A rename must not escape the rules for the old name. Returns undefined if the two names have conflicting rules. */
  private chooseSeriesName(oldName: string, newName: string): string | undefined {
    const oldSettings = resolveRuleSettings(this.rules, oldName);
    const newSettings = resolveRuleSettings(this.rules, newName);
    if (isDeepStrictEqual(oldSettings, newSettings)) return newName;
    return isDeepStrictEqual(oldSettings, { ...oldSettings, ...newSettings }) ? oldName : undefined;
  }
}
