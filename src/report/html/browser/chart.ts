import uPlot from "uplot";
import { formatChange } from "../../../util/format.ts";
import { createElement } from "./dom.ts";
import { getThemeColour, onThemeChange } from "./theme.ts";

export interface ChartOptions extends Partial<Omit<uPlot.Options, "width" | "axes">> {
  readonly height: number;
  readonly series: uPlot.Series[];
  readonly x?: uPlot.Axis;
  readonly y?: uPlot.Axis;
  /** The accessible name. A chart with a label is focusable. */
  readonly label?: string;
  /** A chart whose y axis this one matches in width, so that their x axes line up. */
  readonly alignWith?: Chart;
  /** Called when the pointer or a key moves the cursor to the point at `index`. */
  onPoint?(index: number): void;
}

const FONT = "12px system-ui, sans-serif";
const MIN_AXIS_WIDTH = 60;
const AXIS_PADDING = 12;

export interface Chart {
  readonly element: HTMLElement;
  readonly plot: uPlot;
  /** The current width of the y axis, in CSS pixels. */
  getAxisWidth(): number;
  destroy(): void;
}

/** A chart that follows the theme and its container's width. Give colours as `() => getThemeColour(name)`. */
export function createChart(
  { x, y, label, alignWith, onPoint, ...options }: ChartOptions,
  data: uPlot.AlignedData,
): Chart {
  const element = createElement("div", { className: "chart", style: `min-height: ${options.height}px` });
  const axis: uPlot.Axis = {
    stroke: () => getThemeColour("muted"),
    grid: { stroke: () => getThemeColour("grid"), width: 1 },
    ticks: { show: false },
    font: FONT,
    labelFont: FONT,
    labelSize: 16,
  };
  const cursorPlugin: uPlot.Plugin = {
    hooks: { setCursor: ({ cursor: { idx } }) => void (typeof idx === "number" && onPoint?.(idx)) },
  };
  let axisWidth = MIN_AXIS_WIDTH;
  const fitAxis = ({ ctx }: uPlot, labels: string[] | null): number => {
    ctx.save();
    ctx.font = FONT;
    const widths = (labels ?? []).map((text) => Math.ceil(ctx.measureText(text).width) + AXIS_PADDING);
    ctx.restore();
    axisWidth = Math.max(alignWith?.getAxisWidth() ?? MIN_AXIS_WIDTH, ...widths);
    return axisWidth;
  };
  const plot = new uPlot(
    {
      width: 300,
      legend: { show: false },
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      ...options,
      cursor: { y: false, ...options.cursor },
      axes: [
        { ...axis, ...x },
        { ...axis, size: fitAxis, ...y },
      ],
      plugins: [cursorPlugin, ...(options.plugins ?? [])],
    },
    data,
    element,
  );
  const resizeObserver = new ResizeObserver(() =>
    plot.setSize({ width: element.clientWidth, height: options.height }),
  );
  resizeObserver.observe(element);
  const listeners = new AbortController();
  onThemeChange(() => plot.redraw(), listeners.signal);
  if (label) {
    Object.assign(element, {
      tabIndex: 0,
      role: "img",
      ariaLabel: `${label}. The arrow keys move from point to point.`,
    });
    addKeyboardNavigation(element, plot);
  }
  return {
    element,
    plot,
    getAxisWidth: () => axisWidth,
    destroy() {
      resizeObserver.disconnect();
      listeners.abort();
      plot.destroy();
    },
  };
}

function addKeyboardNavigation(element: HTMLElement, plot: uPlot): void {
  element.addEventListener("keydown", (event) => {
    const xs = plot.data[0];
    const [first = 0, last = xs.length - 1] = plot.series[0]?.idxs ?? [];
    const index = plot.cursor.idx ?? last;
    const moves: Record<string, number> = {
      ArrowLeft: index - 1,
      ArrowRight: index + 1,
      PageUp: index - 10,
      PageDown: index + 10,
      Home: first,
      End: last,
    };
    const target = moves[event.key];
    if (target === undefined || event.shiftKey) return;
    event.preventDefault();
    plot.setCursor({
      left: plot.valToPos(xs[Math.min(last, Math.max(first, target))] as number, "x"),
      top: 0,
    });
  });
}

export function formatChangeTick(change: number): string {
  return formatChange(change).replace(".0%", "%");
}

export interface Mark {
  readonly x: number;
  /** The name of a theme colour. */
  readonly colour: string;
  readonly dashed?: boolean;
}

/** Draws a vertical line at each mark. */
export function createMarksPlugin(marks: readonly Mark[]): uPlot.Plugin {
  const drawOverlay = (plot: uPlot): void => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.lineWidth = 1.5 * uPlot.pxRatio;
    for (const mark of marks) {
      const left = plot.valToPos(mark.x, "x", true);
      if (left < bbox.left || left > bbox.left + bbox.width) continue;
      ctx.strokeStyle = getThemeColour(mark.colour);
      ctx.setLineDash(mark.dashed ? [4 * uPlot.pxRatio] : []);
      ctx.beginPath();
      ctx.moveTo(left, bbox.top);
      ctx.lineTo(left, bbox.top + bbox.height);
      ctx.stroke();
    }
    ctx.restore();
  };
  return { hooks: { draw: drawOverlay } };
}

/** One item of a legend. `shape` is a class of theme.css. */
export function createLegendKey(
  name: string,
  colourName: string,
  shape: "line" | "dashed" | "band" | "mark" | "mark dashed" = "line",
): HTMLElement {
  return createElement(
    "span",
    { className: "key" },
    createElement("i", { className: shape, style: `color: var(--${colourName})` }),
    name,
  );
}
