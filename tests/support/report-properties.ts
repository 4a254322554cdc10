import * as fc from "fast-check";
import { expect } from "vitest";
import type { Trace } from "../../bench/accuracy/traces.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import type { Result } from "../../src/result/result.ts";
import { judgeUnpaired } from "../../src/verdict/unpaired/judge.ts";
import { createTestResult } from "./results.ts";
import { createSample, runScripted } from "./scripted.ts";

const THRESHOLD = 0.05;
const parseNumber = (text: string) => Number.parseFloat(text.replaceAll(",", ""));

/** Checks the comment of a one-metric result from its printed text alone, as a reader would. */
export function expectConsistentReport(result: Result) {
  const [{ better, rounds, reason }] = result.metrics;
  const comment = renderMarkdown(result);
  const [header, , row] = comment.match(/^\|.*/gm).map((line) => line.split("|").map((cell) => cell.trim()));
  const cells = Object.fromEntries(header.map((title, index) => [title, row[index]]));
  const [base, patch, change] = [cells.Base, cells.Patch, cells.Change].map(parseNumber);
  // Each value has four significant digits, and the change has one decimal.
  expect(Math.abs(patch / base - 1 - change / 100)).toBeLessThan(
    0.001 * (patch / base) + 0.0006 * Math.max(1, change / 100),
  );

  const bounds = cells.Interval.split(" to ").map((bound) => parseNumber(bound) / 100);
  if (cells.Interval.endsWith("or more")) bounds.push(Infinity);
  if (cells.Interval.endsWith("or less")) bounds.push(-1);
  if (cells.Interval === "–") bounds.splice(0, 1, -1, Infinity);
  else expect(parseNumber(cells.Level)).toBeGreaterThanOrEqual(94);
  const toSlowdown = (value) => (better === "lower" ? value : 1 / (1 + value) - 1);
  const [low, high] = bounds.map(toSlowdown).sort((a, b) => a - b);
  const estimate = toSlowdown(change / 100);
  const isRegression = high >= THRESHOLD && low > 0 && estimate >= THRESHOLD / 2;
  if (/regression/.test(cells.Verdict)) expect(isRegression, comment).toBe(true);
  else if (!/inconclusive/.test(cells.Verdict)) expect(high, comment).toBeLessThan(THRESHOLD);
  else {
    expect(isRegression, comment).toBe(false);
    // An interval under the threshold is inconclusive only for a reason that the comment states.
    if (high < THRESHOLD) expect(reason, comment).toBeDefined();
  }
  if (isRegression && estimate < THRESHOLD) expect(comment).toContain("could not be shown to be under 5%");
  if (/threshold: |pass a threshold|set a threshold/.test(comment))
    expect(low <= 0 && estimate < THRESHOLD / 2 && rounds >= 10, comment).toBe(true);
}

/** Replays random windows of `trace`, with a planted slowdown, through `run`'s verdict and `compare`'s. */
export async function checkReportsOnTrace({ better, hosts }: Trace, numRuns: number) {
  const scenarios = fc.record({
    hostIndex: fc.constantFrom(...hosts.keys()),
    start: fc.nat(),
    slowdown: fc.constantFrom(-0.2, 0, 0.02, 0.035, 0.05, 0.1, 0.25),
    roundCount: fc.integer({ min: 4, max: 40 }),
  });
  const property = fc.asyncProperty(scenarios, async ({ hostIndex, start, slowdown, roundCount }) => {
    const values = hosts[hostIndex];
    let position = start;
    const drawSideValue = (side) =>
      values[position++ % values.length] *
      (side === "patch" ? (1 + slowdown) ** (better === "lower" ? 1 : -1) : 1);
    const { verdict, metrics, plan, log } = await runScripted(
      ({ side }) => ({ samples: [createSample(drawSideValue(side), { better, unit: "units" })] }),
      { seed: start, budget: 2 * roundCount + 2 },
    );
    expectConsistentReport(createTestResult(verdict, metrics, { plan, rounds: log }));

    const measureSide = (side) => Array.from({ length: roundCount }, () => drawSideValue(side));
    const samples = { base: measureSide("base"), patch: measureSide("patch") };
    const settings = { threshold: THRESHOLD, gates: true, better };
    const compared = judgeUnpaired([
      [{ task: "", name: "value", unit: "units", role: "primary", settings, samples }],
    ]);
    const comparedVerdict = compared[0].verdict === "improvement" ? "pass" : compared[0].verdict;
    expectConsistentReport(createTestResult(comparedVerdict, compared, { kind: "compare", plan: undefined }));
  });
  await fc.assert(property, { seed: 1, numRuns });
}
