import type { Cost } from "../../result/cost.ts";
import type { Fingerprint } from "../../result/fingerprint.ts";
import type { Trial } from "../../result/log.ts";
import type { Failure, SideInfo } from "../../result/result.ts";
import type { Better, RunVerdict } from "../../result/verdicts.ts";
import type { Interval } from "../../stats/estimates.ts";

// A statistic that is undefined for the samples is NaN or infinite here, and therefore null in JSON.

export const STUDY_FORMAT = 1;

/** One metric's or canary's samples under one variant. */
export interface Samples {
  readonly name: string;
  /** Absent in a study without variants. */
  readonly variant?: string;
  readonly unit: string;
  readonly better?: Better;
  readonly kind: "gating" | "other" | "canary";
  /** False where `clusters` are repeats on the same hosts. */
  readonly separateMachines: boolean;
  readonly clusters: readonly { readonly name: string; readonly values: readonly number[] }[];
}

export interface HostEffect {
  readonly f: number;
  readonly p: number;
  /** The fraction of the variance that is between clusters. */
  readonly share: number;
  /** Whether the hosts differ significantly. */
  readonly answer: "yes" | "no" | "cannot tell" | "one machine";
}

export interface Noise extends Samples {
  readonly count: number;
  readonly min: number;
  readonly median: number;
  readonly max: number;
  /** `(max - min) / median` */
  readonly range: number;
  readonly meetsGoal: boolean;
  /** Coefficients of variation: of all samples, within a cluster and between clusters. */
  readonly cv: number;
  readonly cvWithin: number;
  readonly cvBetween: number;
  readonly hostEffect: HostEffect;
}

export interface RankedVariant {
  readonly variant: string;
  /** One plus the number of variants with a significantly lower CV. */
  readonly rank: number;
  readonly cv: Interval;
  /**
   * The ratio to the baseline, where over 1 is faster. Absent without a direction, a baseline or positive
   * samples.
   */
  readonly speed?: Interval;
  /** The hourly price of one cluster. */
  readonly price?: number;
  /** `speed` divided by the ratio of `price` to the baseline's price. */
  readonly speedForPrice?: number;
}

/** One metric's variants, in ascending order of noise. */
export interface Ranking {
  readonly name: string;
  readonly baseline: string;
  readonly variants: readonly RankedVariant[];
}

export interface NeedsAnswer {
  /** Each required level as text, such as `copy: speed of at least 20,000 MB/s`. */
  readonly needs: readonly string[];
  /** The variants whose every sample meets every need. */
  readonly meeting: readonly string[];
  /** Absent if `meeting` is empty, or has several variants of which one has no price. */
  readonly cheapest?: string;
}

export interface Advice {
  readonly findings: readonly string[];
  /** YAML to merge into the config. */
  readonly config?: string;
}

export interface StudyTrial extends Omit<Trial, "side"> {
  readonly task: string;
  readonly variant?: string;
  readonly cluster: string;
  /** The names of the trial's hosts, starting with the driver. */
  readonly machines: readonly string[];
  readonly kind: "warmup" | "measure";
}

/** The verdicts of A/A runs, which compare unchanged code with itself. */
export interface GateRates {
  readonly runs: readonly {
    readonly verdict: RunVerdict;
    readonly seconds: number;
    readonly seed?: number;
  }[];
  readonly falseAlarms: Interval;
  readonly inconclusive: Interval;
  /** The gating metrics that were a regression or inconclusive in at least one run. */
  readonly metrics: readonly { name: string; falseAlarms: number; inconclusive: number }[];
}

export interface Study {
  readonly format: typeof STUDY_FORMAT;
  readonly noisegate: string;
  readonly kind: "study";
  /** The build that was measured, or the file that was read. */
  readonly subject?: SideInfo;
  readonly goal: number;
  readonly series: readonly Noise[];
  readonly rankings: readonly Ranking[];
  readonly needs?: NeedsAnswer;
  readonly advice?: Advice;
  readonly gate?: GateRates;
  readonly notes: readonly string[];
  /** Every trial of a live study, in order of completion. */
  readonly trials?: readonly StudyTrial[];
  readonly hosts?: readonly { cluster: string; name: string; fingerprint: Fingerprint }[];
  readonly cost?: Cost;
  /** Set if the study stopped early. The other fields cover the trials that had completed. */
  readonly error?: Failure;
}
