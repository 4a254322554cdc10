import { getUnitFactor } from "../../formats/units.ts";
import type { Change } from "../../result/metric.ts";
import type { Better } from "../../result/verdicts.ts";
import { computeLogRatio } from "../../stats/ratio.ts";
import type { Slowdown } from "../../verdict/rules.ts";
import {
  type Acceptance,
  type Entry,
  getMetricId,
  type MissingMetric,
  type NightlyRun,
  type Rerun,
} from "./entries.ts";

export type NightlyRunInfo = Omit<NightlyRun, "metrics" | "missing">;
type RunMetric = NightlyRun["metrics"][number];

/** One metric's time series, with its latest name, unit and settings. The arrays are parallel, and NaN marks an unknown value. */
export interface Series extends Pick<RunMetric, "task" | "name" | "unit" | "better" | "gates" | "threshold"> {
  readonly id: string;
  /** Of the latest point, compared with its reference. */
  readonly profile?: RunMetric["profile"];
  /** Each point's index into `History.nights`. */
  readonly nights: readonly number[];
  readonly values: readonly number[];
  readonly bandLow: readonly number[];
  readonly bandHigh: readonly number[];
  /** The reference's value in the same run. */
  readonly references: readonly number[];
  /** The slowdown from the reference, as a log ratio, with its interval. */
  readonly drift: readonly number[];
  readonly driftLow: readonly number[];
  readonly driftHigh: readonly number[];
}

export interface KnownRerun extends Rerun {
  readonly byId: ReadonlyMap<string, Rerun["metrics"][number]>;
}

/** Stores metric values in typed arrays and discards the parsed entries, which limits memory use for a long history. */
export class History {
  /** The runs included in analysis, oldest first. */
  readonly nights: NightlyRunInfo[] = [];
  readonly excluded: NightlyRunInfo[] = [];
  readonly reruns: KnownRerun[] = [];
  readonly acceptances: Acceptance[] = [];
  /** By metric id: the indexes into `nights` of the runs that expected the metric and did not report it. */
  readonly missingMetrics = new Map<string, { metric: MissingMetric; nights: number[] }>();
  private readonly tracks = new Map<string, SeriesBuilder>();
  private readonly listed: { task: string; name: string; id: string }[] = [];
  private built: readonly Series[] | undefined;
  private readonly rename: (id: string) => string;

  constructor(renames: Renames = {}) {
    this.rename = createRenamer(renames);
  }

  get series(): readonly Series[] {
    this.built ??= [...this.tracks].map(([id, builder]) => buildSeries(id, builder));
    return this.built;
  }

  /** Entries of kind `night` must be added in ascending `time` order. */
  add(entry: Entry): void {
    const { rename } = this;
    if (entry.kind === "acceptance") this.acceptances.push({ ...entry, metrics: entry.metrics.map(rename) });
    else if (entry.kind === "rerun") {
      this.reruns.push({
        ...entry,
        byId: new Map(entry.metrics.map((metric) => [rename(getMetricId(metric)), metric])),
      });
    } else {
      const { metrics, missing = [], ...metadata } = entry;
      if (metadata.excluded) this.excluded.push(metadata);
      else {
        for (const [index, metric] of metrics.entries())
          addPoint(this.tracks, this.resolveId(index, metric), this.nights.length, metric);
        for (const metric of missing) {
          const id = rename(getMetricId(metric));
          const record = this.missingMetrics.get(id) ?? { metric, nights: [] };
          record.nights.push(this.nights.length);
          this.missingMetrics.set(id, record);
        }
        this.nights.push(metadata);
        this.built = undefined;
      }
    }
  }

  /** Caches ids by list index: most runs list the same metrics in the same order, and a string comparison is faster than a map lookup. */
  private resolveId(index: number, { task, name }: RunMetric): string {
    const cached = this.listed[index];
    if (cached?.name === name && cached.task === task) return cached.id;
    const id = this.rename(getMetricId({ task, name }));
    this.listed[index] = { task, name, id };
    return id;
  }
}

/** Maps old metric ids to new ones. If both end in `*`, the entry replaces that prefix. */
export type Renames = Readonly<Record<string, string>>;

/** Applies `renames` transitively, in any order. Each rule applies at most once, so a cycle terminates. */
function createRenamer(renames: Renames): (id: string) => string {
  const applyRules = (id: string, rules: [string, string][]): string => {
    const rule = rules.find(([from]) =>
      from.endsWith("*") ? id.startsWith(from.slice(0, -1)) : id === from,
    );
    if (!rule) return id;
    const [from, to] = rule;
    const renamed = from.endsWith("*") ? to.slice(0, -1) + id.slice(from.length - 1) : to;
    return applyRules(
      renamed,
      rules.filter((other) => other !== rule),
    );
  };
  const cached = new Map<string, string>();
  return (id) => {
    const renamed = cached.get(id) ?? applyRules(id, Object.entries(renames));
    cached.set(id, renamed);
    return renamed;
  };
}

