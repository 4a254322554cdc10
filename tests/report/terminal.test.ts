import { PassThrough } from "node:stream";
import { expect, test, vi } from "vitest";
import { STATUSES } from "../../src/report/rows.ts";
import { renderTerminal } from "../../src/report/terminal.ts";
import { formatMetricName } from "../../src/result/metric-name.ts";
import { createProgress } from "../../src/util/progress.ts";
import {
  createHostileResult,
  createMetric,
  createMixedResult,
  createTestResult,
  HOSTILE_NAMES,
} from "../support/results.ts";

function captureProgress(emit, isTTY = false) {
  const stream = Object.assign(new PassThrough({ encoding: "utf8" }), { isTTY });
  emit(createProgress(stream));
  return stream.read();
}

test("the report ends on its verdict", async () => {
  await expect(renderTerminal(createMixedResult())).toMatchFileSnapshot("fixtures/terminal.txt");
});

test.each([
  ["go[store.BenchmarkGet]", "shop/store.BenchmarkGet B/op", "go: shop/store.BenchmarkGet B/op"],
  ["go[CPUS=2][BenchmarkGet]", "shop.BenchmarkGet", "go[CPUS=2]: shop.BenchmarkGet"],
  ["core[out/bench BM_Get]", "BM_Get", "core[out/bench]: BM_Get"],
  ["load[N=1]", "get/N=10", "load[N=1]: get/N=10"],
])("the task %s and the metric %s are named %s", (task, name, expected) => {
  expect(formatMetricName({ ...createMixedResult().metrics[0], task, name })).toBe(expected);
});

test("the machine line names one disturbance, and reports an untuned host", () => {
  const result = createMixedResult();
  result.health.disturbances = ["load rose", "disk fell", "sleep rose"];
  result.hosts[0].fingerprint.tuned = false;
  expect(renderTerminal(result)).toMatch(/load rose \(and 2 more disturbances\); not tuned\./);
});

test("no two kinds of row share a symbol", () => {
  const symbols = Object.values(STATUSES).flatMap(({ symbol, emoji }) => [symbol, emoji]);
  expect(new Set(symbols).size).toBe(symbols.length);
});

test.each(HOSTILE_NAMES)("user text cannot inject terminal escapes or workflow commands: %j", (text) => {
  const progress = captureProgress(({ step, note, update }) => {
    step(text);
    note(text);
    update({ task: text, rounds: 1, undecided: 1, elapsed: 1 });
  });
  for (const line of `${renderTerminal(createHostileResult(text))}${progress}`.split("\n")) {
    expect(line).not.toMatch(/^\s*::|##\[|[\p{Cc}\p{Bidi_Control}]/u);
  }
});

test("one regression among 100,000 metrics gets a short report that names it", () => {
  const metrics = Array.from({ length: 100_000 }, (_, index) =>
    createMetric(`m${index}`, index === 77_777 ? "regression" : "pass"),
  );
  const report = renderTerminal(createTestResult("regression", metrics));
  expect(report).toMatch(/✗ +load: m77777.*\n99,999 metrics not shown/);
  expect(report.split("\n").length).toBeLessThan(15);
});

test("progress in a log is a few plain lines, with each task's last", () => {
  const log = captureProgress(({ step, update, done }) => {
    step("Building the base");
    update({ task: "load", rounds: 0, undecided: 0, elapsed: 0 });
    for (let rounds = 1; rounds <= 20; rounds++)
      update({ task: "load", rounds, undecided: rounds < 20 ? 2 : 0, elapsed: rounds });
    done();
  });
  expect(log.split("\n")).toEqual([
    "Building the base",
    "[0s] load: warming up",
    "[15s] load: 15 rounds, 2 metrics undecided",
    "[20s] load: 20 rounds, decided",
    "",
  ]);
});

test("progress in a terminal redraws one line, and erases it at the end", () => {
  vi.stubEnv("TERM", "xterm");
  const drawn = captureProgress(({ update, done }) => {
    for (const rounds of [1, 2]) update({ task: "load", rounds, undecided: 1, elapsed: rounds });
    done();
  }, true);
  vi.unstubAllEnvs();
  expect(
    drawn
      .split("\u001b[2K")
      .map((part) => /\d round/.exec(part)?.[0])
      .filter(Boolean),
  ).toEqual(["1 round", "2 round"]);
  expect(drawn.slice(drawn.indexOf("2 rounds"))).toContain("\u001b[2K");
});
