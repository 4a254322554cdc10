import type { Metric } from "../result/metric.ts";
import { getLogSlowdown, reconcileMetric } from "./figures.ts";
import { classifyLargeChange } from "./large-changes.ts";

/** The label and style of each status, in report order. "No change" and "cannot tell" never share a symbol. */
export const STATUSES = {
  regression: { label: "regression", symbol: "✗", emoji: "🔴", colour: "red" },
  inconclusive: { label: "inconclusive", symbol: "?", emoji: "❓", colour: "yellow" },
  removed: { label: "removed", symbol: "-", emoji: "➖", colour: "yellow" },
  minor: { label: "minor slowdown", symbol: "~", emoji: "🔸", colour: "cyan" },
  improvement: { label: "improvement", symbol: "↑", emoji: "🚀", colour: "green" },
  new: { label: "new", symbol: "+", emoji: "🆕", colour: "blue" },
  pass: { label: "pass", symbol: "✓", emoji: "✅", colour: "reset" },
  unaffected: { label: "unaffected", symbol: "=", emoji: "🟰", colour: "reset" },
} as const;
export type Status = keyof typeof STATUSES;
const ORDER = Object.keys(STATUSES) as Status[];

export function getStatus(metric: Metric): Status {
  if (metric.unaffected) return "unaffected";
  const largeChange = classifyLargeChange(metric);
  if (largeChange) return largeChange === "worse" ? "regression" : "improvement";
  return metric.verdict === "pass" && metric.minor ? "minor" : metric.verdict;
}

export interface Rows {
  /** The metrics that gate, by status, largest change first. */
  readonly gating: Readonly<Record<Status, readonly Metric[]>>;
  readonly gatingCount: number;
  /** The non-gating metrics that are significantly worse by a large amount, largest change first. */
  readonly largeRegressions: readonly Metric[];
  /** The gating metrics that changed or are undecided, then the others that changed significantly. Worst first. */
  readonly notable: readonly Metric[];
  /** The remaining metrics, in measurement order. */
  readonly others: readonly Metric[];
}

export function arrangeRows(metrics: readonly Metric[]): Rows {
  const createBuckets = (): Record<Status, Metric[]> =>
    Object.fromEntries(ORDER.map((status) => [status, [] as Metric[]])) as Record<Status, Metric[]>;
  const [gating, shown] = [createBuckets(), createBuckets()];
  const others: Metric[] = [];
  let gatingCount = 0;
  const isChanged = (status: Status): boolean => status !== "pass" && status !== "unaffected";
  for (const metric of metrics.map(reconcileMetric)) {
    const status = getStatus(metric);
    // Rounds stop once the gating metrics are decided, so an inconclusive non-gating metric is expected.
    const isSignificant = status === "regression" || status === "improvement";
    if (metric.gates) {
      gatingCount++;
      gating[status].push(metric);
    } else if (isSignificant) shown[status].push(metric);
    if (!(metric.gates ? isChanged(status) : isSignificant)) others.push(metric);
  }
  const groups = [gating, shown].flatMap((group) =>
    ORDER.filter(isChanged).map((status) => {
      const sign = status === "improvement" ? -1 : 1;
      return group[status].sort((a, b) => sign * (getSortKey(b) - getSortKey(a)) || 0);
    }),
  );
  const largeRegressions = shown.regression.filter((metric) => classifyLargeChange(metric) === "worse");
  return { gating, gatingCount, largeRegressions, notable: ([] as Metric[]).concat(...groups), others };
}

/** A regression without an estimate is a rise from zero, which is the worst. */
function getSortKey(metric: Metric): number {
  const { estimate } = getLogSlowdown(metric);
  if (!Number.isNaN(estimate)) return estimate;
  return getStatus(metric) === "regression" ? Infinity : -Infinity;
}

/** Whether a report mutes the row: a non-gating metric with no large change. */
export function isMuted(metric: Metric): boolean {
  return !metric.gates && !classifyLargeChange(metric);
}

export function formatVerdictLabel(metric: Metric): string {
  const largeChange = classifyLargeChange(metric);
  if (largeChange) return `much ${largeChange} (does not gate)`;
  const qualifiers = [metric.statistic === "mean" && "mean", !metric.gates && "does not gate"].filter(
    Boolean,
  );
  return `${STATUSES[getStatus(metric)].label}${qualifiers.length > 0 ? ` (${qualifiers.join(", ")})` : ""}`;
}
