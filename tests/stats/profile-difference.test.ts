import { expect, test } from "vitest";
import { testFunction } from "../../src/stats/profile-difference.ts";

test("a function's added time is not divided by a slowdown of the other functions", () => {
  const speeds = [0.6, 1, 1.6, 0.8];
  const times = speeds.map((speed) => ({ base: 10, patch: 1500 * speed }));
  const totals = speeds.map((speed) => ({ base: 10 + 20, patch: (1500 + 3 * 20) * speed }));
  const change = testFunction({ times, totals, direction: 1, alpha: 0.001, resolution: 0 });
  expect(change.added.estimate).toBeCloseTo(1490);
  expect(change.speedRatios).toEqual([]);
});
