import uPlot from "uplot";
import { computeSortedQuantile, sortAscending } from "../../../../stats/summary.ts";
import { formatPercent, formatValue, truncateMiddle } from "../../../../util/format.ts";
import type { Bar, Panel } from "../../report-data.ts";
import { createChart, createLegendKey } from "../chart.ts";
import { createElement } from "../dom.ts";
import { getThemeColour } from "../theme.ts";
import { createBarChart } from "./bars.ts";

const MAX_UNSORTED_CLUSTERS = 5;

export function createValueAxis({ unit }: Panel): uPlot.Axis {
  const short = truncateMiddle(unit, 12);
  return {
    values: (_, ticks) => ticks.map((tick) => formatValue(tick, short, ticks.at(-1))).map(omitRepeatedLabel),
  };
}

/** Ticks that are closer than the printed precision would repeat a label. */
function omitRepeatedLabel(label: string, index: number, labels: readonly string[]): string {
  return label === labels[index - 1] ? "" : label;
}

export function createGroupLegend({ groups }: Panel): HTMLElement[] {
  return groups.filter(({ name }) => name !== "").map((group) => createLegendKey(group.name, group.colour));
}

/** Minimum, median and maximum of each side or variant, and then of each of its clusters. */
export function createSpreadChart({ groups, better, unit: full }: Panel): HTMLElement {
  const unit = truncateMiddle(full, 24);
  const createBar = (label: string, values: readonly number[], colour: string): Bar => {
    const sorted = sortAscending(values);
    const [low, point, high] = [0, 0.5, 1].map((quantile) => computeSortedQuantile(sorted, quantile)) as [
      number,
      number,
      number,
    ];
    const range =
      point === 0 || values.length === 1 ? "" : `, range ${formatPercent((high - low) / Math.abs(point))}`;
    return { label, low, point, high, colour, text: `${formatValue(point, unit)}${range}` };
  };
  const sign = better === "higher" ? 1 : -1;
  const bars = groups.flatMap(({ name, colour, clusters }) => {
    if (clusters.length === 0) return [];
    const overall = createBar(
      name || "all",
      clusters.flatMap(({ values }) => values),
      colour,
    );
    if (clusters.length === 1) return [overall];
    const clusterBars = clusters.map((cluster) => createBar(`· ${cluster.name}`, cluster.values, colour));
    // Slowest first, where paging could otherwise hide a slow host.
    if (clusters.length > MAX_UNSORTED_CLUSTERS)
      clusterBars.sort((a, b) => sign * ((a.point ?? 0) - (b.point ?? 0)));
    return [overall, ...clusterBars];
  });
  return createElement(
    "div",
    { className: "spread" },
    createElement("h4", {}, "Minimum, median and maximum"),
    createBarChart({ bars, scale: { unit } }, { pageSize: 12 }),
  );
}

/** The empirical distribution: for each level, the fraction of samples at that level or better. */
export function createDistributionChart(name: string, panel: Panel): HTMLElement {
  const { groups, unit, better } = panel;
  const sorted = groups.map(({ clusters }) => sortAscending(clusters.flatMap(({ values }) => values)));
  const levels = [...new Set(sortAscending(sorted.flatMap((values) => [...values])))];
  const isLower = better === "lower";
  const fractions = sorted.map((values) => {
    let below = 0;
    return levels.map((level) => {
      while (isLower ? (values[below] as number) <= level : (values[below] as number) < level) below++;
      return values.length === 0 ? null : (isLower ? below : values.length - below) / values.length;
    });
  });
  const orBetter = better ? "or better" : "or more";
  const readout = createElement("p", { className: "muted readout", ariaLive: "polite" });
  const onPoint = (index: number): void => {
    const parts = groups.map((group, row) =>
      `${group.name} ${formatPercent(fractions[row]?.[index] ?? 0)}`.trim(),
    );
    readout.textContent = `${formatValue(levels[index] as number, unit)} ${orBetter}: ${parts.join(", ")}`;
  };
  const paths = uPlot.paths.stepped?.({ align: isLower ? 1 : -1 });
  const title = `Fraction of samples at a level ${orBetter}`;
  const chart = createChart(
    {
      height: 170,
      label: `${name}: ${title.toLowerCase()}`,
      scales: { x: { time: false }, y: { range: [0, 1] } },
      x: { ...createValueAxis(panel), size: 28, space: 120 },
      padding: [10, 56, 0, 0],
      y: { values: (_, ticks) => ticks.map(formatPercent) },
      series: [
        {},
        ...groups.map((group) => ({
          stroke: () => getThemeColour(group.colour),
          width: 2,
          paths,
          points: { show: levels.length === 1 },
        })),
      ],
      onPoint,
    },
    [levels, ...fractions],
  );
  return createElement(
    "div",
    {},
    createElement("div", { className: "row" }, createElement("h4", {}, title), ...createGroupLegend(panel)),
    chart.element,
    readout,
  );
}
