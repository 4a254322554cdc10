import { expect, test } from "vitest";
import { analyzeHistory } from "../../src/commands/history/analysis.ts";
import { History } from "../../src/commands/history/series.ts";
import { renderDashboard } from "../../src/report/html/dashboard.ts";
import { hasHorizontalOverflow, PHONE, saveScreenshot, useBrowser } from "../support/browser.ts";
import { HOSTILE_NAMES } from "../support/results.ts";
import { createNightlyRunEntry, createSimulatedProject } from "../support/simulated-history.ts";

const open = useBrowser();
const REPOSITORY = "https://github.invalid/example/store";

let cachedPage = null;
/** Two months with a platform drop, a regression, creeping drift and a gain. */
async function renderSimulatedHistory() {
  if (cachedPage) return cachedPage;
  const project = await createSimulatedProject({ read: 1, insert: 1, scan: 1, update: 1 }, { noise: 0.02 });
  const events = [
    () => {},
    () => Object.assign(project.machine, { speed: 0.7, microcode: "0x2" }),
    () => Object.assign(project.machine, { speed: 1, microcode: "0x3" }),
    () => Object.assign(project.cost, { update: 0.85 }),
    () => Object.assign(project.cost, { insert: 1.15 }),
    () => {},
  ];
  let analyses = [];
  for (const event of events) {
    event();
    analyses = await project.runNightly(9);
    project.cost.scan *= 1.016;
  }
  cachedPage = renderDashboard(analyses.at(-1), REPOSITORY);
  return cachedPage;
}

function renderEntries(nightlyRuns, repository = REPOSITORY) {
  const history = new History();
  for (const runIndex of nightlyRuns) history.add(runIndex);
  return renderDashboard(analyzeHistory(history), repository);
}

const getCardTitles = (page) => page.locator(".metrics h3").allTextContents();
const getPixels = (page, chart = 0) =>
  page
    .locator("canvas")
    .nth(chart)
    .evaluate((canvas) => canvas.toDataURL());

test("what needs attention comes first, and each metric has its chart, canaries, causes and commit links", async () => {
  const page = await open(await renderSimulatedHistory());
  await saveScreenshot(page, "dashboard-light");
  expect(await page.locator(".alert h3").allTextContents()).toEqual([
    "Regression in load/insert",
    expect.stringMatching(/^Drift in load\/scan since/),
  ]);
  expect((await getCardTitles(page)).slice(0, 2).sort()).toEqual(["load/insert", "load/scan"]);
  const card = page.locator(".metrics article", { hasText: "load/insert" });
  expect(await card.locator("canvas").count()).toBe(2);
  expect(await card.locator(".steps strong").allTextContents()).toEqual([
    "Code, worse",
    "Platform, better",
    "Platform, worse",
  ]);
  expect(await card.locator(".steps a").first().getAttribute("href")).toMatch(
    /example\/store\/compare\/\w{40}\.\.\.\w{40}$/,
  );

  const values = await getPixels(page);
  await page.getByLabel("Scale").selectOption("relative");
  await expect.poll(() => getPixels(page)).not.toBe(values);
  await saveScreenshot(page, "dashboard-relative");
});

test("it can be used by keyboard alone", async () => {
  const page = await open(await renderSimulatedHistory());
  await page.keyboard.press("/");
  await page.keyboard.type("UPD load");
  expect(await getCardTitles(page)).toEqual(["load/update"]);
  for (let tabs = 0; tabs < 6; tabs++) await page.keyboard.press("Tab");
  expect(await page.locator(":focus").getAttribute("aria-label")).toMatch(/^load\/update over time/);
  for (const key of ["Home", "ArrowRight", "ArrowRight", "ArrowLeft"]) await page.keyboard.press(key);
  await expect.poll(() => page.locator(".readout").textContent()).toContain("2026-01-03");

  await page.locator(".alert li a").first().press("Enter");
  await expect.poll(() => getCardTitles(page)).toEqual(["load/insert"]);
});

test("it follows the system's theme, and the button redraws the charts in the other", async () => {
  const page = await open(await renderSimulatedHistory(), { colorScheme: "dark" });
  const getBackgroundColor = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await saveScreenshot(page, "dashboard-dark");
  expect(await getBackgroundColor()).toBe("rgb(14, 17, 22)");
  const dark = await getPixels(page);
  await page.getByRole("button", { name: "Light theme" }).click();
  expect(await getBackgroundColor()).toBe("rgb(246, 247, 249)");
  await expect.poll(() => getPixels(page)).not.toBe(dark);
});

/** 100 daily runs. `load/get` is 20% slower from day 50, and is not reported on days 70 to 79. */
function renderStepHistory(...entries) {
  const nightlyRuns = Array.from({ length: 100 }, (_, day) =>
    createNightlyRunEntry(day, {
      "load/get all": 100,
      ...((day < 70 || day >= 80) && { "load/get": day < 50 ? 100 : 120 }),
    }),
  );
  return renderEntries([...nightlyRuns, ...entries]);
}

