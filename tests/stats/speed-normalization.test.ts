import { expect, test } from "vitest";
import { testFunction } from "../../src/stats/profile-difference.ts";

test("a function's added time is not divided by a slowdown of the other functions", () => {
  const times = [1.2, 1.3, 1.25, 1.15, 1.35, 1.25].map((patch) => ({ base: 0.01, patch }));
  const totals = times.map(({ base, patch }) => ({ base: base + 0.05, patch: patch + 0.5 }));
  const change = testFunction({ times, totals, direction: 1, alpha: 0.01, resolution: 0.001 });
  expect(change.added.estimate).toBeCloseTo(1.24, 1);
});
