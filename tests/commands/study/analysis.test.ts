import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { analyzeStudy } from "../../../src/commands/study/analysis.ts";
import { computeAnova } from "../../../src/stats/anova.ts";
import { estimateRate } from "../../../src/stats/estimates.ts";
import { createRandom } from "../../../src/stats/random.ts";

const random = createRandom(5);
const drawNormal = () => normalQuantile(random(), 0, 1);

function createSamples(variant, { level = 100, within = 0.02, between = 0, clusters = 5, trials = 5 } = {}) {
  return {
    ...{ name: "copy", variant, unit: "MB/s", better: "higher", kind: "gating", separateMachines: true },
    clusters: Array.from({ length: clusters }, (_, index) => {
      const own = level * (1 + between * drawNormal());
      return {
        name: `${variant}-${index}`,
        values: Array.from({ length: trials }, () => own + level * within * drawNormal()),
      };
    }),
  };
}
const createStudy = (...all) => analyzeStudy(all, new Map(), { baseline: all[0].variant });
const measureRate = (check) => Array.from({ length: 400 }, check).filter(Boolean).length / 400;

test("F and p do not depend on the unit, the origin or the order of the groups", async () => {
  const group = fc.uniqueArray(fc.integer({ min: 0, max: 1000 }), { minLength: 2, maxLength: 6 });
  await fc.assert(
    fc.property(fc.array(group, { minLength: 2, maxLength: 6 }), (groups) => {
      const { f, p } = computeAnova(groups);
      const moved = computeAnova(groups.toReversed().map((one) => one.map((value) => 1e9 + value * 8)));
      expect(moved.f).toBeCloseTo(f, 5);
      expect(moved.p).toBeCloseTo(p, 5);
    }),
    { seed: 1 },
  );
});

test("identical hosts are rarely reported as different, and different hosts never as identical", () => {
  const getHostEffect = (between) => createStudy(createSamples("a", { between })).series[0].hostEffect.answer;
  expect(measureRate(() => getHostEffect(0) === "yes")).toBeLessThan(0.03);
  expect(measureRate(() => getHostEffect(0) === "no")).toBeGreaterThan(0.4);
  expect(measureRate(() => getHostEffect(0.1) === "yes")).toBeGreaterThan(0.95);
  expect(measureRate(() => getHostEffect(0.1) === "no")).toBeLessThan(0.01);
});

test("the variation within and between clusters is recovered", () => {
  const [noise] = createStudy(createSamples("a", { within: 0.03, between: 0.04, clusters: 2000 })).series;
  expect([noise.cvWithin, noise.cvBetween, noise.cv]).toEqual(
    [0.03, 0.04, 0.05].map((cv) => expect.closeTo(cv, 2)),
  );
  expect(noise.hostEffect.share).toBeCloseTo(0.64, 1);
});

test.each([0, 0.04])(
  "with hosts %d apart, intervals hold the truth and equal variants are seldom ranked",
  (between) => {
    const rankVariants = () =>
      createStudy(createSamples("a", { between }), createSamples("b", { between, level: 150 })).rankings[0]
        .variants;
    const containsValue = ({ low, high }, truth) => low <= truth && truth <= high;
    expect(
      measureRate(() =>
        containsValue(rankVariants().find(({ variant }) => variant === "a").cv, Math.hypot(0.02, between)),
      ),
    ).toBeGreaterThan(0.9);
    expect(
      measureRate(() => containsValue(rankVariants().find(({ variant }) => variant === "b").speed, 1.5)),
    ).toBeGreaterThan(0.92);
    expect(measureRate(() => rankVariants()[1].rank > 1)).toBeLessThan(0.06);
  },
);

test("a variant with a third of the noise is ranked first in a study of 5 by 5", () => {
  const isFirst = () => {
    const [first, second] = createStudy(createSamples("loud", { within: 0.06 }), createSamples("quiet"))
      .rankings[0].variants;
    return first.variant === "quiet" && second.rank === 2;
  };
  expect(measureRate(isFirst)).toBeGreaterThan(0.85);
});

test("variants on the same clusters are compared pairwise, so host variation does not widen the interval", () => {
  const slow = createSamples("slow", { between: 0.2 });
  const clusters = slow.clusters.map(({ name, values }) => ({
    name,
    values: values.map((value) => value * 1.02),
  }));
  const { variants } = createStudy(slow, { ...slow, variant: "fast", clusters }).rankings[0];
  expect(variants.find(({ variant }) => variant === "fast").speed.low).toBeCloseTo(1.02);
});

test("no false alarm in 20 runs still gives an upper bound of 16%", () => {
  expect(estimateRate(0, 20)).toEqual({ estimate: 0, low: 0, high: expect.closeTo(0.161, 3) });
});
