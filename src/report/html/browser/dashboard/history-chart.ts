import type uPlot from "uplot";
import { computeSortedQuantile, sortAscending } from "../../../../stats/summary.ts";
import { formatNumber, scaleValue } from "../../../../util/format.ts";
import type {
  DashboardData,
  DashboardMetric,
  DashboardRun,
  DashboardStep,
  Points,
} from "../../dashboard-data.ts";
import { type Chart, createChart, createMarksPlugin, formatChangeTick } from "../chart.ts";
import { getThemeColour } from "../theme.ts";
import { DAY_SECONDS } from "./view.ts";
import type { Zoom } from "./zoom.ts";

/** An interval between runs is a gap if it exceeds both this many days and this many typical intervals. */
const GAP_FACTOR = 4;
const DATE_LABELS = [
  [DAY_SECONDS * 365, "{YYYY}", null, null, null, null, null, null, 1],
  [DAY_SECONDS * 28, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY_SECONDS, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [0.001, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
];

interface HistoryChartOptions {
  /** Whether values are drawn as a change from the reference in the same run. */
  readonly isRelative: boolean;
  readonly zoom: Zoom;
  /** `point` is an index into `Points`, or undefined where the metric was not measured. */
  onPoint(point: number | undefined): void;
}

/** One position on the x axis. A gap between runs has no `runIndex`, and a run without the metric has no `point`. */
interface Slot {
  readonly time: number;
  readonly runIndex?: number;
  readonly point?: number | undefined;
}

/** The chart of one metric, followed by that of the canaries if there are any. */
export function createHistoryCharts(
  data: DashboardData,
  metric: DashboardMetric,
  points: Points,
  { isRelative, zoom, onPoint }: HistoryChartOptions,
): Chart[] {
  const slots = createSlots(data.runs, points);
  const scale = scaleValue(1, metric.unit, points.values.at(-1));
  const createColumn = (values: readonly (number | null)[]): (number | null)[] =>
    slots.map(({ point = -1 }) => {
      const [value = null, reference] = [values[point], points.references[point]];
      if (value === null || (isRelative && !reference)) return null;
      return isRelative && reference ? value / reference - 1 : value * scale.value;
    });
  const percentAxis: uPlot.Axis = {
    values: (_, ticks) => ticks.map(formatChangeTick),
  };
  const marks = metric.steps.map((step) => ({
    x: (data.runs[step.runIndex] as DashboardRun).time,
    colour: getStepColour(step),
    dashed: step.cause === "platform",
  }));
  const shared = {
    cursor: {
      sync: {
        key: metric.id,
        filters: { pub: (type: string) => type === "mousemove" || type === "mouseleave" },
      },
      drag: { setScale: false, dist: 4 },
    },
    plugins: [createMarksPlugin(marks)],
    padding: [8, 12, 0, 0] as uPlot.Padding,
    onPoint: (index: number) => onPoint(slots[index]?.point),
  };
  const x: uPlot.Scale = { range: () => [...zoom.getRange()] };
  const bandEdge: uPlot.Series = { width: 0, points: { show: false } };
  const times = slots.map(({ time }) => time);
  const values = createColumn(points.values);
  // A short segment between two gaps can be under a pixel wide, so its ends keep their markers in a dense chart.
  const segmentEnds = [...values.keys()].filter(
    (index) =>
      values[index] !== null &&
      [values[index - 1], values[index + 1]].some((value) => typeof value !== "number"),
  );
  const main = createChart(
    {
      ...shared,
      height: 200,
      scales: { x },
      label: `${metric.id} over time`,
      x: { values: DATE_LABELS, size: 40, space: 56 },
      y: isRelative
        ? { ...percentAxis, label: "from the reference" }
        : { values: (_, ticks) => ticks.map(formatNumber), label: scale.unit },
      series: [
        {},
        bandEdge,
        bandEdge,
        { stroke: () => getThemeColour("muted"), dash: [4, 3], points: { show: false } },
        {
          stroke: () => getThemeColour("series-1"),
          width: 1.5,
          points: {
            fill: () => getThemeColour("series-1"),
            filter: (_, __, isShown) => (isShown ? null : segmentEnds),
          },
        },
      ],
      bands: [{ series: [1, 2], fill: () => getThemeColour("band") }],
    },
    [times, ...[points.high, points.low, points.references].map(createColumn), values],
  );
  zoom.attach(main);
  if (data.canaries.length === 0) return [main];
  const canaries = createChart(
    {
      ...shared,
      height: 76,
      alignWith: main,
      padding: [8, 12, 8, 0],
      x: { show: false },
      y: { ...percentAxis, label: "canaries", space: 20 },
      // The axis spans at least ±10%, so that small variation is not magnified.
      scales: { x, y: { range: (_, min, max) => [Math.min(min, -0.1), Math.max(max, 0.1)] } },
      series: [
        {},
        ...data.canaries.map((_, index) => ({
          stroke: () => getThemeColour(getCanaryColour(index)),
          points: { show: false },
        })),
      ],
    },
    [
      times,
      ...data.canaries.map((canary) => slots.map(({ runIndex = -1 }) => canary.values[runIndex] ?? null)),
    ],
  );
  zoom.attach(canaries);
  return [main, canaries];
}

/** One slot for every run of the history, and one in each long interval between runs, so that lines break there. */
function createSlots(runs: readonly DashboardRun[], points: Points): Slot[] {
  const pointByRun = new Map(points.runs.map((runIndex, point) => [runIndex, point]));
  const intervals = runs.slice(1).map(({ time }, index) => time - (runs[index] as DashboardRun).time);
  const typicalInterval = intervals.length > 0 ? computeSortedQuantile(sortAscending(intervals), 0.75) : 0;
  const maxInterval = GAP_FACTOR * Math.max(DAY_SECONDS, typicalInterval);
  return runs.flatMap(({ time }, runIndex): Slot[] => {
    const slot = { time, runIndex, point: pointByRun.get(runIndex) };
    const interval = intervals[runIndex] ?? 0;
    return interval > maxInterval ? [slot, { time: time + interval / 2 }] : [slot];
  });
}

export function getCanaryColour(index: number): string {
  return ["series-2", "series-3", "series-4", "series-5", "muted"][index] as string;
}

export function getStepColour({ cause, isWorse }: DashboardStep): string {
  if (cause === "platform") return "warn";
  return isWorse ? "bad" : "good";
}
