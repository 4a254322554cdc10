import { expect, test } from "vitest";
import { measurePrecisely } from "../../../src/experiment/scheduler/precision.ts";
import { judge } from "../../../src/verdict/paired/judge.ts";
import { createNoise, createScriptedRunner, createTestPlan, runScripted } from "../../support/scripted.ts";

async function runPreciseMeasurement(script, options = {}) {
  const [log, runner] = [[], createScriptedRunner(script)];
  const judged = judge(await measurePrecisely(createTestPlan(options), runner, log), log);
  return { ...judged, metric: judged.metrics[0], log, elapsed: runner.elapsed() };
}

function createSlowdownScript(slowdown: number, deviation: number, seed = 1) {
  const factor = createNoise(deviation, seed);
  return ({ side }) => 100 * factor() * (side === "patch" ? 1 + slowdown : 1);
}

test.each([0, 0.2])(
  "a slowdown of %d is estimated within 1% in most nightly runs, unlike in gate runs",
  async (size) => {
    const accurateCounts = { nightly: 0, gate: 0 };
    for (let seed = 1; seed <= 100; seed++) {
      for (const [kind, measure] of Object.entries({ nightly: runPreciseMeasurement, gate: runScripted })) {
        const { metric } = await measure(createSlowdownScript(size, 0.02, seed), { seed });
        if (Math.abs((1 + metric.change.estimate) / (1 + size) - 1) < 0.01) accurateCounts[kind]++;
      }
    }
    expect(accurateCounts.nightly).toBeGreaterThanOrEqual(88);
    expect(accurateCounts.gate).toBeLessThan(accurateCounts.nightly - 5);
  },
);

test("each task takes the rounds that its noise needs, and all of them count", async () => {
  const scripts = {
    steady: createSlowdownScript(0, 0),
    typical: createSlowdownScript(0, 0.02),
    noisy: createSlowdownScript(1, 0.2),
  };
  const tasks = Object.keys(scripts).map((name) => ({ name }));
  const { metrics, log } = await runPreciseMeasurement((trial) => scripts[trial.task](trial), {
    tasks,
    budget: 1000,
  });
  const [steady, typical, noisy] = metrics.map(({ rounds }) => rounds);
  expect(steady).toBe(12);
  expect(noisy).toBeGreaterThanOrEqual(100);
  expect(noisy).toBeLessThan(120);
  expect(typical).toBeGreaterThan(15);
  expect(typical).toBeLessThan(60);
  expect(log.filter(({ kind }) => kind === "measure")).toHaveLength(steady + typical + noisy);
});

test("an exhausted budget still gives a verdict", async () => {
  const { metric, elapsed } = await runPreciseMeasurement(createSlowdownScript(0, 0.02), { budget: 30 });
  expect(metric).toMatchObject({ verdict: "pass", rounds: 14 });
  expect(elapsed).toBe(30);
});

test("minRounds still holds", async () => {
  const tasks = [{ minRounds: 12 }];
  expect((await runPreciseMeasurement(createSlowdownScript(0, 0), { tasks })).metric.rounds).toBe(12);
  expect((await runPreciseMeasurement(createSlowdownScript(0, 0), { tasks, budget: 12 })).verdict).toBe(
    "inconclusive",
  );
});
