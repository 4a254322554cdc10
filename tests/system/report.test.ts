import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { expect, onTestFinished, test } from "vitest";
import { studyFile } from "../../src/commands/study/from-csv.ts";
import { renderHtml } from "../../src/report/html/result-page.ts";
import { renderStudyHtml } from "../../src/report/html/study-page.ts";
import {
  findClippedLabels,
  hasHorizontalOverflow,
  PHONE,
  saveScreenshot,
  useBrowser,
  VIEWPORTS,
} from "../support/browser.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createReportCommand, createRepository } from "../support/repository.ts";
import {
  createHostileResult,
  createMetric,
  createMixedResult,
  createTestResult,
  HOSTILE_NAMES,
} from "../support/results.ts";
import { createCounterExpression, runStudy } from "../support/study.ts";

const open = useBrowser();
const HOSTILE = [
  ...HOSTILE_NAMES,
  "</script><script>alert(1)</script>",
  "__SCRIPTS__ $& __proto__",
  "w".repeat(400),
];
const createNoisyTask = (level: string) => ({
  run: createReportCommand(`$((${level} + ${createCounterExpression("n")} * 7 % 13))`),
  format: "json",
});

/** Presses `keys` on a chart, and returns its readout. */
async function getReadout(page, chart: RegExp, ...keys: string[]) {
  const element = page.getByRole("img", { name: chart }).first();
  for (const key of keys) await element.press(key);
  return element.locator("xpath=following-sibling::p").textContent();
}

test("a run's page draws the interval past the threshold, and every sample with the canaries beneath", async () => {
  const repository = createRepository({
    "noisegate.yml": { tasks: { load: createNoisyTask("$(cat cost)") } },
    cost: "400",
  });
  repository.write({ cost: "480" });
  const html = join(createTempDirectory(), "report.html");
  const { result } = await repository.run(["--html", html]);
  const page = await open(readFileSync(html, "utf8"));
  expect(await page.locator("h1").textContent()).toMatch(/^Regression: “load: cost” is [\d.]+% worse/);
  const [limit, span] = await Promise.all(
    [".limit", ".span"].map((part) => page.locator(part).first().boundingBox()),
  );
  expect(span.x).toBeGreaterThan(limit.x);
  const [first] = result.rounds[0].trials;
  expect(await getReadout(page, /every sample/, "Home")).toBe(
    `Trial 1: ${first.side} ${first.samples[0].value} ms (warm-up)`,
  );
  expect(await getReadout(page, /fraction of samples/, "End")).toMatch(/or better: base 100%, patch 100%$/);
  expect(await page.locator("canvas").count()).toBe(3);
  await saveScreenshot(page, "report-run");
});

test("the page of a timed run beside a CPU load describes the machine, at both widths", async () => {
  const load = spawn("sh", ["-c", "while :; do :; done"]);
  onTestFinished(() => void load.kill());
  const tasks = { count: { run: "i=0; while [ $i -lt $(cat n) ]; do i=$((i + 1)); done" } };
  const repository = createRepository({
    "noisegate.yml": { budget: "10s", threshold: "1%", tasks },
    n: "30",
  });
  repository.write({ n: "30 " });
  const { result } = await repository.run(["--base", "HEAD"]);
  for (const options of VIEWPORTS) {
    const page = await open(renderHtml(result), options);
    await saveScreenshot(page, `noisy-run-${options.viewport.width}`);
    expect(await page.getByText(/^Machine: /).textContent()).toMatch(/CPU speed on local/);
    expect(await page.locator(".metric summary").first().textContent()).toMatch(
      /\d (serial|lockstep) rounds/,
    );
    await page
      .locator(".metric")
      .first()
      .evaluate((element) => element.scrollIntoView());
    await saveScreenshot(page, `noisy-run-samples-${options.viewport.width}`);
    expect([await hasHorizontalOverflow(page), await findClippedLabels(page)]).toEqual([false, []]);
  }
});

test("an outlying row does not compress the chart, and long axis labels are not clipped", async () => {
  const samples = { base: [12_800_000, 12_900_000], patch: [13_700_000, 13_900_000] };
  const metrics = [
    createMetric("small", "regression", {
      unit: "",
      samples,
      change: { estimate: 0.07, low: 0.06, high: 0.08 },
    }),
    createMetric("huge", "regression", { change: { estimate: 6, low: 5.5, high: 6.5 } }),
  ];
  const page = await open(renderHtml(createTestResult("regression", metrics)), PHONE);
  const span = await page.locator(".changes .bar", { hasText: "small" }).locator(".span").boundingBox();
  expect(span.width).toBeGreaterThan(15);
  await page.locator("canvas").first().waitFor();
  expect(await findClippedLabels(page)).toEqual([]);
});

