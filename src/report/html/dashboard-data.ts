/** The input of the dashboard script. The `points-N` block holds the `Points` of `metrics[N]`. */
export interface DashboardData {
  readonly title: string;
  /** The repository's URL, for links to commits. */
  readonly repository: string | null;
  readonly runs: readonly DashboardRun[];
  /** One value per run, as a change from the canary's median. */
  readonly canaries: readonly { readonly name: string; readonly values: readonly (number | null)[] }[];
  readonly canaryCount: number;
  readonly alerts: readonly DashboardAlert[];
  /** The lasting slowdowns of the metrics that have no open alert, largest first. */
  readonly slowdowns: readonly DashboardSlowdown[];
  readonly warnings: readonly string[];
  /** Whether every active gating metric was tested for drift. */
  readonly isDriftChecked: boolean;
  /** Sorted by alert count, then by lasting slowdown, then by the latest change point. */
  readonly metrics: readonly DashboardMetric[];
}

export interface DashboardRun {
  /** Seconds since 1970. */
  readonly time: number;
  readonly commit: string;
  readonly reference?: string | undefined;
  readonly disturbed?: string | undefined;
}

export interface DashboardAlert {
  readonly kind: "regression" | "unconfirmed" | "drift" | "missing";
  readonly title: string;
  readonly from: string;
  readonly to: string;
  readonly metrics: readonly { readonly id: string; readonly change: string }[];
  /** The sentence that introduces `command`. */
  readonly advice: string;
  readonly command: string;
}

export interface DashboardSlowdown {
  readonly id: string;
  /** A fraction, or null for a rise from zero. */
  readonly slowdown: number | null;
  /** The index into `DashboardData.runs` of the first slower run. */
  readonly runIndex: number;
  /** The latest acceptance since that run. */
  readonly acceptance?: DashboardAcceptance | undefined;
}

export interface DashboardAcceptance {
  /** Seconds since 1970. */
  readonly time: number;
  readonly reason: string;
  readonly issue?: number | undefined;
}

export interface DashboardMetric {
  readonly id: string;
  readonly unit: string;
  readonly better: "higher" | "lower";
  readonly gates: boolean;
  readonly threshold: number;
  readonly alerts: readonly DashboardAlert["kind"][];
  readonly steps: readonly DashboardStep[];
  /** Oldest first. */
  readonly acceptances: readonly DashboardAcceptance[];
  readonly hasReference: boolean;
}

export interface DashboardStep {
  /** The index into `DashboardData.runs` of the first changed run. */
  readonly runIndex: number;
  readonly from: string;
  readonly to: string;
  readonly change: string;
  readonly isWorse: boolean;
  readonly cause: "code" | "platform" | "unknown";
  readonly evidence: string;
}

/** Parallel arrays. `runs` holds indexes into `DashboardData.runs`. */
export interface Points {
  readonly runs: readonly number[];
  readonly values: readonly number[];
  readonly low: readonly number[];
  readonly high: readonly number[];
  readonly references: readonly (number | null)[];
}
