import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { createStoredFiles } from "../src/commands/history/archive.ts";
import type { NightlyRun } from "../src/commands/history/entries.ts";
import { createBranchStore } from "../src/commands/history/stores/branch.ts";
import { createDirectoryStore } from "../src/commands/history/stores/directory.ts";
import type { Store, StoredFile } from "../src/commands/history/stores/store.ts";
import { EXIT_CODES } from "../src/result/verdicts.ts";
import { createRandom } from "../src/stats/random.ts";
import { computeMedian } from "../src/stats/summary.ts";
import { formatDuration } from "../src/util/format.ts";
import { formatMarkdownTable, type Row } from "../src/util/table.ts";
import { readTraces, shuffle } from "./changes/cases.ts";
import { OTAVA, runOtava } from "./changes/otava.ts";

const METRICS = 1000;
const RUN_COUNT = 1000;
/** Otava analyzes each series separately, so its total time is extrapolated from this many. */
const OTAVA_METRICS = 100;
const CLI = resolve(import.meta.dirname, "../dist/cli.js");

/**
 * Times the analysis, recording and dashboard of 1,000 metrics by 1,000 nightly runs of real cloud noise.
 * Every second metric has a 5% step.
 */
export async function main(): Promise<void> {
  const traces = await readTraces();
  const random = createRandom(1);
  const drawNoise = (metric: number): number[] =>
    shuffle(traces[Math.floor(metric / 2) % traces.length] ?? [], random);
  const references = Array.from({ length: METRICS }, (_, metric) => drawNoise(metric));
  const series = references.map((_, metric) => {
    const step = metric % 2 === 0 ? RUN_COUNT : random() * RUN_COUNT;
    return drawNoise(metric).map((value, runIndex) => value * (runIndex < step ? 1 : 1.05));
  });
  const files = Array.from({ length: RUN_COUNT }, (_, runIndex) =>
    createStoredFiles(createNightlyRun(runIndex, series, references)),
  ).flat();
  const directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  try {
    await createDirectoryStore(join(directory, "store")).add(files);
    printAnalysis(directory, series);
    await printRecording(directory, files);
    await printDashboard(directory);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

function createNightlyRun(runIndex: number, series: number[][], references: number[][]): NightlyRun {
  return {
    kind: "night",
    time: new Date(Date.UTC(2024, 0, 1 + runIndex)).toISOString(),
    commit: (runIndex + 1).toString(16).padEnd(40, "f"),
    reference: { label: "v1.0", commit: "0".repeat(40) },
    metrics: series.map((values, metric) => {
      const [patch, base] = [values[runIndex] as number, references[metric]?.[runIndex] as number];
      const estimate = patch / base - 1;
      const change = { estimate, low: 0.9 * estimate - 0.1, high: 1.1 * estimate + 0.1 };
      const settings = { unit: "ops/s", better: "higher", gates: true, threshold: 0.05 } as const;
      return {
        task: "load",
        name: `metric ${metric}`,
        ...settings,
        base,
        patch,
        change,
        band: [0.98 * patch, 1.02 * patch],
      };
    }),
    canaries: [
      { name: "cpu on local", unit: "ms", median: references[0]?.[runIndex] as number, range: 0.02 },
    ],
    platform: {},
  };
}

/** Times the whole process, including start-up and parsing. */
function runCli(cwd: string, ...args: string[]): { seconds: number; megabytes: number } {
  const started = performance.now();
  const hook = ["--import", join(import.meta.dirname, "changes/peak-memory.js")];
  const { status, stderr } = spawnSync(process.execPath, [...hook, CLI, ...args], {
    cwd,
    stdio: ["ignore", "ignore", "pipe"],
  });
  if (status !== EXIT_CODES.pass && status !== EXIT_CODES.regression) throw new Error(String(stderr));
  return {
    seconds: (performance.now() - started) / 1000,
    megabytes: Number(readFileSync(join(cwd, "peak-memory"), "utf8")) / 1024,
  };
}

function printAnalysis(directory: string, series: number[][]): void {
  const lines = series.map((values, metric) => values.map((value) => `metric ${metric},${value}`).join("\n"));
  writeFileSync(join(directory, "all.csv"), `series,value\n${lines.join("\n")}\n`);
  const otava = (runOtava(series.slice(0, OTAVA_METRICS)).seconds * METRICS) / OTAVA_METRICS;
  const measureRow = (title: string, ...args: string[]): Row => {
    const { seconds, megabytes } = runCli(directory, ...args);
    return [title, formatDuration(seconds), `${(otava / seconds).toFixed(1)}x`, `${megabytes.toFixed(0)} MB`];
  };
  printTable(
    ["1,000 metrics by 1,000 nights", "Time", "Faster than Otava", "Peak memory"],
    [
      [
        `${OTAVA}, change points alone, scaled up from ${OTAVA_METRICS} metrics`,
        formatDuration(otava),
        "1x",
        "",
      ],
      measureRow("`noisegate changes`", "changes", "all.csv"),
      measureRow(
        "`noisegate history report`: values and ratios, with causes and alerts",
        "history",
        "report",
        "--store",
        "store",
      ),
      measureRow(
        "`noisegate history dashboard`: the same, and the page",
        "history",
        "dashboard",
        "index.html",
        "--store",
        "store",
      ),
    ],
  );
}

async function printRecording(directory: string, files: readonly StoredFile[]): Promise<void> {
  const createLocalBranchStore = (repositoryPath: string): Store => {
    const runGit = (...args: string[]): unknown => execFileSync("git", args, { stdio: "ignore" });
    runGit("init", repositoryPath);
    runGit("-C", repositoryPath, "config", "uploadpack.allowFilter", "true");
    return createBranchStore(repositoryPath, "history");
  };
  const rows: Row[] = [];
  for (const [name, open] of Object.entries({
    Directory: createDirectoryStore,
    Branch: createLocalBranchStore,
  })) {
    const times: number[] = [];
    for (const size of [10, RUN_COUNT - 10]) {
      const store = open(join(directory, `${name}-${size}`));
      await store.add(files.slice(0, size));
      const trials: number[] = [];
      for (const runIndex of files.slice(size, size + 9)) {
        const started = performance.now();
        await store.add([runIndex]);
        trials.push(performance.now() - started);
      }
      times.push(computeMedian(trials));
    }
    rows.push([name, ...times.map((time) => `${time.toFixed(1)} ms`)]);
  }
  printTable(["Recording a nightly run", "After 10 nights", `After ${RUN_COUNT - 10}`], rows);
}

async function printDashboard(directory: string): Promise<void> {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const [page, file] = [await browser.newPage({ offline: true }), join(directory, "index.html")];
    const started = performance.now();
    await page.goto(pathToFileURL(file).href);
    await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))");
    const seconds = (performance.now() - started) / 1000;
    await page.locator("canvas").first().waitFor();
    printTable(
      ["Dashboard", "Size", "Open and drawn"],
      [
        [
          "1,000 metrics by 1,000 nights",
          `${(statSync(file).size / 1e6).toFixed(0)} MB`,
          formatDuration(seconds),
        ],
      ],
    );
  } finally {
    await browser.close();
  }
}

function printTable([first = "", ...titles]: readonly string[], rows: readonly Row[]): void {
  console.log(
    `${formatMarkdownTable([{ title: first }, ...titles.map((title) => ({ title, align: "right" as const }))], rows)}\n`,
  );
}
