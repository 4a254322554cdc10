import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  findClippedLabels,
  hasHorizontalOverflow,
  saveScreenshot,
  useBrowser,
  VIEWPORTS,
} from "../support/browser.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, SHARED_DATA } from "../support/paths.ts";

const open = useBrowser();
const CRC_FILES = ["old", "new"].map((side) => join(SHARED_DATA, `formats/go/crc-${side}.txt`));
const renderPage = async (...args: string[]) =>
  (await runCli([...args, "--html", "-"], { cwd: createTempDirectory() })).stdout;

describe.each(VIEWPORTS)("at $viewport.width px", (options) => {
  const { width } = options.viewport;

  test("a comparison begins with its regressions, whose intervals are legible and lead to their samples", async () => {
    const page = await open(await renderPage("compare", ...CRC_FILES), options);
    await saveScreenshot(page, `crc-${width}`);
    expect(await page.locator("section p").first().textContent()).toMatch(/^✗ /);
    const row = page.locator(".changes .rows .bar").first();
    const [span, point] = await Promise.all(
      [".span", ".point"].map((part) => row.locator(part).boundingBox()),
    );
    expect(span.width).toBeGreaterThan(4 * point.width);

    const lastName = page.locator(".changes .rows button").last();
    await lastName.scrollIntoViewIfNeeded();
    const axis = await page.locator(".changes .tick").boundingBox();
    expect(axis.y).toBeGreaterThanOrEqual(0);
    await saveScreenshot(page, `crc-scrolled-${width}`);
    await lastName.click();
    const card = page.locator(".metric:focus-within");
    expect(await card.locator("h3").textContent()).toContain(
      (await lastName.textContent()).replace(/.*…/, ""),
    );
    await card.locator("canvas").first().waitFor();
    await saveScreenshot(page, `crc-samples-${width}`);

    await page.getByLabel("Search by name or verdict").fill("regression koopman");
    const badges = await page.locator(".metric .badge").allTextContents();
    expect(badges.length).toBeGreaterThan(0);
    expect(badges.filter((badge) => !badge.startsWith("regression"))).toEqual([]);
    expect(await page.locator(".changes .rows .bar").count()).toBe(badges.length);
    expect([await hasHorizontalOverflow(page), await findClippedLabels(page)]).toEqual([false, []]);
  });

  test("a study names its noisiest series and slow hosts, in a sortable table whose names and header stay in view", async () => {
    const page = await open(
      await renderPage("study", "--from", join(SHARED_DATA, "noise/ec2-instances.csv")),
      options,
    );
    await saveScreenshot(page, `study-${width}`);
    const names = page.locator("td.name");
    expect(await page.getByText(/^Noisiest: /).textContent()).toContain(
      `Noisiest: ${await names.first().textContent()} `,
    );
    expect(await page.getByText(/^Slow host i-/).count()).toBeGreaterThan(0);
    const getRanges = async () =>
      (await page.locator("td:nth-child(5)").allTextContents()).map((text) =>
        Number.parseFloat(text.replace(",", "")),
      );
    const ranges = await getRanges();
    expect(ranges).toEqual(ranges.toSorted((a, b) => b - a));
    await page.getByRole("button", { name: /^Range/ }).click();
    expect(await getRanges()).toEqual(ranges.toReversed());

    const region = page.getByRole("region", { name: "Noise" });
    await region.evaluate((element) => element.scrollTo(9999, 9999));
    const [frame, name, header] = await Promise.all(
      [region, names.last(), page.locator("th").last()].map((locator) => locator.boundingBox()),
    );
    expect([Math.round(name.x - frame.x), Math.round(header.y - frame.y)]).toEqual([0, 0]);
    await saveScreenshot(page, `study-scrolled-${width}`);
    await page
      .locator(".metric")
      .first()
      .evaluate((element) => element.scrollIntoView());
    await saveScreenshot(page, `study-samples-${width}`);
    expect([await hasHorizontalOverflow(page), await findClippedLabels(page)]).toEqual([false, []]);
  });

  test("an imported history lists what got slower, and disables the scale that needs a reference", async () => {
    const cwd = createTempDirectory();
    const source = join(SHARED_DATA, "history/github-action-benchmark.data.js");
    await runCli(["history", "import", source, "--store", "store"], { cwd });
    await runCli(["history", "dashboard", "index.html", "--store", "store"], { cwd });
    const page = await open(readFileSync(join(cwd, "index.html"), "utf8"), options);
    await saveScreenshot(page, `imported-${width}`);
    expect(await page.getByLabel("Scale").isDisabled()).toBe(true);
    const link = page.locator(".slowdowns a").first();
    await link.click();
    await expect
      .poll(() => page.locator(".metrics h3").allTextContents())
      .toEqual([await link.textContent()]);
    await saveScreenshot(page, `imported-metric-${width}`);
    expect([await hasHorizontalOverflow(page), await findClippedLabels(page)]).toEqual([false, []]);
  });
});
