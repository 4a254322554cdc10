import type { Table } from "../../report-data.ts";
import { createElement } from "../dom.ts";
import { paginateList } from "./paging.ts";

const { compare: compareText } = new Intl.Collator(undefined, { numeric: true });

/** A table that sorts by any column. Its header and its first text column stay in view while it scrolls. */
export function createTable({ columns, rows, sortKeys, sortedBy }: Table, ariaLabel: string): HTMLElement {
  const nameIndex = columns.findIndex(({ align }) => align !== "right");
  const getClassName = (index: number): string =>
    index === nameIndex ? "name" : (columns[index]?.align ?? "");
  const [body, footer] = [createElement("tbody"), createElement("div")];
  const showRows = (rowIndexes: readonly number[]): void => {
    body.replaceChildren();
    footer.replaceChildren(
      paginateList(body, rowIndexes, (rowIndex) =>
        createElement(
          "tr",
          {},
          ...(rows[rowIndex] ?? []).map((cell, index) =>
            createElement("td", { className: getClassName(index) }, cell),
          ),
        ),
      ),
    );
  };
  const headers = columns.map(({ title, align }, columnIndex) => {
    const getCell = (rowIndex: number): string => rows[rowIndex]?.[columnIndex] ?? "";
    const getNumber = (rowIndex: number): number =>
      sortKeys?.[title]?.[rowIndex] ?? Number.parseFloat(getCell(rowIndex).replaceAll(",", ""));
    const sortRows = (): void => {
      // The first click sorts numbers in descending order, and text in ascending order.
      const isDescending = header.ariaSort ? header.ariaSort === "ascending" : align === "right";
      const sign = isDescending ? -1 : 1;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = isDescending ? "descending" : "ascending";
      const compareNumbers = (a: number, b: number): number =>
        Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || sign * (a - b) || 0;
      showRows(
        [...rows.keys()].sort((a, b) =>
          align === "right"
            ? compareNumbers(getNumber(a), getNumber(b))
            : sign * compareText(getCell(a), getCell(b)),
        ),
      );
    };
    const header: HTMLElement = createElement(
      "th",
      { className: getClassName(columnIndex), ariaSort: title === sortedBy ? "descending" : null },
      createElement("button", { type: "button", className: "plain", onclick: sortRows }, title),
    );
    return header;
  });
  showRows([...rows.keys()]);
  const table = createElement(
    "table",
    {},
    createElement("thead", {}, createElement("tr", {}, ...headers)),
    body,
  );
  return createElement(
    "div",
    { className: "stack" },
    createElement("div", { className: "scrolls", tabIndex: 0, role: "region", ariaLabel }, table),
    footer,
  );
}
