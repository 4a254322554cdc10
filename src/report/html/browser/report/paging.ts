import { formatNumber } from "../../../../util/format.ts";
import { createElement } from "../dom.ts";

const PAGE_SIZE = 40;

/** Appends the first `pageSize` items to `list`, and returns a button that appends the next page. */
export function paginateList<Item>(
  list: HTMLElement,
  items: readonly Item[],
  createItem: (item: Item, index: number) => Node,
  pageSize = PAGE_SIZE,
): HTMLElement {
  let shownCount = 0;
  const showMore = (): void => {
    list.append(
      ...items
        .slice(shownCount, shownCount + pageSize)
        .map((item, index) => createItem(item, shownCount + index)),
    );
    shownCount += pageSize;
    button.hidden = shownCount >= items.length;
    button.textContent = `Show more (${formatNumber(items.length - shownCount)} left)`;
  };
  const button = createElement("button", { type: "button", className: "more", onclick: showMore });
  showMore();
  return button;
}
