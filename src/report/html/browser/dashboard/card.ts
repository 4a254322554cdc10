import { formatChange, formatPercent, formatValue } from "../../../../util/format.ts";
import type {
  DashboardData,
  DashboardMetric,
  DashboardRun,
  DashboardStep,
  Points,
} from "../../dashboard-data.ts";
import type { Chart } from "../chart.ts";
import { createElement, readData } from "../dom.ts";
import { createHistoryCharts, getStepColour } from "./history-chart.ts";
import { createCommitLink, createMetricLink, describeAcceptance, formatDate } from "./links.ts";
import type { Zoom } from "./zoom.ts";

const MAX_VISIBLE_STEPS = 3;
const CAUSES = { code: "Code", platform: "Platform", unknown: "Cause unknown" };

export interface MetricCard {
  readonly id: string;
  readonly element: HTMLElement;
  readonly link: HTMLAnchorElement;
  readonly charts: readonly Chart[];
  /** Redraws the card for the current zoom. */
  update(): void;
}

export function createMetricCard(
  data: DashboardData,
  index: number,
  { isRelative, zoom }: { isRelative: boolean; zoom: Zoom },
): MetricCard {
  const metric = data.metrics[index] as DashboardMetric;
  const points = readData<Points>(`points-${index}`);
  const readout = createElement("p", { className: "readout" });
  const showPoint = (point: number | undefined): void =>
    readout.replaceChildren(
      ...(point === undefined ? ["Not measured."] : describePoint(data, metric, points, point)),
    );
  const showLastPoint = (): void => {
    const [from, to] = zoom.getRange();
    const point = points.runs.findLastIndex((runIndex) => {
      const { time } = data.runs[runIndex] as DashboardRun;
      return time >= from && time <= to;
    });
    if (point < 0) readout.replaceChildren("Not measured in this period.");
    else showPoint(point);
  };
  showLastPoint();
  const charts = createHistoryCharts(data, metric, points, {
    isRelative: isRelative && metric.hasReference,
    zoom,
    onPoint(point) {
      // Set on first use, since a screen reader would otherwise announce every card on load.
      readout.ariaLive = "polite";
      showPoint(point);
    },
  });
  const link = createMetricLink(metric.id);
  const facts = `${metric.better} is better · ${metric.gates ? `threshold ${formatPercent(metric.threshold)}` : "does not gate"}`;
  const element = createElement(
    "article",
    { className: "card" },
    createElement(
      "div",
      { className: "row" },
      createElement("h3", {}, link),
      ...metric.alerts.map((kind) => createElement("span", { className: "badge bad" }, kind)),
      createElement("span", { className: "key" }, facts),
    ),
    isRelative &&
      !metric.hasReference &&
      createElement("p", { className: "muted" }, "This metric has no reference, so its values are shown."),
    readout,
    ...charts.map((chart) => chart.element),
    ...metric.acceptances
      .toReversed()
      .map((acceptance) =>
        createElement("p", { className: "acceptance" }, ...describeAcceptance(data, acceptance)),
      ),
    ...createStepLists(data, metric.steps.toReversed()),
  );
  const updateCharts = (): void => {
    const [min, max] = zoom.getRange();
    for (const { plot } of charts) plot.setScale("x", { min, max });
    showLastPoint();
  };
  return { id: metric.id, element, link, charts, update: updateCharts };
}

function describePoint(
  data: DashboardData,
  { unit }: DashboardMetric,
  points: Points,
  point: number,
): (Node | string)[] {
  const run = data.runs[points.runs[point] as number] as DashboardRun;
  const [value, reference] = [points.values[point] as number, points.references[point]];
  return [
    createElement("strong", {}, formatValue(value, unit)),
    reference ? ` · ${formatChange(value / reference - 1)} from ${run.reference}` : "",
    ` · ${formatDate(run)} · `,
    createCommitLink(data, run.commit),
    run.disturbed
      ? createElement("span", { className: "warn", title: run.disturbed }, " · disturbed host")
      : "",
  ];
}

function createStepLists(data: DashboardData, steps: readonly DashboardStep[]): (HTMLElement | false)[] {
  const createItem = (step: DashboardStep): HTMLElement =>
    createElement(
      "li",
      {},
      createElement(
        "strong",
        { className: getStepColour(step) },
        `${CAUSES[step.cause]}, ${step.isWorse ? "worse" : "better"}`,
      ),
      ` ${step.change} · ${formatDate(data.runs[step.runIndex] as DashboardRun)} · `,
      createCommitLink(data, step.to, step.from),
      createElement("div", { className: "muted" }, step.evidence),
    );
  const createList = (items: readonly DashboardStep[]): HTMLElement =>
    createElement("ul", { className: "steps" }, ...items.map(createItem));
  const rest = steps.slice(MAX_VISIBLE_STEPS);
  return [
    steps.length > 0 && createList(steps.slice(0, MAX_VISIBLE_STEPS)),
    rest.length > 0 &&
      createElement("details", {}, createElement("summary", {}, `${rest.length} earlier`), createList(rest)),
  ];
}
