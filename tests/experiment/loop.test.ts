import { expect, test } from "vitest";
import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import type { Round } from "../../src/result/log.ts";
import {
  createNoise,
  createSample,
  createScriptedRunner,
  createTestPlan,
  runScripted,
  type Script,
} from "../support/scripted.ts";

const exact = { samples: [createSample(1, { unit: "allocs" })] };

test("the seed fixes the order, each side goes first about half the time, and the first two rounds differ", async () => {
  const listFirstSides = async (seed: number) => {
    const { log } = await runScripted(() => exact, { seed, tasks: [{ minRounds: 100 }] });
    return log.slice(1).map(({ trials }) => trials[0]?.side);
  };
  expect(await listFirstSides(1)).toEqual(await listFirstSides(1));
  expect(await listFirstSides(1)).not.toEqual(await listFirstSides(2));
  const orders = await Promise.all(Array.from({ length: 20 }, (_, seed) => listFirstSides(seed)));
  for (const order of orders) expect(order[0]).not.toBe(order[1]);
  expect(orders.flat().filter((side) => side === "base").length / 2000).toBeCloseTo(0.5, 1);
  expect(new Set(orders.map((order) => order[0])).size).toBe(2);
});

test("warm-up rounds are logged and do not count", async () => {
  const { log, metric } = await runScripted(({ round }) => (round < 2 ? 900 : exact), {
    tasks: [{ warmupRounds: 2 }],
  });
  expect(log.map(({ kind }) => kind)).toEqual(["warmup", "warmup", ...Array(12).fill("measure")]);
  expect(metric.samples.base).toEqual(Array(12).fill(1));
});

test("there is no pass before minRounds", async () => {
  const tasks = [{ minRounds: 35 }];
  expect((await runScripted(() => exact, { tasks })).metric).toMatchObject({ verdict: "pass", rounds: 35 });
  const { metric } = await runScripted(() => exact, { tasks, budget: 20 });
  expect(metric).toMatchObject({ verdict: "inconclusive", needs: { rounds: 35, budgetSeconds: 72 } });
});

test("what decided tasks leave of the budget goes to the undecided ones, in equal time", async () => {
  const next = createNoise(1);
  const scriptTrial: Script = ({ task }) =>
    task === "quiet" ? exact : { samples: [createSample(next())], seconds: task === "slow" ? 4 : 1 };
  const { metrics } = await runScripted(scriptTrial, {
    tasks: [{ name: "slow" }, { name: "quiet" }, { name: "fast" }],
    budget: 226,
  });
  expect(metrics.map(({ rounds }) => rounds)).toEqual([13, 12, 43]);
});

test("a suspected regression is measured first, and gets most of the budget", async () => {
  const drawNoise = createNoise(0.001);
  const scriptTrial: Script = ({ task, side }) =>
    drawNoise() * (task === "suspect" && side === "patch" ? 1.04 : 1);
  // `minRounds` keeps both tasks undecided.
  const tasks = ["other", "suspect"].map((name) => ({ name, minRounds: 100 }));
  const { log, metrics } = await runScripted(scriptTrial, { tasks, budget: 116 });
  expect(log[8]?.task).toBe("suspect");
  expect(metrics.map(({ rounds }) => rounds)).toEqual([13, 43]);
});

test("a budget that ends before 12 rounds still allows a pass, which states what it could have missed", async () => {
  const { metric } = await runScripted(() => exact, { budget: 12 });
  expect(metric).toMatchObject({ verdict: "pass", rounds: 5, missedStallRate: expect.closeTo(0.45, 2) });
});

test("no round starts that cannot fit", async () => {
  const next = createNoise(1);
  expect(
    (await runScripted(() => ({ samples: [createSample(next())], seconds: 5 }), { budget: 99 })).elapsed,
  ).toBe(90);
});

test("a budget too small for the minimum useful rounds is reported once, after the first round", async () => {
  const messages: [number, string][] = [];
  const log: Round[] = [];
  const runner = createScriptedRunner(() => ({ ...exact, seconds: 30 }));
  await measureRounds(createTestPlan({ budget: 200 }), runner, log, {
    onNote: (text) => messages.push([log.length, text]),
  });
  expect(messages).toEqual([[1, expect.stringContaining("Set `budget` to at least 6m")]]);
  expect((await runScripted(() => exact)).said).toEqual([]);
});

test("an error or an abort loses no round", async () => {
  const log: Round[] = [];
  const failInRoundTwo: Script = ({ round }) => {
    if (round === 2) throw new Error("broken");
    return exact;
  };
  await expect(measureRounds(createTestPlan(), createScriptedRunner(failInRoundTwo), log)).rejects.toThrow(
    "broken",
  );
  expect(log).toHaveLength(2);
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort() };
  await expect(
    measureRounds(createTestPlan(), createScriptedRunner(failInRoundTwo), log, options),
  ).rejects.toThrow("aborted");
  expect(log).toHaveLength(3);
});

test("one regression among 1,000 metrics is found", async () => {
  const next = createNoise(0.005);
  const scriptTrial: Script = ({ side }) => ({
    samples: Array.from({ length: 1000 }, (_, index) =>
      createSample(next() * (index === 7 && side === "patch" ? 1.2 : 1), { name: `m${index}` }),
    ),
  });
  const { metrics } = await runScripted(scriptTrial);
  expect(metrics.filter(({ verdict }) => verdict !== "pass")).toMatchObject([
    { name: "m7", verdict: "regression", rounds: 12 },
  ]);
});
