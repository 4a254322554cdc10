import { expect, test } from "vitest";
import { measureSituation, SITUATIONS } from "../../bench/accuracy/situations.ts";

const sampling = { runs: 60, seed: 1 };

test.each([
  ["30% of trials take 2x", 0.05, 0.8],
  ["25% of trials take 1.25x", 0.05, 0.8],
  ["A 2x mode goes from 20% to 45% of trials", 0.1, 0.6],
  ["5%, and 2% on the next trial, noise 1%", 0.05, 0.9],
  ["5% on a clock of 10 to 20 ticks", 0.05, 0.7],
  ["5% on a clock of 20 to 50 ticks", 0.05, 0.9],
  ["2x from round 14, beside a noisy metric", 0, 0.95],
] as const)(
  "%s: passes at most %d of runs, and fails at least %d",
  async (name, maxPassRate, minCatchRate) => {
    const { pass, regression } = await measureSituation(SITUATIONS[name], true, sampling);
    expect(pass).toBeLessThanOrEqual(maxPassRate);
    expect(regression).toBeGreaterThanOrEqual(minCatchRate);
  },
);

test.each(["A 2x mode goes from 20% to 45% of trials", "5% on a clock of 20 to 50 ticks"] as const)(
  "%s: unchanged code passes",
  async (name) => {
    expect((await measureSituation(SITUATIONS[name], false, sampling)).pass).toBeGreaterThan(0.95);
  },
);
