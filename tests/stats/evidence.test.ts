import * as fc from "fast-check";
import { expect, test } from "vitest";
import { computeMinRoundsToFail } from "../../src/stats/alarm.ts";
import { computeRankDifferences, createRankEvidence } from "../../src/stats/ranks.ts";
import { computeLogRatio } from "../../src/stats/ratio.ts";
import { createEvidence } from "../../src/stats/sequential.ts";
import { computeSignFlipPValue } from "../../src/stats/sign-flip.ts";
import { convertTToZ, convertZToT } from "../../src/stats/student.ts";
import { computeMedian, computeSum } from "../../src/stats/summary.ts";
import { createNoise } from "../support/scripted.ts";

const settings = { seed: 1, numRuns: 200 };
const anyValue = fc.oneof(
  fc.integer({ min: -2, max: 3 }),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
);
const createPairsArbitrary = (value: fc.Arbitrary<number>, minLength = 3) =>
  fc
    .array(fc.tuple(value, value), { minLength, maxLength: 20 })
    .map((rounds) => ({ base: rounds.map(([base]) => base), patch: rounds.map(([, patch]) => patch) }));

test("Student's t is close to its tables, and never narrower at the boundary of a pass", () => {
  // The one-sided 0.1% critical values, which correspond to z = 3.090.
  for (const [degreesOfFreedom, tabled] of [
    [2, 22.327],
    [5, 5.893],
    [10, 4.144],
    [60, 3.232],
  ] as const) {
    expect(convertTToZ(tabled, degreesOfFreedom)).toBeGreaterThan(2.95);
    expect(convertTToZ(tabled, degreesOfFreedom)).toBeLessThan(3.092);
    expect(convertZToT(convertTToZ(tabled, degreesOfFreedom), degreesOfFreedom)).toBeCloseTo(tabled, 6);
  }
});

test("swapping the sides changes only the sign of a log ratio", async () => {
  await fc.assert(
    fc.property(anyValue, anyValue, (a, b) => Math.abs(computeLogRatio(a, b) + computeLogRatio(b, a)) < 1e-9),
    settings,
  );
});

test("rank differences agree with counting", async () => {
  await fc.assert(
    fc.property(createPairsArbitrary(fc.integer({ min: -4, max: 4 })), ({ base, patch }) => {
      const computeRank = (cost: number) =>
        computeSum([...base, ...patch].map((other) => Math.sign(cost - other) / 2));
      const counted = base.map((cost, index) => computeRank(patch[index] as number) - computeRank(cost));
      expect([...computeRankDifferences({ base, patch })]).toEqual(counted);
    }),
    settings,
  );
});

test("the sign-flip p-value agrees with enumerating every sign", async () => {
  const halves = fc.array(
    fc.integer({ min: -12, max: 12 }).map((n) => n / 2),
    { maxLength: 9 },
  );
  await fc.assert(
    fc.property(halves, (terms) => {
      const totals = terms.reduce((all, term) => all.flatMap((total) => [total + term, total - term]), [0]);
      expect(computeSignFlipPValue(terms)).toBe(
        totals.filter((total) => total >= computeSum(terms)).length / totals.length,
      );
    }),
    settings,
  );
});

test("many terms use a tail that is no lighter than the exact one", () => {
  const terms = Array.from({ length: 48 }, (_, index) => (index % 5 === 0 ? -1 : 1) * (index + 1));
  const ratio = computeSignFlipPValue([...terms, 0.5]) / computeSignFlipPValue(terms);
  expect(ratio).toBeGreaterThan(1);
  expect(ratio).toBeLessThan(3);
});

test("the estimate from ranks is the median of all ratios of a patch trial to a base trial", () => {
  const next = createNoise(0.1);
  const [base, patch] = [Array.from({ length: 12 }, next), Array.from({ length: 12 }, () => 1.2 * next())];
  const ratios = base.flatMap((from) => patch.map((to) => Math.log(to / from)));
  expect(createRankEvidence({ base, patch }).estimate()).toBeCloseTo(computeMedian(ratios), 6);
});

test("any values give an estimate between its bounds, and never NaN", async () => {
  await fc.assert(
    fc.property(createPairsArbitrary(anyValue), fc.boolean(), (pairs, clocked) => {
      const evidence = createEvidence(pairs, 0.05, clocked);
      expect(evidence.computeZ(0.05)).not.toBeNaN();
      expect(evidence.computeBound(2.33)).toBeLessThanOrEqual(evidence.estimate() + 1e-9);
      expect(evidence.computeBound(-3.2)).toBeGreaterThanOrEqual(evidence.estimate() - 1e-9);
    }),
    settings,
  );
});

test.each([4, 8, 40])("the low bound of %i rounds is under the truth about 99 times in 100", (rounds) => {
  const next = createNoise(0.05, rounds);
  const drawSide = (factor: number) => Array.from({ length: rounds }, () => factor * next());
  const bounds = Array.from({ length: 2000 }, () =>
    createEvidence({ base: drawSide(1), patch: drawSide(1.1) }, 0.05, true).computeBound(2.33),
  );
  const missed = bounds.filter((bound) => bound > Math.log(1.1)).length;
  expect(missed).toBeGreaterThan(5);
  expect(missed).toBeLessThan(36);
});

test("more metrics need more rounds to fail, but only by their logarithm", () => {
  expect(
    [1, 1 / 20, 1 / 200, 1 / 5000].map((alphaFraction) => computeMinRoundsToFail(alphaFraction, false)),
  ).toEqual([6, 9, 10, 13]);
  expect(computeMinRoundsToFail(1, true)).toBe(5);
});
