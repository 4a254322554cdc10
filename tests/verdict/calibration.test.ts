import { expect, test } from "vitest";
import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import type { Round } from "../../src/result/log.ts";
import { createCalibrationPlan, proposeThresholds } from "../../src/verdict/paired/calibration.ts";
import { createNoise, createSample, createScriptedRunner, createTestPlan } from "../support/scripted.ts";

async function runCalibration(budget: number) {
  const [quiet, loud] = [createNoise(0.005), createNoise(0.3)];
  const scriptTrial = () => ({
    samples: [
      createSample(quiet(), { name: "quiet" }),
      createSample(loud(), { name: "loud" }),
      createSample(loud(), { name: "tail", role: "secondary" }),
    ],
  });
  const plan = createTestPlan({ budget });
  const log: Round[] = [];
  await measureRounds(createCalibrationPlan(plan), createScriptedRunner(scriptTrial), log);
  return proposeThresholds(plan, log);
}

test("only a gating metric that is too noisy gets a proposal", async () => {
  const [quiet, loud, ...others] = await runCalibration(100);
  expect(quiet).toEqual({
    task: "task",
    name: "quiet",
    rounds: 49,
    noise: expect.closeTo(0.007, 2),
    threshold: 0.05,
    holds: true,
  });
  expect(loud).toMatchObject({ holds: false, noise: expect.closeTo(0.42, 0.7) });
  expect(loud?.proposed).toBeGreaterThan(0.25);
  expect(others).toEqual([]);
});

test("a larger budget holds a tighter threshold", async () => {
  expect((await runCalibration(1600))[1]?.proposed).toBeLessThanOrEqual(0.15);
});

test("too few rounds propose nothing", async () => {
  expect((await runCalibration(6))[0]).toEqual({
    task: "task",
    name: "quiet",
    rounds: 2,
    threshold: 0.05,
    holds: false,
  });
});
