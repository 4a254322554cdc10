import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Metric } from "../../src/result/metric.ts";
import { createRandom } from "../../src/stats/random.ts";
import { judgeUnpaired } from "../../src/verdict/unpaired/judge.ts";
import { createNoise, createSample, runScripted } from "../support/scripted.ts";

const scenarios = fc.record({
  seed: fc.nat(),
  better: fc.constantFrom("lower", "higher"),
  factor: fc.constantFrom(0.6, 0.97, 1, 1.02, 1.04, 1.05, 1.1, 1.25),
  deviation: fc.constantFrom(0.002, 0.02, 0.1, 0.3),
  outlierRate: fc.constantFrom(0, 0, 0.05, 0.3),
  roundCount: fc.integer({ min: 3, max: 40 }),
});

function createTrial({ seed, better, factor, deviation, outlierRate }) {
  const [drawNoise, random] = [createNoise(deviation, seed), createRandom(-seed)];
  return (side) => {
    const time = drawNoise() * (side === "patch" ? factor * (random() < outlierRate ? 2 : 1) : 1);
    return better === "lower" ? time : 1 / time;
  };
}

function expectConsistent({ base, patch, change, better, threshold, verdict, minor, needs, rounds }: Metric) {
  expect(patch / base - 1).toBeCloseTo(change.estimate, 10);
  expect(change.level).toBeGreaterThan(0.94);
  const toSlowdown = (value) => (better === "lower" ? value : 1 / (1 + value) - 1);
  const [low, high] = [change.low ?? -1, change.high ?? Infinity].map(toSlowdown).sort((a, b) => a - b);
  const estimate = toSlowdown(change.estimate);
  expect(low <= estimate && estimate <= high).toBe(true);
  if (needs?.threshold !== undefined) expect(low <= 0 && estimate < threshold / 2 && rounds >= 10).toBe(true);
  if (verdict === "pass") expect(minor === true).toBe(low > 0);
  if (high < threshold - 1e-8) return "pass";
  return low > 0 && estimate >= threshold / 2 ? "regression" : "inconclusive";
}

test("run: the values, the interval, the verdict and the advice agree", async () => {
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const { seed, better, roundCount } = scenario;
    const measureTrial = createTrial(scenario);
    const { metric } = await runScripted(
      ({ side }) => ({ samples: [createSample(measureTrial(side), { better })] }),
      {
        seed,
        budget: 2 * roundCount + 2,
      },
    );
    expect(metric.verdict.replace("improvement", "pass")).toBe(expectConsistent(metric));
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

test("compare: the values, the interval, the verdict and the advice agree", async () => {
  const property = fc.property(scenarios, (scenario) => {
    const measureTrial = createTrial({ ...scenario, outlierRate: 0 });
    const measureSide = (side) => Array.from({ length: scenario.roundCount }, () => measureTrial(side));
    const settings = { threshold: 0.05, gates: true, better: scenario.better };
    const samples = { base: measureSide("base"), patch: measureSide("patch") };
    const [metric] = judgeUnpaired([
      [{ task: "", name: "time", unit: "", role: "primary", settings, samples }],
    ]);
    expect(metric.verdict.replace("improvement", "pass")).toBe(expectConsistent(metric));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a slowdown in a third of the trials is reported as a change of the mean", async () => {
  const drawNoise = createNoise(0.005);
  const { metric } = await runScripted(
    ({ side, round }) => drawNoise() * (side === "patch" && round % 3 === 0 ? 2 : 1),
  );
  expect(metric).toMatchObject({ verdict: "regression", statistic: "mean" });
  expect(metric.change.estimate).toBeCloseTo(1 / 3, 1);
});

test("slowed trials that leave the mean under the threshold pass", async () => {
  const drawNoise = createNoise(0.002);
  const { verdict } = await runScripted(
    ({ side, round }) => drawNoise() * (side === "patch" && round % 4 === 0 ? 1.12 : 1),
  );
  expect(verdict).toBe("pass");
});

test("an early speed-up that later rounds contradict is not reported", async () => {
  const [drawNoise, drawLargeNoise] = [createNoise(0.005), createNoise(0.1, 2)];
  const { metric } = await runScripted(({ side, round }) => ({
    samples: [
      createSample(drawNoise() * (side === "patch" && round <= 3 ? 0.56 : 1)),
      createSample(drawLargeNoise(), { name: "noisy" }),
    ],
  }));
  expect(metric.verdict).toBe("pass");
  expect(Math.abs(metric.change.estimate)).toBeLessThan(0.01);
});
