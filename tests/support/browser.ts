import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { createTempDirectory } from "./paths.ts";

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
const DESKTOP = { viewport: { width: 1280, height: 900 } };
export const VIEWPORTS = [PHONE, DESKTOP];

/** Runs in the page: records each text that is drawn partly outside its canvas at the canvas's final size. */
function recordClippedLabels() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
    const { canvas } = this;
    const isHorizontal = this.getTransform().b === 0;
    if (isHorizontal && (x - left < -1 || x + right > canvas.width + 1))
      canvas.dataset[`clippedAt${canvas.width}`] = text;
    fillText.call(this, text, x, y);
  };
}

export function findClippedLabels(page: Page) {
  return page
    .locator("canvas")
    .evaluateAll((canvases) =>
      canvases.flatMap((canvas) => canvas.dataset[`clippedAt${canvas.width}`] ?? []),
    );
}

/**
 * Starts one Chromium for a test file (install group `browser`), and returns a function that opens HTML as a
 * local file. The test fails if the page throws, logs an error or requests any other URL.
 */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  });
  afterAll(() => browser.close());

  return async (html: string, { hash = "", ...options }: BrowserContextOptions & { hash?: string } = {}) => {
    const file = join(createTempDirectory(), "page.html");
    writeFileSync(file, html);
    const url = pathToFileURL(file).href;
    const page = await browser.newPage({ ...DESKTOP, offline: true, ...options });
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on(
      "request",
      (request) => request.url().startsWith(url) || problems.push(`Requested ${request.url()}`),
    );
    onTestFinished(async () => {
      await page.context().close();
      expect(problems).toEqual([]);
    });
    await page.addInitScript(recordClippedLabels);
    await page.goto(url + hash);
    return page;
  };
}

/** Saves a screenshot of the viewport if `SCREENSHOTS` names a directory. */
export async function saveScreenshot(page: Page, name: string) {
  const directory = process.env.SCREENSHOTS;
  if (!directory) return;
  mkdirSync(directory, { recursive: true });
  await page.screenshot({ path: join(directory, `${name}.png`) });
}

export function hasHorizontalOverflow(page: Page) {
  return page.evaluate(() => document.documentElement.scrollWidth > document.documentElement.clientWidth);
}
