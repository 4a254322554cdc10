import { describe, expect, it } from "vitest";
import { drawNormal } from "../../bench/go-results.ts";
import { createRandom, type Random } from "../../src/stats/random.ts";
import { getRunVerdict } from "../../src/verdict/rules.ts";
import { judgeUnpaired, type UnpairedMetric } from "../../src/verdict/unpaired/judge.ts";

function createMetric(base: number[], patch: number[], { role = "primary", name = "m", ...settings } = {}) {
  const all = { threshold: 0.05, gates: true, better: "lower", ...settings };
  return { task: "", name, unit: "ms", role, settings: all, samples: { base, patch } } as UnpairedMetric;
}
const judgeMetrics = (...metrics: UnpairedMetric[]) => judgeUnpaired([metrics]);
const judgeOneMetric = (...parameters: Parameters<typeof createMetric>) =>
  judgeMetrics(createMetric(...parameters))[0];
const generateList = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const createSpreadSamples = (centre: number, count = 10, spread = 0.01) =>
  generateList(count, (index) => centre * (1 + spread * (index / count - 0.5)));
const createConstantSamples = (value: number, count = 6) => generateList(count, () => value);

describe("one metric", () => {
  it.each([
    [100, "lower", { verdict: "pass", minor: undefined }],
    [102, "lower", { verdict: "pass", minor: true }],
    [110, "lower", { verdict: "regression" }],
    [110, "higher", { verdict: "improvement" }],
    [90, "higher", { verdict: "regression" }],
  ])("that goes from 100 to %i, where %s is better, gets %j", (patch, better, expected) => {
    const judged = judgeOneMetric(createSpreadSamples(100), createSpreadSamples(patch), { better });
    expect(judged).toMatchObject(expected);
    expect(judged.change.estimate).toBeCloseTo(patch / 100 - 1, 6);
    expect(judged.change.low).toBeLessThan(judged.change.estimate);
    expect(judged.change.high).toBeGreaterThan(judged.change.estimate);
  });

  it.each([
    [0, 0, "pass", 0],
    [3, 3, "pass", 0],
    [3, 4, "regression", 1 / 3],
    [100, 105, "regression", 0.05],
    [0, 1, "regression", null],
    [2, 0, "improvement", -1],
    [-10, -5, "regression", 1],
  ])("that is always %i and then always %i gets %s", (base, patch, verdict, estimate) => {
    expect(judgeOneMetric(createConstantSamples(base), createConstantSamples(patch))).toMatchObject({
      verdict,
      change: { estimate: estimate === null ? null : expect.closeTo(estimate, 9) },
    });
  });

  it.each([1, 2, 3, 4])("with %i samples a side asks for 5, however large the change", (count) => {
    const judged = judgeOneMetric(createSpreadSamples(100, count), createSpreadSamples(300, count));
    expect(judged).toMatchObject({ verdict: "inconclusive", needs: { rounds: 5 } });
    expect(judged.reason).toContain("at least 5");
  });

  it("that is too noisy names a sample count and a threshold that each decide it", () => {
    const judgeNoisyMetric = (count: number, settings = {}) =>
      judgeOneMetric(createSpreadSamples(100, count, 0.4), createSpreadSamples(100, count, 0.4), settings);
    const { verdict, needs } = judgeNoisyMetric(10);
    expect(verdict).toBe("inconclusive");
    expect(judgeNoisyMetric(needs.rounds).verdict).toBe("pass");
    expect(judgeNoisyMetric(10, { threshold: needs.threshold }).verdict).toBe("pass");
  });

  it("does not pass on ties where its values come in steps larger than the threshold", () => {
    expect(
      judgeOneMetric([9, 9, ...createConstantSamples(10, 18)], createConstantSamples(10, 20)).verdict,
    ).toBe("inconclusive");
    expect(
      judgeOneMetric([999, 999, ...createConstantSamples(1000, 18)], createConstantSamples(1000, 20)).verdict,
    ).toBe("pass");
  });

  it("is downgraded by outliers that only the patch has, but not by a single outlier or by shared outliers", () => {
    const createOutlierSamples = (outlierCount: number) => [
      ...createSpreadSamples(100, 20 - outlierCount),
      ...createConstantSamples(900, outlierCount),
    ];
    expect(judgeOneMetric(createOutlierSamples(0), createOutlierSamples(3))).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("3 of the patch"),
    });
    expect(judgeOneMetric(createOutlierSamples(0), createOutlierSamples(1)).verdict).toBe("pass");
    expect(judgeOneMetric(createOutlierSamples(2), createOutlierSamples(3)).verdict).toBe("pass");
  });

  it("does not pass where it pools five benchmarks and one of them is three times slower", () => {
    const poolBenchmarks = (centers: number[]) =>
      centers.flatMap((center) => createSpreadSamples(center, 40));
    const base = poolBenchmarks([1, 10, 100, 1e3, 1e4]);
    expect(judgeOneMetric(base, base).verdict).toBe("pass");
    expect(judgeOneMetric(base, poolBenchmarks([1, 30, 100, 1e3, 1e4]))).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("different benchmarks"),
    });
  });

  it("is new or removed where one side lacks it", () => {
    expect(judgeOneMetric([], [4, 6])).toMatchObject({ verdict: "new", base: null, patch: 5 });
    expect(judgeOneMetric([4, 6], [])).toMatchObject({ verdict: "removed", base: 5, patch: null });
  });
});