/** Accumulates one series. Each point is a row of `COLUMNS` in one typed array, which the garbage collector does not copy. */
interface SeriesBuilder {
  latest: RunMetric;
  /** The run index of the latest point. */
  runIndex: number;
  /** Valid up to index `end`, exclusive. */
  rows: Float64Array;
  end: number;
}

const INITIAL_POINT_CAPACITY = 32;
const COLUMNS = [
  "nights",
  "values",
  "bandLow",
  "bandHigh",
  "references",
  "drift",
  "driftLow",
  "driftHigh",
] as const;
const UNIT_COLUMNS: readonly (typeof COLUMNS)[number][] = ["values", "bandLow", "bandHigh", "references"];

function addPoint(tracks: Map<string, SeriesBuilder>, id: string, runIndex: number, metric: RunMetric): void {
  let builder = tracks.get(id);
  // A run that reports a metric under both its old and its new name adds one point.
  if (builder?.runIndex === runIndex) return;
  if (!builder || (builder.latest.unit !== metric.unit && !convertUnit(builder, metric.unit))) {
    // If the units are not convertible, the earlier points become a separate, non-gating series.
    if (builder)
      tracks.set(`${id} (${builder.latest.unit}, until night ${runIndex})`, {
        ...builder,
        latest: { ...builder.latest, gates: false },
      });
    builder = {
      latest: metric,
      runIndex,
      rows: new Float64Array(INITIAL_POINT_CAPACITY * COLUMNS.length),
      end: 0,
    };
    tracks.set(id, builder);
  }
  const { estimate, low, high } = computeDrift(metric);
  builder.latest = metric;
  builder.runIndex = runIndex;
  if (builder.end === builder.rows.length) {
    const grownRows = new Float64Array(2 * builder.end);
    grownRows.set(builder.rows);
    builder.rows = grownRows;
  }
  const row = [
    runIndex,
    metric.patch,
    metric.band[0],
    metric.band[1],
    metric.base ?? Number.NaN,
    estimate,
    low,
    high,
  ];
  for (const value of row) builder.rows[builder.end++] = value;
}

/** The slowdown from the reference. `change` has no finite ratio if either value is zero, so the band is used then. */
function computeDrift({ base, patch, band, change, better }: RunMetric): Slowdown {
  const slowdown = toSlowdown(change, better);
  if (!Number.isNaN(slowdown.estimate) || base === null || (base !== 0 && patch !== 0)) return slowdown;
  const [estimate = 0, ...bounds] = [patch, ...band].map(
    (value) => computeLogRatio(base, value) * (better === "lower" ? 1 : -1),
  );
  return { estimate, low: Math.min(...bounds), high: Math.max(...bounds) };
}

function convertUnit({ latest, rows, end }: SeriesBuilder, unit: string): boolean {
  const factor = getUnitFactor(latest.unit, unit);
  if (factor === undefined) return false;
  for (const name of UNIT_COLUMNS) {
    for (let index = COLUMNS.indexOf(name); index < end; index += COLUMNS.length)
      rows[index] = (rows[index] as number) * factor;
  }
  return true;
}

function buildSeries(
  id: string,
  { latest: { task, name, unit, better, gates, threshold, profile }, rows, end }: SeriesBuilder,
): Series {
  const columns = COLUMNS.map((column, columnIndex) => {
    const values = new Array<number>(end / COLUMNS.length);
    for (let index = 0; index < values.length; index++)
      values[index] = rows[columnIndex + index * COLUMNS.length] as number;
    return [column, values];
  });
  return { id, task, name, unit, better, gates, threshold, profile, ...Object.fromEntries(columns) };
}

/** Converts a fractional `change` to a log ratio that is positive if the metric got worse. */
export function toLogSlowdown(change: number | null, better: Better): number {
  return Math.log1p(change ?? Number.NaN) * (better === "lower" ? 1 : -1);
}

export function toSlowdown({ estimate, low, high }: Change, better: Better): Slowdown {
  const [lowerBound, upperBound] = better === "lower" ? [low, high] : [high, low];
  const logEstimate = toLogSlowdown(estimate, better);
  return {
    estimate: Number.isFinite(logEstimate) ? logEstimate : Number.NaN,
    low: lowerBound === null ? Number.NEGATIVE_INFINITY : toLogSlowdown(lowerBound, better),
    high: upperBound === null ? Number.POSITIVE_INFINITY : toLogSlowdown(upperBound, better),
  };
}

/** The run that produced `point` of `series`. */
export function getNightlyRun({ nights }: History, series: Series, point: number): NightlyRunInfo {
  return nights[series.nights[point] as number] as NightlyRunInfo;
}