test("a slowdown without an alert is listed with the reason of its acceptance, and a gap has no value", async () => {
  const acceptance = {
    kind: "acceptance",
    time: "2026-04-01T00:00:00.000Z",
    metrics: ["load/get"],
    reason: "Adds checksums",
  };
  const page = await open(renderStepHistory(acceptance));
  await saveScreenshot(page, "dashboard-gap");
  expect(await page.locator(".slowdowns li").allTextContents()).toEqual([
    "load/get 20% slower since 2026-02-20. Accepted on 2026-04-01: Adds checksums ",
  ]);
  await page.locator(".slowdowns a").click();
  await expect.poll(() => getCardTitles(page)).toEqual(["load/get"]);
  for (const key of ["End", "PageUp", "PageUp"]) await page.getByRole("img").press(key);
  await expect.poll(() => page.locator(".readout").textContent()).toBe("Not measured.");
});

test("a link restores one metric with its period and zoom, and controls without effect are disabled", async () => {
  const html = renderStepHistory();
  const page = await open(html);
  const getDisabledControls = () =>
    page
      .locator(".controls [disabled]")
      .evaluateAll((all) => all.map((control) => control.ariaLabel ?? control.textContent));
  expect(await getDisabledControls()).toEqual([
    "Scale",
    "Last year",
    "Zoom out",
    "Earlier",
    "Later",
    "Reset zoom",
  ]);
  await page.getByLabel("Period").selectOption("90");
  const card = page.locator(".metrics article").first();
  for (const key of ["+", "+", "Shift+ArrowLeft"]) await card.getByRole("img").press(key);
  const readout = await card.locator(".readout").textContent();
  expect(readout).toContain("2026-02-24");

  const linked = await open(html, { hash: await card.locator("h3 a").getAttribute("href") });
  expect(await getCardTitles(linked)).toEqual(["load/get"]);
  expect(await linked.getByLabel("Period").inputValue()).toBe("90");
  expect(await linked.locator(".readout").textContent()).toBe(readout);
  await linked.getByLabel("Reset zoom").click();
  await expect.poll(() => linked.url()).toMatch(/#&metric=load%2Fget&period=90$/);
});

test("dragging and pinching zoom a chart", async () => {
  const getZoomDays = (page) => {
    const parameters = new URLSearchParams(page.url());
    return (parameters.get("to") - parameters.get("from")) / 86_400;
  };
  const options = { hash: "#&metric=load%2Fget" };
  const desktop = await open(renderStepHistory(), options);
  const box = await desktop.locator(".u-over").boundingBox();
  await desktop.mouse.move(box.x + box.width / 4, box.y + 50);
  await desktop.mouse.down();
  await desktop.mouse.move(box.x + box.width / 2, box.y + 50, { steps: 3 });
  await desktop.mouse.up();
  await expect.poll(() => getZoomDays(desktop)).toBeCloseTo(99 / 4, 0);

  const phone = await open(renderStepHistory(), { ...PHONE, ...options });
  const { x, y, width } = await phone.locator(".u-over").boundingBox();
  const session = await phone.context().newCDPSession(phone);
  for (const [type, distance] of [
    ["touchStart", 30],
    ["touchMove", 60],
    ["touchMove", 90],
  ]) {
    const touchPoints = [-1, 1].map((sign) => ({ x: x + width / 2 + sign * distance, y: y + 50 }));
    await session.send("Input.dispatchTouchEvent", { type, touchPoints });
  }
  await expect.poll(() => getZoomDays(phone)).toBeCloseTo(99 / 3, 0);
});

test("it fits a phone, and a link opens on its metric", async () => {
  const page = await open(await renderSimulatedHistory(), { ...PHONE, hash: "#load%2Finsert" });
  await saveScreenshot(page, "dashboard-phone");
  expect(await getCardTitles(page)).toEqual(["load/insert"]);
  expect(await hasHorizontalOverflow(page)).toBe(false);
  await page
    .locator(".u-over")
    .first()
    .tap({ position: { x: 1, y: 40 } });
  await expect.poll(() => page.locator(".readout").textContent()).toContain("2026-01-02");
});

test("of 1,000 metrics it draws only a page, and search reaches the rest", async () => {
  const metrics = Object.fromEntries(
    Array.from({ length: 1000 }, (_, index) => [`load/metric ${index}`, 100 + index]),
  );
  const page = await open(
    renderEntries(Array.from({ length: 30 }, (_, day) => createNightlyRunEntry(day, metrics))),
  );
  expect(await page.getByRole("status").textContent()).toBe("Showing 12 of 1,000 metrics");
  await page.getByRole("button", { name: "Show more" }).click();
  expect(await page.locator("canvas").count()).toBe(24);
  await page.getByLabel("Search metrics").fill("metric 999");
  expect(await page.locator(".readout").allTextContents()).toEqual([expect.stringMatching(/^1.099 s/)]);
});

test("user text is escaped, and one run is enough to draw", async () => {
  const names = [...HOSTILE_NAMES, "</script><script>throw new Error('ran')</script>", "__SCRIPTS__ $& $`"];
  const metrics = Object.fromEntries(names.map((name) => [`load/${name}`, { patch: 1, unit: name }]));
  const page = await open(renderEntries([createNightlyRunEntry(0, metrics)], undefined), PHONE);
  await saveScreenshot(page, "dashboard-one-run");
  expect(await getCardTitles(page)).toEqual(Object.keys(metrics));
  expect(await page.locator("img").count()).toBe(0);
  expect(await hasHorizontalOverflow(page)).toBe(false);
});