describe("a patch whose requests fail", () => {
  it.each([
    ["always", createConstantSamples(90, 20), "regression"],
    ["in one run of twenty", [50, ...createConstantSamples(100, 19)], "inconclusive"],
  ])("%s does not pass, though it is faster", (_, patch, verdict) => {
    const success = { name: "success", role: "success", better: "higher", threshold: 0.001 };
    const metrics = judgeMetrics(
      createMetric(createSpreadSamples(100), createSpreadSamples(50)),
      createMetric(createConstantSamples(100, 20), patch, success),
    );
    expect(metrics.map((judged) => judged.verdict)).toEqual(["inconclusive", verdict]);
  });
});

const NOISES: Record<string, (random: Random) => number> = {
  normal: (random) => 0.05 * drawNormal(random),
  "heavy-tailed": (random) => Math.min(5, Math.abs(0.02 * Math.tan(Math.PI * random()))),
  "two-humped": (random) => (random() < 0.5 ? 0 : 0.3) + 0.002 * drawNormal(random),
};

describe.each(Object.entries(NOISES))("under %s noise", (_, noise) => {
  const random = createRandom(7);
  const drawSamples = (count: number, factor = 1) =>
    generateList(count, () => 100 * factor * Math.exp(noise(random)));
  const measureRate = (runs: number, happens: () => boolean) =>
    generateList(runs, happens).filter(Boolean).length / runs;

  it.each([
    [1, 10, 3000],
    [20, 5, 1000],
  ])("%i unchanged metrics with %i samples fail at most 1 run in 100", (metrics, count, runs) => {
    const simulateRun = () =>
      getRunVerdict(
        judgeMetrics(...generateList(metrics, () => createMetric(drawSamples(count), drawSamples(count)))),
      );
    expect(measureRate(runs, () => simulateRun() === "regression")).toBeLessThanOrEqual(0.01);
  });

  it.each([
    [4, 4],
    [20, 20],
    [5, 30],
  ])("a slowdown of the threshold passes at most 5 times in 100 with %i and %i samples", (base, patch) => {
    const isPassing = () =>
      getRunVerdict([judgeOneMetric(drawSamples(base), drawSamples(patch, 1.05))]) === "pass";
    expect(measureRate(1000, isPassing)).toBeLessThanOrEqual(0.05);
  });
});

describe("among 2,000 unchanged metrics", () => {
  it.each([5, 10, 20])("with %i samples, those that doubled or halved are found, and no other", (count) => {
    const random = createRandom(count);
    const drawSamples = (factor: number) =>
      generateList(count, () => factor * Math.exp(0.02 * drawNormal(random)));
    const factors = [...createConstantSamples(1, 2000), 2, 0.5, 2, 2];
    const flagged = judgeMetrics(
      ...factors.map((factor) => createMetric(drawSamples(1), drawSamples(factor))),
    ).flatMap(({ verdict, minor }, index) =>
      minor || /regression|improvement/.test(verdict) ? [`${index} ${verdict}`] : [],
    );
    expect(flagged).toEqual(["2000 regression", "2001 improvement", "2002 regression", "2003 regression"]);
  });
});
