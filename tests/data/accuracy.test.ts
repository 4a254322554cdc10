import { join } from "node:path";
import { expect, test } from "vitest";
import { averageRates, measureRatesByTrace, runNoisegate } from "../../bench/accuracy/rates.ts";
import { readTraces } from "../../bench/accuracy/traces.ts";
import { SHARED_DATA } from "../support/paths.ts";

test.each([
  { file: "azure-long.csv", runs: 60, caught: 0.95, mostTrials: 43 },
  { file: "small-vm.csv", runs: 250, caught: 0.9, mostTrials: 86 },
])("the promises and the catch rate hold on $file", async ({ file, runs, caught, mostTrials }) => {
  const traces = await readTraces(join(SHARED_DATA, "noise", file));
  const unchanged = averageRates(await measureRatesByTrace(runNoisegate, traces, 0, { runs, seed: 1 }));
  const slowed = averageRates(await measureRatesByTrace(runNoisegate, traces, 0.05, { runs, seed: 1 }));
  expect(unchanged.regression).toBeLessThanOrEqual(0.01);
  expect(unchanged.trials).toBeLessThan(mostTrials);
  expect(slowed.pass).toBeLessThanOrEqual(0.05);
  expect(slowed.regression).toBeGreaterThanOrEqual(caught);
});
