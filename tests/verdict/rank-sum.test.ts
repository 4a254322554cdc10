import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { computeMedian, sortAscending } from "../../src/stats/summary.ts";
import { Differences } from "../../src/verdict/unpaired/differences.ts";
import { computeSeparationProbability, findCriticalRank } from "../../src/verdict/unpaired/rank-sum.ts";

describe("the differences between two samples", () => {
  it("are ranked as if they had all been listed", async () => {
    const value = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.double({ min: -20, max: 20, noNaN: true }));
    const sample = fc.array(value, { minLength: 1, maxLength: 9 });
    await fc.assert(
      fc.property(sample, sample, (base, patch) => {
        const listed = sortAscending(patch.flatMap((p) => base.map((b) => p - b)));
        const differences = new Differences(sortAscending(base), sortAscending(patch));
        expect(listed.every((difference, index) => differences.getByRank(index + 1) === difference)).toBe(
          true,
        );
        expect(differences.computeMedian()).toBeCloseTo(computeMedian(listed), 12);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe("the rank-sum distribution", () => {
  // A table of the Mann-Whitney test gives the largest U that is significant, which is one less.
  it.each([
    [0.025, 3, 3, 0],
    [0.025, 4, 4, 1],
    [0.025, 10, 10, 24],
    [0.025, 5, 20, 21],
    [0.025, 20, 20, 128],
    [0.005, 10, 10, 17],
    [0.005, 20, 20, 106],
  ])("at %f with %i and %i samples reaches %i differences deep", (alpha, base, patch, depth) => {
    expect(findCriticalRank(alpha, base, patch)).toBe(depth);
  });

  it("matches integer arithmetic far into the tail, at the largest size that is exact", () => {
    const size = 50;
    const ways = Array.from({ length: size * size + 1 }, (_, u) => (u === 0 ? 1n : 0n));
    for (let i = 1; i <= size; i++) {
      for (let u = ways.length - 1; u >= size + i; u--) ways[u] -= ways[u - size - i];
      for (let u = i; u < ways.length; u++) ways[u] += ways[u - i];
    }
    const computeTailProbability = (depth: number) =>
      Number(ways.slice(0, depth).reduce((a, b) => a + b)) * computeSeparationProbability(size, size);
    for (const alpha of [0.025, 1e-8]) {
      const depth = findCriticalRank(alpha, size, size);
      expect(computeTailProbability(depth)).toBeLessThanOrEqual(alpha);
      expect(computeTailProbability(depth + 1)).toBeGreaterThan(alpha);
    }
  });

  it("is continuous where the normal approximation starts", () => {
    expect(findCriticalRank(0.025, 51, 51) / 51 ** 2).toBeCloseTo(
      findCriticalRank(0.025, 50, 50) / 50 ** 2,
      2,
    );
  });
});
