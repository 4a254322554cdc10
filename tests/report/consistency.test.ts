import { join } from "node:path";
import { expect, test } from "vitest";
import { readTraces } from "../../bench/accuracy/traces.ts";
import { formatFigures } from "../../src/report/figures.ts";
import { renderHtml } from "../../src/report/html/result-page.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { renderTerminal } from "../../src/report/terminal.ts";
import { ROOT } from "../support/paths.ts";
import { checkReportsOnTrace } from "../support/report-properties.ts";
import { createMetric, createTestResult } from "../support/results.ts";

const renderAll = (result) =>
  [renderTerminal, renderMarkdown, renderJunit, renderHtml].map((render) => render(result));
const createRound = (task, mode) => ({ task, kind: "measure", mode, trials: [] });
const createUnaffectedMetric = (task) =>
  createMetric("time", "pass", {
    ...{ task, unaffected: true, rounds: 0, base: null, patch: null },
    change: { estimate: null, low: null, high: null },
  });

test("the printed values, interval, verdict and advice agree on the recorded traces", async () => {
  const traces = await readTraces(join(ROOT, "bench/accuracy/traces/shared-vm.csv"));
  expect(traces.length).toBeGreaterThan(0);
  for (const trace of traces) await checkReportsOnTrace(trace, 15);
});

test.each([
  ["pass", "lower", { low: -0.01, high: 0.0496 }, "-1.0% to +4.96%"],
  ["pass", "lower", { low: -0.01, high: 0.05 - 1e-9 }, "-1.0% to +4.999%"],
  ["inconclusive", "lower", { low: -0.01, high: 0.05 - 1e-9 }, "-1.0% to +5.0%"],
  ["regression", "lower", { low: 1e-7, high: 0.08 }, "+0.001% to +8.0%"],
  ["pass", "higher", { low: -0.0476, high: 0.01 }, "-4.76% to +1.0%"],
])(
  "rounding keeps the bounds of a %s (%s is better) on their side of the threshold",
  (verdict, better, bounds, expected) => {
    const metric = createMetric("time", verdict, { better, change: { estimate: 0, ...bounds } });
    expect(formatFigures(metric).interval).toBe(expected);
  },
);

test("a result of release 0.1.0 is shown with consistent figures and without its unsafe advice", () => {
  const stored = createMetric("time", "inconclusive", {
    ...{ base: 100, patch: 171, rounds: 5 },
    change: { estimate: 0.249, low: 0.115, high: 0.406 },
    needs: { threshold: 0.5 },
  });
  for (const report of renderAll(createTestResult("inconclusive", [stored]))) {
    expect(report).toContain("124.9 ms");
    expect(report).toContain(" 0% to +40.6%");
    expect(report).not.toMatch(/171 ms|threshold: 50|threshold of 50|set a threshold/);
  }
});

test("a regression with an estimate under the threshold says what is known, and states its level", () => {
  const change = { estimate: 0.037, low: 0.005, high: 0.073, level: 0.9943 };
  for (const report of renderAll(
    createTestResult("regression", [createMetric("time", "regression", { change })]),
  )) {
    expect(report).toContain("is slower by 0.5-7.3%; could not be shown to be under 5%");
    expect(report).toContain("99.4%");
  }
});

test("a verdict on the mean is labelled", () => {
  const metric = createMetric("time", "regression", { statistic: "mean" });
  for (const report of renderAll(createTestResult("regression", [metric]))) {
    expect(report).toContain("18.2% worse on average");
    expect(report).toContain("regression (mean)");
  }
});

test("each task's final mode is shown", () => {
  const rounds = [createRound("a", "lockstep"), createRound("a", "serial"), createRound("b", "concurrent")];
  const metrics = ["a", "b"].map((task) => createMetric("time", "pass", { task }));
  for (const report of renderAll(createTestResult("pass", metrics, { rounds }))) {
    expect(report).toMatch(/(mode|12[ |]*) serial.*(mode|12[ |]*) concurrent/s);
    expect(report).not.toMatch(/(mode|12[ |]*) lockstep/);
  }
});

test("unaffected metrics are named, and excluded from the geometric mean", () => {
  const measured = [0.5, 1, 0.25].map((ratio) =>
    createMetric(`m${ratio}`, "pass", {
      change: { estimate: ratio - 1, low: 0.9 * ratio - 1, high: 1.01 * ratio - 1, level: 0.95 },
    }),
  );
  const result = createTestResult("pass", [...measured, createUnaffectedMetric("docs")]);
  for (const report of renderAll(result)) {
    expect(report).toMatch(/Unaffected, so not measured: .docs., where both sides run identical code/);
    expect(report).toContain(
      "Geometric mean of 3 metrics in ms, where lower is better: -50.0% (-55.0% to -49.5% at 95%)",
    );
  }
  expect(renderTerminal(result)).toContain("Metrics: 3 pass, 1 unaffected");
});

test("the headline says when every metric is unaffected", () => {
  for (const report of renderAll(createTestResult("pass", ["a", "b"].map(createUnaffectedMetric)))) {
    expect(report).toContain("Pass: every gating metric is unaffected, so nothing was measured");
    expect(report).not.toContain("Geometric mean");
  }
});

test("the margins of independent tasks add in quadrature in the geometric mean", () => {
  const change = { estimate: 0, low: Math.expm1(-0.04), high: Math.expm1(0.04) };
  const metrics = [..."abcd"].map((task) => createMetric("time", "pass", { task, change }));
  expect(renderTerminal(createTestResult("pass", metrics))).toContain(": 0% (-2.0% to +2.0%)");
});

test("long names lose their shared prefix, which is stated once", () => {
  const prefix = "github.com/example/shop/internal/";
  const metrics = ["store.BenchmarkGet", "index.BenchmarkScan/a"].map((name) =>
    createMetric(prefix + name, "regression"),
  );
  for (const report of [renderTerminal, renderMarkdown, renderHtml].map((render) =>
    render(createTestResult("regression", metrics)),
  )) {
    expect(report).toContain("load: …store.BenchmarkGet");
    expect(report).toMatch(/start with .load: github.com\/example\/shop\/internal\/.\./);
  }
});
