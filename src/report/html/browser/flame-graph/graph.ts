import flamegraph, { type HierarchyNode } from "d3-flame-graph";
import { select } from "d3-selection";
import type { FlameGraph } from "../../report-data.ts";
import { createElement, createSelect, matchesWords } from "../dom.ts";
import { buildCallTree, type CallNode, formatSeconds, type Side, sumMatches } from "./call-tree.ts";

const CELL_HEIGHT = 20;
/** The colour scale spans at least this fraction of the base's time, so that noise alone stays pale. */
const MIN_SCALE_FRACTION = 0.1;
/** A stronger tint would make the labels unreadable. */
const MAX_TINT_PERCENT = 60;

const getAddedSeconds = ({ total }: CallNode): number => total.patch - total.base;
const mixColour = (name: string, percent: number): string =>
  `color-mix(in srgb, var(--${name}) ${percent.toFixed(1)}%, var(--grid))`;

function createLegend(): HTMLElement {
  const createKey = (text: string, style: string): HTMLElement =>
    createElement("span", { className: "key" }, createElement("i", { className: "band", style }), text);
  return createElement(
    "div",
    { className: "row" },
    createKey("slower", `color: ${mixColour("bad", MAX_TINT_PERCENT)}`),
    createKey("faster", `color: ${mixColour("link", MAX_TINT_PERCENT)}`),
    createKey("significant", "color: var(--grid); outline: 1.5px solid var(--text)"),
    createKey("search match", `color: ${mixColour("series-2", MAX_TINT_PERCENT)}`),
  );
}

/** Draws `graph` in `container`. The library writes names only as text, and `matchesWords` compiles no pattern. */
export function drawFlameGraph(container: HTMLElement, graph: FlameGraph): void {
  const nodes = buildCallTree(graph);
  const root = nodes[0] as CallNode;
  const colourScale = nodes.reduce(
    (max, node) => Math.max(max, Math.abs(getAddedSeconds(node))),
    MIN_SCALE_FRACTION * root.total.base,
  );
  const getColour = ({ data, highlight }: HierarchyNode<CallNode>): string => {
    if (highlight) return mixColour("series-2", MAX_TINT_PERCENT);
    const fraction = getAddedSeconds(data) / colourScale;
    return mixColour(fraction > 0 ? "bad" : "link", MAX_TINT_PERCENT * Math.abs(fraction));
  };

  const search = createElement("input", {
    type: "search",
    placeholder: "Search functions and files",
    ariaLabel: "Search the flame graph",
  });
  const sideSelect = createSelect("Frame widths", {
    "Widths of the patch": "patch",
    "Widths of the base": "base",
  });
  // Code that a speed-up removed has no width in the patch.
  if (getAddedSeconds(root) < 0) sideSelect.value = "base";
  const reset = createElement("button", { type: "button", disabled: true }, "Reset zoom");
  const plot = createElement("div", {
    className: "plot",
    role: "img",
    ariaLabel: "Differential flame graph",
  });
  const readout = createElement("p", { className: "muted readout", ariaLive: "polite" });
  container.append(
    createElement("div", { className: "row" }, search, sideSelect, reset),
    createLegend(),
    readout,
    plot,
  );

  const getSide = (): Side => sideSelect.value as Side;
  const isMatch = ({ name, source }: CallNode): boolean =>
    search.value.trim() !== "" && matchesWords(`${name} ${source}`, search.value);
  let matches: HierarchyNode<CallNode>[] = [];
  const describeSearch = (): string => {
    if (search.value.trim() === "")
      return `CPU time per ${graph.unit}, with callees under their callers. Point at a frame for its times, and click it to zoom.`;
    if (matches.length === 0) return "No frame matches.";
    return `The matches take ${formatSeconds(sumMatches(root, isMatch))} per ${graph.unit}. Press Enter to zoom to the widest.`;
  };
  const outlineSignificantFrames = (): void => {
    select(plot)
      .selectAll<SVGGElement, HierarchyNode<CallNode>>("g")
      .attr("data-significant", ({ data }) => data.isSignificant);
  };

  const chart = flamegraph<CallNode>()
    .width(plot.clientWidth)
    .cellHeight(CELL_HEIGHT)
    .minFrameSize(0.5)
    .transitionDuration(0)
    .inverted(true)
    .sort(true)
    .resetHeightOnZoom(true)
    .selfValue(true)
    .getValue((item) => ("data" in item ? item.data : item).self[getSide()])
    .setColorMapper(getColour)
    .setLabelHandler(
      ({ data: { name, source, self, total } }) =>
        `${name}${source && ` (${source})`}: total ${formatSeconds(total)}, self ${formatSeconds(self)}`,
    )
    .setDetailsHandler((label) => readout.replaceChildren(label ?? describeSearch()))
    .setSearchMatch(({ data }) => isMatch(data))
    .setSearchHandler((found) => {
      matches = found;
      readout.replaceChildren(describeSearch());
    })
    .onClick(({ data }) => {
      reset.disabled = data === root;
      outlineSignificantFrames();
    });
  select(plot).datum(root).call(chart);
  readout.append(describeSearch());

  search.oninput = () => chart.search(search.value);
  search.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    const [widest] = matches.toSorted((a, b) => b.data.total[getSide()] - a.data.total[getSide()]);
    if (!widest?.data.total[getSide()]) return;
    // `zoomTo` does not reveal a frame that an earlier zoom hid.
    chart.resetZoom();
    chart.zoomTo(widest);
  };
  reset.onclick = sideSelect.onchange = () => chart.resetZoom();
  let drawnWidth = 0;
  new ResizeObserver(() => {
    if (plot.clientWidth === drawnWidth) return;
    drawnWidth = plot.clientWidth;
    chart.width(drawnWidth).update();
    outlineSignificantFrames();
  }).observe(plot);
}
