import type uPlot from "uplot";
import { formatValue } from "../../../../util/format.ts";
import type { Panel, Track } from "../../report-data.ts";
import { createChart, createLegendKey, formatChangeTick } from "../chart.ts";
import { createElement } from "../dom.ts";
import { getThemeColour } from "../theme.ts";
import { createGroupLegend, createValueAxis } from "./spread.ts";

const MARK_COLOURS = { setAside: "warn", uncounted: "muted" };
const MARK_NAMES = { setAside: "discarded and repeated", uncounted: "warm-up or check" };
/** The largest canary increase on the y axis, as a fraction. One spike would otherwise compress the other readings. */
const MAX_RISE = 2;
const INTEGER_STEPS = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

/** Every sample in time order, with the canaries beneath. */
export function createTimeline(name: string, panel: Panel, track: Track | undefined): HTMLElement {
  const { groups, unit } = panel;
  const {
    marks = [],
    canaries = [],
    length = Math.max(...groups.map(({ indexes }) => indexes.length)),
  } = track ?? {};
  const xs = Array.from({ length }, (_, index) => index + 1);
  const rows = groups.map(({ indexes, values }) => {
    const row = Array<number | null>(length).fill(null);
    for (const [index, trialIndex] of indexes.entries()) row[trialIndex] = values[index] as number;
    return row;
  });
  const noun = track ? "Trial" : "Sample";
  const readout = createElement("p", { className: "muted readout", ariaLive: "polite" });
  const onPoint = (index: number): void => {
    const values = groups.flatMap((group, row) => {
      const value = rows[row]?.[index] ?? null;
      return value === null ? [] : `${group.name} ${formatValue(value, unit)}`.trim();
    });
    const mark = marks.find((candidate) => candidate.index === index);
    readout.textContent = `${noun} ${index + 1}: ${values.join(", ")}${mark ? ` (${mark.text})` : ""}`;
  };
  const shared = {
    scales: { x: { time: false, range: [0.5, length + 0.5] as [number, number] } },
    x: { incrs: INTEGER_STEPS, size: 28 },
    plugins: [createShadingPlugin(marks)],
    cursor: { drag: { x: false } },
    onPoint,
  };
  const series = groups.map((group) => createScatterSeries(group.colour, length));
  const label = `${name}: every sample`;
  const samples = createChart(
    { ...shared, height: 190, label, y: createValueAxis(panel), series: [{}, ...series] },
    [xs, ...rows],
  );
  const kinds = [...new Set(marks.map(({ kind }) => kind))];
  const keys = [
    ...createGroupLegend(panel),
    ...kinds.map((kind) => createLegendKey(MARK_NAMES[kind], MARK_COLOURS[kind], "band")),
  ];
  const title = track ? "Every sample, in time order" : "Every sample, in the order given";
  const element = createElement(
    "div",
    {},
    createElement("div", { className: "row" }, createElement("h4", {}, title), ...keys),
    samples.element,
  );
  if (canaries.length > 0) {
    const getCanaryColour = (index: number): string => `series-${index + 1}`;
    const lines = canaries.map((_, index) => ({
      stroke: () => getThemeColour(getCanaryColour(index)),
      spanGaps: true,
      points: { size: 4, fill: () => getThemeColour(getCanaryColour(index)) },
    }));
    const y = {
      space: 24,
      values: (_: uPlot, ticks: number[]) => ticks.map(formatChangeTick),
    };
    const computeRange = (_: uPlot, min: number, max: number): uPlot.Range.MinMax => [
      Math.min(-0.02, min * 1.1),
      Math.min(MAX_RISE, Math.max(0.02, max * 1.1)),
    ];
    const scales = { ...shared.scales, y: { range: computeRange } };
    const names = canaries.map((canary, index) => createLegendKey(canary.name, getCanaryColour(index)));
    element.append(
      createElement(
        "div",
        { className: "row" },
        createElement("h4", {}, "Canaries, from their median"),
        ...names,
      ),
      createChart({ ...shared, scales, alignWith: samples, height: 120, y, series: [{}, ...lines] }, [
        xs,
        ...canaries.map(({ values }) => [...values]),
      ]).element,
    );
  }
  element.append(readout);
  return element;
}

function createScatterSeries(name: string, count: number): uPlot.Series {
  const getColour = (): string => getThemeColour(name);
  return {
    stroke: getColour,
    paths: () => null,
    points: { show: true, size: count > 300 ? 3 : 6, fill: getColour, filter: null },
  };
}

/** Shades the trials that do not count. */
function createShadingPlugin(marks: Track["marks"]): uPlot.Plugin {
  const drawClear = (plot: uPlot): void => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.globalAlpha = 0.22;
    for (const { index, kind } of marks) {
      const [left, right] = [0.5, 1.5].map((edge) => Math.round(plot.valToPos(index + edge, "x", true))) as [
        number,
        number,
      ];
      ctx.fillStyle = getThemeColour(MARK_COLOURS[kind]);
      ctx.fillRect(left, bbox.top, Math.max(1, right - left), bbox.height);
    }
    ctx.restore();
  };
  return { hooks: { drawClear } };
}
