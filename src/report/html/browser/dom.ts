export type Child = Node | string | false | null | undefined;

/** A string child becomes a text node, so user text is never parsed as markup. */
export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & { style?: string } = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

/** `options` maps each label to its value. */
export function createSelect(label: string, options: Readonly<Record<string, string>>): HTMLSelectElement {
  const items = Object.entries(options).map(([text, value]) => createElement("option", { value }, text));
  return createElement("select", { ariaLabel: label }, ...items);
}

/** Whether `text` contains every word of `query`, in any order and any case. */
export function matchesWords(text: string, query: string): boolean {
  const lowerCase = text.toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lowerCase.includes(word));
}

/** A value that `renderPage` embedded. */
export function readData<Value>(key: string): Value {
  return JSON.parse(document.getElementById(`data-${key}`)?.textContent ?? "");
}
