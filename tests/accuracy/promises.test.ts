import { expect, test } from "vitest";
import {
  averageRates,
  measureRatesByTrace,
  measureRatesWithMetrics,
  runNoisegate,
} from "../../bench/accuracy/rates.ts";
import { createSyntheticTraces } from "../../bench/accuracy/synthetic.ts";
import { createNoise, runScripted } from "../support/scripted.ts";

// Normal, heavy-tailed, skewed, two-mode, drifting, periodic and coarse noise.
const traces = createSyntheticTraces(1);

test("unchanged code is rarely called a regression, and passes in few trials", async () => {
  const { regression, pass, trials } = averageRates(
    await measureRatesByTrace(runNoisegate, traces, 0, { runs: 100, seed: 1 }),
  );
  expect(regression).toBeLessThanOrEqual(0.01);
  expect(pass).toBeGreaterThan(0.98);
  expect(trials).toBeLessThan(56);
});

test("unchanged code too noisy ever to pass is still rarely called a regression", async () => {
  let alarms = 0;
  for (let seed = 0; seed < 1000; seed++) {
    if ((await runScripted(createNoise(0.6, seed), { seed, budget: 42 })).verdict === "regression") alarms++;
  }
  expect(alarms).toBeLessThanOrEqual(10);
});

test("a slowdown of the threshold rarely passes, and is nearly always caught", async () => {
  const { regression, pass } = averageRates(
    await measureRatesByTrace(runNoisegate, traces, 0.05, { runs: 50, seed: 1 }),
  );
  expect(pass).toBeLessThanOrEqual(0.05);
  expect(regression).toBeGreaterThanOrEqual(0.95);
});

test("with 20 metrics, false alarms stay rare and one slowdown is still caught", async () => {
  const unchanged = await measureRatesWithMetrics(traces, { count: 20, slowdown: 0 }, { runs: 100, seed: 1 });
  expect(unchanged.regression).toBeLessThanOrEqual(0.01);
  const slowed = await measureRatesWithMetrics(traces, { count: 20, slowdown: 0.05 }, { runs: 60, seed: 1 });
  expect(slowed.pass).toBeLessThanOrEqual(0.05);
  expect(slowed.regression).toBeGreaterThan(0.85);
});

test("200 calibrated metrics of mixed noise pass", async () => {
  const metrics = { count: 200, slowdown: 0, calibrate: true };
  expect((await measureRatesWithMetrics(traces, metrics, { runs: 10, seed: 1 })).pass).toBeGreaterThanOrEqual(
    0.9,
  );
});
