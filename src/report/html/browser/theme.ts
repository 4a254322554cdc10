import { createElement } from "./dom.ts";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

function setTheme(isDark: boolean): void {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  changes.dispatchEvent(new Event("change"));
}

setTheme(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));

export function onThemeChange(listener: () => void, signal?: AbortSignal): void {
  changes.addEventListener("change", listener, { signal });
}

/** The current value of a theme.css colour, such as `series-1`. A canvas cannot resolve CSS variables. */
export function getThemeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** The page's title and summary, with a button that overrides the system's theme. */
export function createPageHeader(title: string, ...summary: (Node | string)[]): HTMLElement {
  const isDark = (): boolean => document.documentElement.dataset.theme === "dark";
  const button = createElement("button", { type: "button", onclick: () => setTheme(!isDark()) });
  const updateLabel = (): void => button.replaceChildren(isDark() ? "Light theme" : "Dark theme");
  updateLabel();
  onThemeChange(updateLabel);
  return createElement(
    "header",
    {},
    createElement(
      "div",
      {},
      createElement("h1", {}, title),
      createElement("p", { className: "muted" }, ...summary),
    ),
    button,
  );
}
