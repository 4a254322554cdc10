import { formatCount, formatNumber } from "../../../../util/format.ts";
import type { Heading, Panel, ReportData, Track } from "../../report-data.ts";
import { createElement, createSelect, matchesWords, readData } from "../dom.ts";
import { createBarChart } from "./bars.ts";
import { paginateList } from "./paging.ts";
import { createDistributionChart, createSpreadChart } from "./spread.ts";
import { createTimeline } from "./timeline.ts";

const INITIALLY_OPEN_COUNT = 3;

/** The change chart and each metric's samples, with one search field and one sort order for both. */
export function createMetricsSection(
  metrics: readonly Heading[],
  changes: ReportData["changes"],
): HTMLElement {
  const label = "Search by name or verdict";
  const search = createElement("input", { type: "search", placeholder: label, ariaLabel: label });
  const order = createSelect("Order", { "Worst first": "worst", "By name": "name" });
  const status = createElement("span", { className: "muted", role: "status" });
  const [chart, samples] = [createElement("div"), createElement("div", { className: "stack" })];
  const cards = new Map<number, HTMLDetailsElement>();
  let more: HTMLElement;

  const getMetric = (index: number): Heading => metrics[index] as Heading;
  const getCard = (index: number): HTMLDetailsElement => {
    const card = cards.get(index) ?? createCard(getMetric(index), index);
    cards.set(index, card);
    return card;
  };
  const openSamples = (index: number): void => {
    const card = getCard(index);
    while (!card.isConnected && !more.hidden) more.click();
    card.open = true;
    card.querySelector("summary")?.focus({ preventScroll: true });
    card.scrollIntoView();
  };
  const renderMetrics = (): void => {
    const found = [...metrics.keys()].filter((index) =>
      matchesWords(`${getMetric(index).name} ${getMetric(index).badge}`, search.value),
    );
    if (order.value === "name") {
      const { compare } = new Intl.Collator(undefined, { numeric: true });
      found.sort((a, b) => compare(getMetric(a).name, getMetric(b).name));
    }
    status.textContent =
      search.value && `${formatNumber(found.length)} of ${formatCount(metrics.length, "metric")}`;
    const list = createElement("div", { className: "stack" });
    more = paginateList(list, found, getCard);
    samples.replaceChildren(
      found.length > 0 ? list : createElement("p", { className: "muted" }, "No metric matches."),
      more,
    );
    const charted = found.filter((index) => search.value !== "" || !getMetric(index).isSecondary);
    chart.replaceChildren(
      ...(changes && charted.length > 0 ? createChangeChart(changes, charted, openSamples) : []),
    );
  };
  search.oninput = order.onchange = renderMetrics;
  renderMetrics();
  return createElement(
    "section",
    {},
    metrics.length > INITIALLY_OPEN_COUNT &&
      createElement("div", { className: "row controls" }, search, order, status),
    chart,
    createElement("h2", {}, "Samples"),
    samples,
  );
}

function createChangeChart(
  changes: NonNullable<ReportData["changes"]>,
  indexes: readonly number[],
  onSelect: (metricIndex: number) => void,
): HTMLElement[] {
  const bars = indexes.flatMap((index) => changes.bars[index] ?? []);
  return [
    createElement("h2", {}, "Change from the base"),
    createElement(
      "div",
      { className: "card changes" },
      ...changes.notes.map((note) => createElement("p", { className: "muted" }, note)),
      createBarChart({ ...changes, bars }, { onSelect }),
    ),
  ];
}

function createCard({ name, badge, colour, summary }: Heading, index: number): HTMLDetailsElement {
  const heading = createElement(
    "summary",
    {},
    createElement("h3", {}, name),
    createElement("span", { className: "badge", style: `color: var(--${colour})` }, badge),
    createElement("span", { className: "muted" }, summary),
  );
  const details = createElement(
    "details",
    { className: "card metric", open: index === 0 || (index < INITIALLY_OPEN_COUNT && colour !== "muted") },
    heading,
  );
  details.addEventListener(
    "toggle",
    () => details.append(createCharts(name, readData<Panel>(`panel-${index}`))),
    {
      once: true,
    },
  );
  return details;
}

function createCharts(name: string, panel: Panel): HTMLElement {
  if (panel.groups.length === 0) return createElement("p", { className: "muted" }, "There are no samples.");
  const track = panel.track === undefined ? undefined : readData<Track>(`track-${panel.track}`);
  const counted = panel.groups.some(({ clusters }) => clusters.length > 0);
  return createElement(
    "div",
    { className: "panel" },
    createTimeline(name, panel, track),
    counted && createElement("div", {}, createSpreadChart(panel), createDistributionChart(name, panel)),
  );
}
