import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { renderHtml } from "../../src/report/html/result-page.ts";
import { saveProfileFiles } from "../../src/result/profile-files.ts";
import { hasHorizontalOverflow, PHONE, saveScreenshot, useBrowser } from "../support/browser.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createProfile, createProfiledResult } from "../support/profiles.ts";

const open = useBrowser();
const getFrame = (page, name: string) => page.locator(`.frame[name="${name}"] rect`);
const getWidth = async (page, name: string) => Number(await getFrame(page, name).getAttribute("width"));
const getFill = (page, name: string) =>
  getFrame(page, name).evaluate((rect) =>
    getComputedStyle(rect)
      .fill.match(/[\d.]+/g)
      .map(Number),
  );

test("the flame graph colours the slower function, and supports search, zoom and both themes", async () => {
  const page = await open(renderHtml(createProfiledResult()));
  const getFraction = async (name) => (await getWidth(page, name)) / (await getWidth(page, "all"));
  await expect.poll(() => getFraction("appendRecord")).toBeCloseTo(19 / 47);
  const [slower, unchanged] = [await getFill(page, "appendRecord"), await getFill(page, "parse")];
  expect(slower[0] - slower[2]).toBeGreaterThan(0.2);
  expect(Math.abs(unchanged[0] - unchanged[2])).toBeLessThan(0.05);
  expect(await page.locator("[data-significant=true]").getAttribute("name")).toBe("appendRecord");

  const readout = page.locator(".flame-graph .readout");
  const search = page.getByLabel("Search the flame graph");
  await search.fill("LOG.C");
  expect(await readout.textContent()).toContain("The matches take 12 ms → 19 ms (+58.3%) per run.");
  await search.press("Enter");
  await expect.poll(() => getFraction("appendRecord")).toBe(1);
  await search.fill("parse");
  await search.press("Enter");
  await expect.poll(() => getFraction("parse")).toBe(1);
  await search.fill("");
  await page.getByRole("button", { name: "Reset zoom" }).click();
  await getFrame(page, "appendRecord").click();
  await expect.poll(() => getFraction("memcpy")).toBeCloseTo(3 / 19);
  await getFrame(page, "memcpy").hover();
  expect(await readout.textContent()).toMatch(/^memcpy: total 2 ms → 3 ms/);

  await page.getByLabel("Frame widths").selectOption("base");
  await expect.poll(() => getFraction("appendRecord")).toBeCloseTo(12 / 40);
  await saveScreenshot(page, "flame-graph-light");
  await page.getByRole("button", { name: "Dark theme" }).click();
  expect((await getFill(page, "parse"))[0]).toBeLessThan(0.3);
  await saveScreenshot(page, "flame-graph-dark");
});

test("a symbol name stays text in labels, tooltips and search", async () => {
  const name = "</script><img src=x onerror=alert(1)>operator[](*";
  const page = await open(renderHtml(createProfiledResult({}, name)), PHONE);
  const frame = page.locator("[data-significant=true]");
  await expect.poll(() => frame.locator("div").textContent()).toBe(name);
  expect(await frame.locator("title").textContent()).toContain(name);
  await page.getByLabel("Search the flame graph").fill("[](*");
  expect(await page.locator(".flame-graph .readout").textContent()).toContain("19 ms");
  expect(await page.locator("img").count()).toBe(0);
  expect(await hasHorizontalOverflow(page)).toBe(false);
  await saveScreenshot(page, "flame-graph-phone");
});

test("`go tool pprof -diff_base` attributes the added time to its function", async () => {
  const cwd = createTempDirectory();
  await saveProfileFiles(cwd, [createProfile("insert")]);
  const [base, patch] = readdirSync(cwd).sort();
  const top = execFileSync("go", ["tool", "pprof", "-top", "-diff_base", base, patch], {
    cwd,
    encoding: "utf8",
  });
  expect(top).toContain("load: insert, patch: CPU time per 1 run");
  expect(top).toMatch(/cum%\n +6ms +15\.00% +15\.00% +7ms +17\.50% +appendRecord\n/);
  expect(top).not.toContain("parse");
});
