import { formatChange, formatCount, formatPercent } from "../../../../util/format.ts";
import type { DashboardAlert, DashboardData, DashboardRun, DashboardSlowdown } from "../../dashboard-data.ts";
import { createElement } from "../dom.ts";
import { createCommitLink, createMetricLink, describeAcceptance, formatDate } from "./links.ts";

const MAX_VISIBLE_METRICS = 4;

export function createAlertsSection(data: DashboardData): HTMLElement {
  const noAlertsCard = data.isDriftChecked
    ? createElement(
        "p",
        { className: "card good" },
        "No regression is open, and no metric has drifted past its threshold.",
      )
    : createElement("p", { className: "card" }, "No alert is open.");
  return createElement(
    "section",
    {},
    createElement("h2", {}, "Needs attention"),
    createElement(
      "div",
      { className: "stack" },
      ...(data.alerts.length > 0 ? data.alerts.map((alert) => createAlertCard(data, alert)) : [noAlertsCard]),
      data.slowdowns.length > 0 && createSlowdownCard(data),
      ...data.warnings.map((warning) => createElement("p", { className: "card warning" }, warning)),
    ),
  );
}

function createAlertCard(
  data: DashboardData,
  { title, from, to, metrics, advice, command }: DashboardAlert,
): HTMLElement {
  const items = metrics.map(({ id, change }) => createElement("li", {}, createMetricLink(id), ` ${change}`));
  return createElement(
    "article",
    { className: "card alert" },
    createElement(
      "div",
      { className: "row" },
      createElement("h3", {}, title),
      createCommitLink(data, to, from),
    ),
    ...createFoldedList(items),
    createElement("p", { className: "muted" }, `${advice} `, createElement("code", {}, command)),
  );
}

function createSlowdownCard(data: DashboardData): HTMLElement {
  const directions = new Map(data.metrics.map(({ id, better }) => [id, better]));
  // A card shows the change of the value, which differs from the slowdown where higher is better.
  const describeSlowdown = ({ id, slowdown }: DashboardSlowdown): string => {
    if (slowdown === null) return "worse";
    const change = directions.get(id) === "higher" ? ` (${formatChange(1 / (1 + slowdown) - 1)})` : "";
    return `${formatPercent(slowdown)} slower${change}`;
  };
  const createItem = (entry: DashboardSlowdown): HTMLElement =>
    createElement(
      "li",
      {},
      createMetricLink(entry.id),
      ` ${describeSlowdown(entry)} since ${formatDate(data.runs[entry.runIndex] as DashboardRun)}. `,
      ...(entry.acceptance ? describeAcceptance(data, entry.acceptance) : []),
    );
  return createElement(
    "article",
    { className: "card warning slowdowns" },
    createElement("h3", {}, "Slower than before, with no open alert"),
    ...createFoldedList(data.slowdowns.map(createItem)),
  );
}

/** Shows the first `MAX_VISIBLE_METRICS` of `items`, and collapses the rest. */
function createFoldedList(items: readonly HTMLElement[]): (HTMLElement | false)[] {
  const rest = items.slice(MAX_VISIBLE_METRICS);
  return [
    createElement("ul", {}, ...items.slice(0, MAX_VISIBLE_METRICS)),
    rest.length > 0 &&
      createElement(
        "details",
        {},
        createElement("summary", {}, formatCount(rest.length, "more metric")),
        createElement("ul", {}, ...rest),
      ),
  ];
}
