import * as fc from "fast-check";
import { expect, test } from "vitest";
import { capacityOf } from "../../src/stats/capacity.ts";
import { createRandom } from "../../src/stats/random.ts";
import { createSumDistribution } from "../../src/stats/sum-distribution.ts";

/** The fraction of all `samples ** nodes` outcomes that reach `target`, by enumeration. */
function enumerateProbability(samples, nodes, target) {
  if (nodes === 0) return target <= 0 ? 1 : 0;
  return (
    samples.reduce((sum, one) => sum + enumerateProbability(samples, nodes - 1, target - one), 0) /
    samples.length
  );
}

/** The same probability for integer samples and many nodes, by repeated convolution. */
function convolveProbability(samples, nodes, target) {
  let probabilities = Float64Array.of(1);
  for (let node = 0; node < nodes; node++) {
    const next = new Float64Array(target + 1);
    probabilities.forEach((probability, total) => {
      if (probability > 0)
        for (const one of samples) next[Math.min(target, total + one)] += probability / samples.length;
    });
    probabilities = next;
  }
  return probabilities[target];
}

test("small cases agree with the enumeration of every outcome, in tenths too", async () => {
  const samples = fc.array(fc.integer({ min: 40, max: 120 }), { minLength: 1, maxLength: 5 });
  const confidences = fc.constantFrom(0.25, 0.5, 0.8, 0.96, 0.99, 1);
  await fc.assert(
    fc.property(samples, fc.integer({ min: 1, max: 280 }), confidences, (values, target, confidence) => {
      let nodes = 1;
      while (enumerateProbability(values, nodes, target) < confidence - 1e-12) nodes++;
      const tenths = values.map((value) => value / 10);
      expect(capacityOf(tenths, target / 10, confidence)).toMatchObject({
        bestCase: Math.ceil(target / Math.max(...values)),
        nodes,
        probability: expect.closeTo(enumerateProbability(values, nodes, target), 10),
      });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("sums too many to enumerate are exact on whole numbers, and close on any others", () => {
  const random = createRandom(2);
  const samples = Array.from({ length: 150 }, () =>
    Math.round(random() < 0.1 ? 60 * random() : 100 + 150 * random()),
  );
  const exact = convolveProbability(samples, 60, 8800);
  expect(exact).toBeGreaterThan(0.8);
  expect(exact).toBeLessThan(0.999);
  expect(createSumDistribution(samples, 8800).computeProbability(60)).toBeCloseTo(exact, 10);
  const jittered = samples.map((value) => value * 1e6 + Math.round(random() * 100));
  expect(createSumDistribution(jittered, 8799.5e6).computeProbability(60)).toBeCloseTo(exact, 4);
});

test("rare dead nodes count, as the binomial distribution says", () => {
  const samples = Array.from({ length: 10_000 }, (_, index) => (index < 500 ? 0 : 1 + index * 1e-9));
  // The first n at which SciPy's binom.sf(999, n, 0.95) reaches 0.99, and its value there.
  expect(capacityOf(samples, 999.5, 0.99)).toMatchObject({
    bestCase: 1000,
    nodes: 1071,
    probability: expect.closeTo(0.99222557, 5),
  });
});

test("an extreme outlier changes the best case, and not the node count", () => {
  const random = createRandom(3);
  const samples = Array.from({ length: 5000 }, () => 99 + 2 * random());
  expect(capacityOf([...samples, 1e9], 10_050, 0.99)).toMatchObject({ bestCase: 1, nodes: 101 });
});

test("no number of nodes reaches a target with zeros alone, or with certainty beside a zero", () => {
  expect(capacityOf([0, 0], 1, 0.5)).toBeUndefined();
  expect(capacityOf([0, 5], 1, 1)).toBeUndefined();
  expect(capacityOf([0, 5], 1, 0.99)).toMatchObject({ nodes: 7 });
});
