import type { Better } from "../../result/verdicts.ts";
import type { Column, Row } from "../../util/table.ts";

// The input of the report script. Every string may be unescaped user text.

/** An interval with a point estimate. A null bound is infinite. */
export interface Bar {
  readonly label: string;
  readonly low: number | null;
  readonly point: number | null;
  readonly high: number | null;
  /** Drawn as a mark across the bar. */
  readonly limit?: number;
  /** The name of a theme colour. */
  readonly colour: string;
  readonly text: string;
  /** The index into `ReportData.metrics` of the metric that the label links to. */
  readonly metricIndex?: number;
}

export interface Bars {
  readonly bars: readonly Bar[];
  /** `change` is a signed fraction, and `percent` an unsigned one. */
  readonly scale: "change" | "percent" | { readonly unit: string };
  /** The legend label of the marker at `limit`. */
  readonly limitName?: string;
}

/** A report section, for any output format. Only the HTML renderer draws `chart` and `flameGraph`. */
export interface Section {
  readonly title: string;
  readonly lines?: readonly string[];
  readonly chart?: Bars;
  readonly table?: Table;
  /** Read as `flame-graph-N`. */
  readonly flameGraph?: number;
  readonly code?: string;
}

/** The call tree of both sides. */
export interface FlameGraph {
  /** The unit of work. */
  readonly unit: string;
  /** The root first, and each node after its parent. `base` and `patch` are self CPU seconds per unit of work. */
  readonly nodes: readonly {
    readonly name: string;
    readonly source?: string;
    readonly isSignificant?: boolean;
    readonly parent: number;
    readonly base: number;
    readonly patch: number;
  }[];
}

export interface Table {
  readonly columns: readonly Column[];
  /** Worst first. */
  readonly rows: readonly Row[];
  /** By column title: each row's sort key, where the printed number is not one. */
  readonly sortKeys?: Readonly<Record<string, readonly number[]>>;
  /** The title of the column by which `rows` are in descending order. */
  readonly sortedBy?: string;
}

/** One task's trials in time order. A trial is identified by its index. */
export interface Track {
  readonly length: number;
  /** The trials that do not count, and why. */
  readonly marks: readonly {
    readonly index: number;
    readonly kind: "setAside" | "uncounted";
    readonly text: string;
  }[];
  /** As a change from each canary's median. */
  readonly canaries: readonly { readonly name: string; readonly values: readonly (number | null)[] }[];
}

/** The samples of one side or variant. */
export interface Group {
  readonly name: string;
  readonly colour: string;
  /** The trial index of each of `values`. */
  readonly indexes: readonly number[];
  readonly values: readonly number[];
  /** The values that count towards the verdict, by cluster. A side has one unnamed cluster. */
  readonly clusters: readonly { readonly name: string; readonly values: readonly number[] }[];
}

/** One metric's chart data. The page parses it, as `panel-N`, only when the metric is expanded. */
export interface Panel {
  readonly unit: string;
  readonly better?: Better;
  /** Read as `track-N`. Absent where the order of the trials is not known. */
  readonly track?: number;
  readonly groups: readonly Group[];
}

export interface Heading {
  readonly name: string;
  readonly badge: string;
  readonly colour: string;
  readonly summary: string;
  /** Set on a metric that the change chart shows only as a search result. */
  readonly isSecondary?: boolean;
}

export interface ReportData {
  readonly title: string;
  readonly summary: string;
  /** Above and below the metrics. */
  readonly before: readonly Section[];
  readonly after: readonly Section[];
  /** Worst first. */
  readonly metrics: readonly Heading[];
  /** One bar for each of `metrics`. A study has none. */
  readonly changes?: Bars & { readonly notes: readonly string[] };
}
