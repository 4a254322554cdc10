import type { Section } from "../../report-data.ts";
import { createElement } from "../dom.ts";
import { createBarChart } from "./bars.ts";
import { createTable } from "./table.ts";

export function createSection({ title, lines = [], chart, table, flameGraph, code }: Section): HTMLElement {
  return createElement(
    "section",
    {},
    createElement("h2", {}, title),
    createElement(
      "div",
      { className: "card" },
      ...lines.map((line) => createElement("p", {}, line)),
      chart && createBarChart(chart),
      table && createTable(table, title),
      flameGraph !== undefined &&
        createElement("div", { className: "flame-graph", id: `flame-graph-${flameGraph}` }),
      code && createElement("pre", { tabIndex: 0 }, createElement("code", {}, code)),
    ),
  );
}
