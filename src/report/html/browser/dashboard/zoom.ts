import type { Chart } from "../chart.ts";
import { createElement } from "../dom.ts";
import type { TimeRange } from "./view.ts";

const MIN_SPAN_SECONDS = 3600;

/** Each action multiplies the span by `factor`, and moves its centre by `shift` spans. */
const ACTIONS = [
  { label: "Zoom in", text: "+", keys: ["+", "="], factor: 0.5, shift: 0 },
  { label: "Zoom out", text: "−", keys: ["-"], factor: 2, shift: 0 },
  { label: "Earlier", text: "←", keys: ["Shift+ArrowLeft"], factor: 1, shift: -0.5 },
  { label: "Later", text: "→", keys: ["Shift+ArrowRight"], factor: 1, shift: 0.5 },
  { label: "Reset zoom", text: "Reset", keys: ["0", "Escape"], factor: Infinity, shift: 0 },
];
type Action = (typeof ACTIONS)[number];

interface ZoomState {
  /** The range that is shown without zoom. */
  getBounds(): TimeRange;
  getZoom(): TimeRange | undefined;
  setZoom(range: TimeRange | undefined): void;
}

/** The time range that all charts share. */
export interface Zoom {
  readonly buttons: HTMLElement;
  getRange(): TimeRange;
  /** Disables the buttons that would have no effect. */
  updateButtons(): void;
  /** Lets the user zoom `chart` by dragging, pinching and the keyboard. */
  attach(chart: Chart): void;
}

export function createZoom({ getBounds, getZoom, setZoom }: ZoomState): Zoom {
  const clampRange = (centre: number, span: number): TimeRange => {
    const [min, max] = getBounds();
    const clampedSpan = Math.round(Math.max(span, MIN_SPAN_SECONDS));
    if (!(clampedSpan < max - min)) return [min, max];
    const from = Math.min(Math.max(Math.round(centre - clampedSpan / 2), min), max - clampedSpan);
    return [from, from + clampedSpan];
  };
  const toClamped = ([from, to]: TimeRange): TimeRange => clampRange((from + to) / 2, to - from);
  const getRange = (): TimeRange => toClamped(getZoom() ?? getBounds());
  const setRange = (range: TimeRange): void => {
    const clamped = toClamped(range);
    setZoom(isSameRange(clamped, getBounds()) ? undefined : clamped);
  };
  const computeTarget = ({ factor, shift }: Action): TimeRange => {
    const [from, to] = getRange();
    return clampRange((from + to) / 2 + shift * (to - from), (to - from) * factor);
  };
  const buttons = ACTIONS.map((action) => {
    const { label, text } = action;
    const onclick = (): void => setRange(computeTarget(action));
    return {
      action,
      element: createElement("button", { type: "button", ariaLabel: label, title: label, onclick }, text),
    };
  });
  return {
    buttons: createElement("div", { className: "zoom" }, ...buttons.map(({ element }) => element)),
    getRange,
    updateButtons() {
      for (const { action, element } of buttons)
        element.disabled = isSameRange(computeTarget(action), getRange());
    },
    attach({ element, plot }) {
      element.addEventListener("keydown", (event) => {
        const key = event.shiftKey && event.key.startsWith("Arrow") ? `Shift+${event.key}` : event.key;
        const action = ACTIONS.find(({ keys }) => keys.includes(key));
        if (!action || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        setRange(computeTarget(action));
      });
      plot.over.addEventListener("dblclick", () => setRange(getBounds()));
      plot.hooks.setSelect = [
        ({ select: { left, width } }) => {
          if (width > 0) setRange([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
        },
      ];
      addPinchZoom(plot.over, getRange, setRange);
    },
  };
}

function isSameRange(a: TimeRange, b: TimeRange): boolean {
  return a[0] === b[0] && a[1] === b[1];
}

/** Keeps the time under each of two fingers fixed while they move, which both zooms and pans. */
function addPinchZoom(
  area: HTMLElement,
  getRange: () => TimeRange,
  setRange: (range: TimeRange) => void,
): void {
  /** The fingers' positions as fractions of the width, left first. */
  const getPositions = ({ touches }: TouchEvent): [number, number] | undefined => {
    const { left, width } = area.getBoundingClientRect();
    const [first, second] = [...touches].map(({ clientX }) => (clientX - left) / width).sort((a, b) => a - b);
    return first !== undefined && second !== undefined && first < second ? [first, second] : undefined;
  };
  let anchors: TimeRange | undefined;
  area.addEventListener(
    "touchstart",
    (event) => {
      const [positions, [from, to]] = [getPositions(event), getRange()];
      anchors = positions && [from + positions[0] * (to - from), from + positions[1] * (to - from)];
    },
    { passive: true },
  );
  area.addEventListener(
    "touchmove",
    (event) => {
      const positions = getPositions(event);
      if (!anchors || !positions) return;
      if (event.cancelable) event.preventDefault();
      const span = (anchors[1] - anchors[0]) / (positions[1] - positions[0]);
      const from = anchors[0] - positions[0] * span;
      setRange([from, from + span]);
    },
    { passive: false },
  );
}