test("a discarded round is marked, and where higher is better the threshold lies on the left", async () => {
  const createRound = (base, patch, discardReason) => ({
    task: "load",
    kind: "measure",
    mode: "serial",
    setAside: discardReason,
    trials: Object.entries({ base, patch }).map(([side, value]) => ({
      side,
      samples: [{ name: "rate", value }],
      canaries: [{ host: "local", name: "CPU loop", value: discardReason ? 9 : 5 }],
    })),
  });
  const metric = createMetric("rate", "pass", {
    unit: "ops/s",
    better: "higher",
    samples: { base: [40, 42], patch: [41, 43] },
  });
  const rounds = [createRound(40, 41), createRound(20, 22, "CPU loop was slow"), createRound(42, 43)];
  const page = await open(renderHtml(createTestResult("pass", [metric], { rounds })), {
    colorScheme: "dark",
  });
  expect(await getReadout(page, /every sample/, "Home", "ArrowRight", "ArrowRight")).toBe(
    "Trial 3: base 20 ops/s (discarded and repeated: CPU loop was slow)",
  );
  expect(await getReadout(page, /fraction of samples/, "End")).toBe("43 ops/s or better: base 0%, patch 50%");
  const [limit, zero] = await Promise.all(
    [".limit", ".zero"].map((part) => page.locator(part).boundingBox()),
  );
  expect(limit.x).toBeLessThan(zero.x);
  await saveScreenshot(page, "report-dark");
});

test("a comparison's page has its samples, in the order given", async () => {
  const cwd = createTempDirectory();
  for (const [side, level] of Object.entries({ base: 100, patch: 80 })) {
    const samples = Array.from({ length: 12 }, (_, index) => ({
      name: "pack",
      value: level + (index % 5),
      unit: "ms",
    }));
    writeFileSync(join(cwd, side), JSON.stringify(samples));
  }
  const page = await open((await runCli(["compare", "base", "patch", "--html", "-"], { cwd })).stdout);
  expect(await getReadout(page, /every sample/, "End")).toBe("Sample 12: base 101 ms, patch 81 ms");
});

test("a study's page has each variant and cluster from minimum to maximum, and fits a phone", async () => {
  const variants = { usual: { env: { LEVEL: 60 } }, steady: { env: { LEVEL: 400 } } };
  const repository = createRepository({
    "noisegate.yml": { tasks: { load: createNoisyTask("LEVEL") }, study: { variants } },
  });
  const { study } = await runStudy(repository, ["--clusters", "3"]);
  const page = await open(renderStudyHtml(study));
  const labels = page.locator(".metric").first().locator(".rows .bar > :first-child");
  await labels.first().waitFor();
  const repeats = ["· repeat 1", "· repeat 2", "· repeat 3"];
  expect(await labels.allTextContents()).toEqual(["usual", ...repeats, "steady", ...repeats]);
  expect(await page.getByText("steady is the quietest.").count()).toBe(1);
  await saveScreenshot(page, "report-study");
  const phone = await open(renderStudyHtml(study), PHONE);
  expect(await hasHorizontalOverflow(phone)).toBe(false);
  await saveScreenshot(phone, "report-phone");
});

test("hostile names stay text in a result and in a study", async () => {
  const text = HOSTILE.join(" ");
  const file = join(createTempDirectory(), "samples.csv");
  const rows = HOSTILE.flatMap((series) =>
    [1, 2, 3, 4].map((value) => ({
      series,
      host: series + (value % 2),
      variant: HOSTILE[value % 2],
      unit: series,
      value,
    })),
  );
  writeFileSync(file, Papa.unparse(rows));
  const metrics = HOSTILE.map((name) =>
    createMetric(name, "regression", { unit: name, samples: { base: [1], patch: [2] } }),
  );
  const pages = [createHostileResult(text), createTestResult("regression", metrics)]
    .map(renderHtml)
    .concat(renderStudyHtml(await studyFile(file)));
  for (const html of pages) {
    const page = await open(html, PHONE);
    await page
      .locator("details")
      .evaluateAll((all) => all.map((element) => element.setAttribute("open", "")));
    await page.locator(".metric:last-child > :nth-child(2)").waitFor();
    expect(await page.locator("main").textContent()).toContain("</script><script>alert(1)</script>");
    expect(await page.locator("img, a, main script").count()).toBe(0);
    expect(await hasHorizontalOverflow(page)).toBe(false);
  }
});

test("thousands of metrics are shown a page at a time and can be searched, and a bare error has a page too", async () => {
  const many = Array.from({ length: 3000 }, (_, index) => createMetric(`query ${index}`, "pass"));
  const { metrics } = createMixedResult();
  const page = await open(renderHtml(createTestResult("regression", [...many, ...metrics])));
  expect(await page.locator(".metric").count()).toBe(40);
  await saveScreenshot(page, "report-many");
  await page
    .getByRole("button", { name: /Show more/ })
    .last()
    .click();
  expect(await page.locator(".metric").count()).toBe(80);
  await page.getByLabel("Search by name or verdict").fill("Query 2999");
  expect(await page.locator(".metric h3").allTextContents()).toEqual(["load: query 2999"]);

  const failed = await open(
    renderHtml(createTestResult("error", [], { error: { message: "The build failed.", output: "no rule" } })),
  );
  expect(await failed.locator("section").first().textContent()).toBe("ErrorThe build failed.no rule");
});
