import flameGraphStyle from "../../../dist/browser/flame-graph.css.txt?raw";
import flameGraphScript from "../../../dist/browser/flame-graph.js?raw";
import style from "../../../dist/browser/report.css.txt?raw";
import script from "../../../dist/browser/report.js?raw";
import type { Trial } from "../../result/log.ts";
import { computeMedian } from "../../stats/summary.ts";
import { renderPage } from "./page.ts";
import type { FlameGraph, Heading, Panel, ReportData, Track } from "./report-data.ts";

const MAX_CANARIES = 5;

export interface Report extends Omit<ReportData, "metrics"> {
  readonly metrics: readonly (Heading & { readonly panel: Panel })[];
  readonly tracks: readonly Track[];
  readonly flameGraphs?: readonly FlameGraph[];
}

export function renderReport({ metrics, tracks, flameGraphs = [], ...rest }: Report): string {
  const report: ReportData = { ...rest, metrics: metrics.map(({ panel: _, ...heading }) => heading) };
  const parts = [
    ...metrics.map(({ panel }, index) => [`panel-${index}`, panel]),
    ...tracks.map((track, index) => [`track-${index}`, track]),
    ...flameGraphs.map((graph, index) => [`flame-graph-${index}`, graph]),
  ];
  const assets =
    flameGraphs.length > 0
      ? { script: script + flameGraphScript, style: style + flameGraphStyle }
      : { script, style };
  return renderPage({ title: report.title, ...assets, data: { report, ...Object.fromEntries(parts) } });
}

export interface TimedTrial extends Pick<Trial, "samples" | "canaries"> {
  /** Its side or variant. */
  readonly group: string;
  readonly mark?: Omit<Track["marks"][number], "index">;
}

/** A task's trials, with the `MAX_CANARIES` canaries that deviate most from their medians. */
export function createTrack(trials: readonly TimedTrial[]): Track {
  const byName = new Map<string, (number | null)[]>();
  const percentCanaries = new Set<string>();
  for (const [index, { canaries }] of trials.entries()) {
    for (const { name, host, value, unit } of canaries) {
      const key = `${name} on ${host}`;
      const values = byName.get(key) ?? Array<number | null>(trials.length).fill(null);
      values[index] = value;
      if (unit === "%") percentCanaries.add(key);
      byName.set(key, values);
    }
  }
  const canaries = [...byName].flatMap(([name, readings]) => {
    const median = computeMedian(readings.filter((value) => value !== null));
    // A percentage, such as steal time, is often zero, so its change is in percentage points.
    const denominator = percentCanaries.has(name) ? 100 : median;
    if (denominator <= 0) return [];
    const values = readings.map((value) =>
      value === null ? null : Number(((value - median) / denominator).toFixed(4)),
    );
    return {
      name,
      values,
      moved: values.reduce((max: number, value) => Math.max(max, Math.abs(value ?? 0)), 0),
    };
  });
  return {
    length: trials.length,
    marks: trials.flatMap(({ mark }, index) => (mark ? { index, ...mark } : [])),
    canaries: canaries
      .sort((a, b) => b.moved - a.moved)
      .slice(0, MAX_CANARIES)
      .map(({ name, values }) => ({ name, values })),
  };
}

type Points = { indexes: number[]; values: number[] };

/** A task's samples in time order, by metric and then by group. */
export function collectPoints(trials: readonly TimedTrial[]): Map<string, Map<string, Points>> {
  const metrics = new Map<string, Map<string, Points>>();
  for (const [index, { group, samples }] of trials.entries()) {
    for (const { name, value } of samples) {
      const groups = metrics.get(name) ?? new Map<string, Points>();
      const points = groups.get(group) ?? { indexes: [], values: [] };
      points.indexes.push(index);
      points.values.push(value);
      metrics.set(name, groups.set(group, points));
    }
  }
  return metrics;
}

/** Indexes `values` by position, for samples that have no trial order. */
export function createSequentialPoints(values: readonly number[]): Points {
  return { indexes: values.map((_, index) => index), values: [...values] };
}
