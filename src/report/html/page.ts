import { createHash } from "node:crypto";
import { escapeXml } from "../../util/escape.ts";
import template from "./page.html?raw";

export interface Page {
  /** Unescaped user text. */
  readonly title: string;
  /** The bundle in dist/browser that scripts/build.ts builds from an entry point under browser/. */
  readonly script: string;
  readonly style: string;
  /** Each value is parsed only when the script asks for it with `readData(key)`. */
  readonly data: Readonly<Record<string, unknown>>;
}

/** Renders a self-contained page. Its Content Security Policy blocks every request, and every script but `script`. */
export function renderPage({ title, script, style, data }: Page): string {
  const blocks = Object.entries(data).map(
    ([key, value]) =>
      `<script type="application/json" id="data-${escapeXml(key)}">${JSON.stringify(value).replaceAll("<", "\\u003c")}</script>`,
  );
  const parts: Record<string, string> = {
    HASH: createHash("sha256").update(script).digest("base64"),
    TITLE: escapeXml(title),
    STYLE: `<style>${style}</style>`,
    SCRIPTS: `${blocks.join("\n")}\n<script>${script}</script>`,
  };
  return template.replace(/__([A-Z]+)__/g, (_, name: string) => parts[name] as string);
}
