import { computeMedian } from "../../../../stats/summary.ts";
import { formatChange, formatPercent, formatValue } from "../../../../util/format.ts";
import type { Bar, Bars } from "../../report-data.ts";
import { createLegendKey } from "../chart.ts";
import { createElement } from "../dom.ts";
import { paginateList } from "./paging.ts";

/** A change axis extends at most this many typical thresholds from zero, so that intervals near a threshold stay legible. */
const MAX_THRESHOLD_MULTIPLE = 5;
/** A percent axis extends past the largest estimate by at most this multiple of it. */
const MAX_AXIS_EXTENSION = 1.5;
/** The minimum distance between the label of zero and an end of the axis, in percent of its width. */
const MIN_TICK_DISTANCE = 18;

interface BarChartOptions {
  readonly pageSize?: number;
  /** Called when the label of a bar that has a `metricIndex` is activated. */
  onSelect?(metricIndex: number): void;
}

/** Intervals on one axis. They are DOM elements, so their text is accessible and can be searched and copied. */
export function createBarChart(
  { bars, scale, limitName }: Bars,
  { pageSize, onSelect }: BarChartOptions = {},
): HTMLElement {
  const [from, to] =
    scale === "change" ? computeChangeRange(bars) : computeValueRange(bars, scale === "percent");
  const toPercent = (value: number): number =>
    Math.min(100, Math.max(0, (100 * (value - from)) / (to - from)));
  const isOnAxis = (value: number | null | undefined): value is number =>
    typeof value === "number" && value >= from && value <= to;
  const createMarker = (className: string, value: number, text?: string): HTMLElement =>
    createElement("i", { className, style: `left: ${toPercent(value)}%` }, text);
  const formatAxisValue = (value: number): string => {
    if (scale === "change") return formatChange(value);
    return scale === "percent" ? formatPercent(value) : formatValue(value, scale.unit, to);
  };
  const createRow = ({ label, low, point, high, limit, colour, text, metricIndex }: Bar): HTMLElement => {
    const [left, right] = [toPercent(low ?? from), toPercent(high ?? to)];
    const open = `${(low ?? -Infinity) < from ? " open-left" : ""}${(high ?? Infinity) > to ? " open-right" : ""}`;
    const track = createElement(
      "div",
      { className: "track", style: `color: var(--${colour})`, ariaHidden: "true" },
      scale === "change" && createMarker("zero", 0),
      isOnAxis(limit) && createMarker("limit", limit),
      point !== null &&
        createElement("i", { className: `span${open}`, style: `left: ${left}%; width: ${right - left}%` }),
      isOnAxis(point) && createMarker("point", point),
    );
    const name =
      onSelect && metricIndex !== undefined
        ? createElement(
            "button",
            {
              type: "button",
              className: "plain",
              title: "Show the samples",
              onclick: () => onSelect(metricIndex),
            },
            label,
          )
        : createElement("span", {}, label);
    return createElement(
      "div",
      { className: "bar" },
      name,
      track,
      createElement("span", { className: "figures" }, text),
    );
  };
  const axis = createElement(
    "div",
    { className: "axis muted" },
    createElement("span", {}, formatAxisValue(from)),
    scale === "change" && createMarker("tick", 0, "0%"),
    createElement("span", {}, formatAxisValue(to)),
  );
  const list = createElement("div", { className: "rows" });
  const key = createElement("span", {}, limitName && createLegendKey(limitName, "bad", "mark"));
  return createElement(
    "div",
    { className: "bars" },
    createElement("div", { className: "bar heading" }, createElement("span"), axis, key),
    list,
    paginateList(list, bars, createRow, pageSize),
  );
}

/** Includes zero and the thresholds, and clips the changes that are far from both. */
function computeChangeRange(bars: readonly Bar[]): [number, number] {
  const limits = bars.flatMap(({ limit }) => limit ?? []);
  const threshold = limits.length > 0 ? computeMedian(limits.map(Math.abs)) : 0.05;
  const [smallestChange] = computeExtent(bars.map(({ point }) => point && Math.abs(point)));
  // Clipping every bar would leave the chart empty.
  const maxDistance = Math.max(MAX_THRESHOLD_MULTIPLE * threshold, 2 * smallestChange);
  const [min, max] = computeExtent([
    0,
    ...limits,
    ...bars.flatMap(({ low, point, high }) => [low, point, high]),
  ]);
  const [from, to] = [Math.max(1.1 * min, -maxDistance, -1), Math.min(1.1 * max, maxDistance)];
  const margin = ((to - from || threshold) * MIN_TICK_DISTANCE) / (100 - MIN_TICK_DISTANCE);
  return [Math.min(from, -margin), Math.max(to, margin)];
}

function computeValueRange(bars: readonly Bar[], isFraction: boolean): [number, number] {
  const points = [...(isFraction ? [0] : []), ...bars.map(({ point }) => point)];
  const [from, to] = computeExtent([...points, ...bars.flatMap(({ low, high }) => [low, high])]);
  if (from === to) return [from, from + (Math.abs(from) / 100 || 0.01)];
  const [, maxPoint] = computeExtent(points);
  return [from, isFraction && maxPoint > 0 ? Math.min(to, maxPoint * (1 + MAX_AXIS_EXTENSION)) : to];
}

function computeExtent(values: readonly (number | null)[]): [number, number] {
  const known = values.filter((value) => value !== null).sort((a, b) => a - b);
  return [known[0] ?? 0, known.at(-1) ?? 0];
}
