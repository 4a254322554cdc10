import { expect, test } from "vitest";
import { renderHtml } from "../../src/report/html/result-page.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { classifyLargeChange } from "../../src/report/large-changes.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { renderTerminal } from "../../src/report/terminal.ts";
import { createMetric, createTestResult } from "../support/results.ts";

const NO_CHANGE_ESTIMATE = { estimate: null, low: null, high: null };

function createMemoryMetric(fields) {
  return createMetric("peak memory", fields.verdict ?? "inconclusive", { gates: false, ...fields });
}

test("every renderer names a 20x rise in a non-gating metric, and the run still passes", () => {
  const memory = createMemoryMetric({ change: { estimate: 19, low: 16, high: 27 } });
  const result = createTestResult("pass", [createMetric("wall time", "pass"), memory]);
  const [visibleMarkdown] = renderMarkdown(result).split("<details");
  for (const report of [visibleMarkdown, renderTerminal(result), renderJunit(result), renderHtml(result)]) {
    expect(report).toMatch(/Pass: .*peak memory.{1,2} is 1,900% worse/);
    expect(report).toMatch(/much worse \(does not gate\)/);
  }
  expect(visibleMarkdown).not.toContain("Nothing to do");
  expect(renderJunit(result)).not.toContain("<failure");
});

test.each([
  ["a wide interval", { change: { estimate: 1, low: -0.2, high: 4 } }, undefined],
  [
    "a small regression",
    { verdict: "regression", change: { estimate: 0.1, low: 0.08, high: 0.12 } },
    undefined,
  ],
  ["a large regression", { verdict: "regression", change: { estimate: 0.5, low: 0.1, high: 1 } }, "worse"],
  [
    "a change under a wide threshold",
    { threshold: 1, change: { estimate: 0.5, low: 0.4, high: 0.6 } },
    undefined,
  ],
  ["a fall in a rate", { better: "higher", change: { estimate: -0.5, low: -0.6, high: -0.4 } }, "worse"],
  ["a fall in a cost", { change: { estimate: -0.5, low: -0.6, high: -0.4 } }, "better"],
  [
    "a rise from zero",
    { change: NO_CHANGE_ESTIMATE, samples: { base: [0, 0, 0], patch: [9, 8, 9] } },
    "worse",
  ],
  [
    "overlapping samples",
    { change: NO_CHANGE_ESTIMATE, samples: { base: [0, 0, 0], patch: [9, 0, 9] } },
    undefined,
  ],
])("classifyLargeChange: %s", (_, fields, expected) => {
  expect(classifyLargeChange(createMemoryMetric(fields))).toBe(expected);
});
