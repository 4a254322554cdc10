import { formatCount, formatNumber } from "../../../../util/format.ts";
import type { DashboardData } from "../../dashboard-data.ts";
import { createLegendKey } from "../chart.ts";
import { createElement, createSelect, matchesWords } from "../dom.ts";
import { createMetricCard, type MetricCard } from "./card.ts";
import { getCanaryColour } from "./history-chart.ts";
import { DAY_SECONDS, formatView, parseView, type TimeRange, type View } from "./view.ts";
import { createZoom } from "./zoom.ts";

/** Only this many cards are drawn at a time, so that load time does not depend on the number of metrics. */
const PAGE_SIZE = 12;
const PERIODS = { "All runs": "", "Last year": "365", "Last 90 days": "90", "Last 30 days": "30" };

export function createMetricsSection(data: DashboardData): HTMLElement {
  const search = createElement("input", {
    type: "search",
    placeholder: "Search metrics (/)",
    ariaLabel: "Search metrics",
  });
  const scale = createSelect("Scale", { Values: "values", "Change from the reference": "relative" });
  const period = createSelect("Period", PERIODS);
  const showAll = createElement("button", { type: "button" }, "All metrics");
  const status = createElement("p", { className: "muted", role: "status" });
  const grid = createElement("div", { className: "metrics" });
  const more = createElement("button", { type: "button" }, "Show more");
  const [firstTime = 0, lastTime = 0] = [data.runs[0]?.time, data.runs.at(-1)?.time];
  let view = parseView(location.hash);
  let found: number[] = [];
  let cards: MetricCard[] = [];

  for (const option of period.options)
    option.disabled = Number(option.value) * DAY_SECONDS > lastTime - firstTime;
  period.disabled = [...period.options].every(({ value, disabled }) => value === "" || disabled);

  const getPeriodRange = (): TimeRange => {
    const from = period.value ? lastTime - Number(period.value) * DAY_SECONDS : firstTime;
    return from < lastTime ? [from, lastTime] : [lastTime - DAY_SECONDS, lastTime + DAY_SECONDS];
  };
  const zoom = createZoom({
    getBounds: getPeriodRange,
    getZoom: () => view.zoom,
    setZoom(range) {
      view = { ...view, zoom: range };
      for (const card of cards) card.update();
      updateLinks();
      history.replaceState(null, "", formatView(view));
    },
  });
  const updateLinks = (): void => {
    for (const { id, link } of cards) link.href = formatView({ ...view, search: "", metric: id });
    zoom.updateButtons();
  };
  const showMore = (): MetricCard | undefined => {
    const added = found
      .slice(cards.length, cards.length + PAGE_SIZE)
      .map((index) => createMetricCard(data, index, { isRelative: scale.value === "relative", zoom }));
    cards.push(...added);
    grid.append(...added.map(({ element }) => element));
    more.hidden = cards.length === found.length;
    status.textContent =
      found.length > 0
        ? `Showing ${formatNumber(cards.length)} of ${formatCount(found.length, "metric")}`
        : "No metric matches.";
    updateLinks();
    return added[0];
  };
  const renderCards = (): void => {
    for (const chart of cards.flatMap(({ charts }) => charts)) chart.destroy();
    cards = [];
    grid.replaceChildren();
    found = findMetrics(data, view);
    search.value = view.metric ?? view.search;
    showAll.hidden = view.metric === undefined;
    scale.disabled = !found.some((index) => data.metrics[index]?.hasReference);
    scale.title = scale.disabled ? "No metric shown has a reference" : "";
    scale.value = view.isRelative && !scale.disabled ? "relative" : "values";
    period.value = [...period.options].some(({ value, disabled }) => value === view.period && !disabled)
      ? view.period
      : "";
    showMore();
  };
  const updateView = (changes: Partial<View>): void => {
    view = { ...view, ...changes };
    history.replaceState(null, "", formatView(view));
    renderCards();
  };

  search.oninput = () => updateView({ search: search.value, metric: undefined });
  showAll.onclick = () => updateView({ search: "", metric: undefined });
  scale.onchange = () => updateView({ isRelative: scale.value === "relative" });
  period.onchange = () => updateView({ period: period.value, zoom: undefined });
  more.onclick = () => showMore()?.link.focus();
  addEventListener("hashchange", () => {
    view = parseView(location.hash);
    renderCards();
    cards[0]?.link.focus();
    search.scrollIntoView();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
  renderCards();
  return createElement(
    "section",
    {},
    createElement("h2", {}, "Metrics"),
    createElement("div", { className: "row controls" }, search, showAll, scale, period, zoom.buttons),
    ...createLegend(data),
    grid,
    createElement("div", { className: "row" }, more, status),
  );
}

/** The indexes of the metrics that `view` selects. A name that equals the search comes first. */
function findMetrics({ metrics }: DashboardData, { metric, search }: View): number[] {
  return [...metrics.entries()]
    .filter(([, { id }]) => (metric === undefined ? matchesWords(id, search) : id === metric))
    .sort(([, a], [, b]) => Number(b.id === search) - Number(a.id === search))
    .map(([index]) => index);
}

function createLegend({ canaries, canaryCount, metrics }: DashboardData): (HTMLElement | false)[] {
  const caption =
    canaries.length < canaryCount
      ? `The ${canaries.length} of ${canaryCount} canaries that moved most:`
      : "Canaries:";
  return [
    createElement(
      "p",
      { className: "row" },
      createLegendKey("Each run's commit", "series-1"),
      createLegendKey("Middle 80% of its samples", "band", "band"),
      metrics.some(({ hasReference }) => hasReference) && createLegendKey("Reference", "muted", "dashed"),
      createLegendKey("Worse", "bad", "mark"),
      createLegendKey("Better", "good", "mark"),
      metrics.some(({ steps }) => steps.some(({ cause }) => cause === "platform")) &&
        createLegendKey("Platform change", "warn", "mark dashed"),
      createElement("span", { className: "key" }, "To zoom a chart, drag, pinch, or press + and -."),
    ),
    canaries.length > 0 &&
      createElement(
        "p",
        { className: "row" },
        createElement("span", { className: "key" }, caption),
        ...canaries.map(({ name }, index) => createLegendKey(name, getCanaryColour(index))),
      ),
  ];
}
