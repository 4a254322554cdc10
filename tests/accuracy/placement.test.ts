import { expect, test } from "vitest";
import { measurePlacement, PLACEMENTS } from "../../bench/accuracy/placement.ts";

const sampling = { runs: 20, seed: 1 };

test.each([
  ["Code layout: the patch's build is 10% slower", 0, "pass"],
  ["Code layout: 1% a build, 4% relinked", 0.05, "regression"],
  ["Code layout: 1% a build, 4% relinked", 0.1, "regression"],
  ["Page cache: 1% a side, 30 metrics", 0.05, "regression"],
] as const)("%s: a slowdown of %d gives %s", async (name, slowdown, verdict) => {
  const rates = await measurePlacement(PLACEMENTS[name], { slowdown, isRandomized: true }, sampling);
  expect(rates[verdict]).toBeGreaterThanOrEqual(0.9);
});
