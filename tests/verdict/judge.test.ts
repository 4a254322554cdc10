import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { metricSchema } from "../../src/result/metric.ts";
import { judge } from "../../src/verdict/paired/judge.ts";
import { accumulateRounds } from "../../src/verdict/paired/task-accumulator.ts";
import { createNoise, createSample, runScripted, type Script } from "../support/scripted.ts";

function createSlowdownScript(factor: number, deviation = 0.005, more = {}): Script {
  const next = createNoise(deviation);
  return ({ side }) => ({ samples: [createSample(100 * next() * (side === "patch" ? factor : 1), more)] });
}

function createCountScript(base: number, patch: number): Script {
  return ({ side }) => ({ samples: [createSample(side === "base" ? base : patch, { unit: "allocs" })] });
}

describe("the verdict of a metric", () => {
  test("unchanged code passes in 12 rounds, and says what outlier rate could have been missed", async () => {
    const { verdict, metric } = await runScripted(createSlowdownScript(1, 0.001));
    expect([verdict, metric.rounds]).toEqual(["pass", 12]);
    expect(metric.change.high).toBeLessThan(0.05);
    expect(metric.missedStallRate).toBeCloseTo(0.22, 2);
  });

  test("a slowdown over the threshold is a regression, with an interval that holds it", async () => {
    const { verdict, metric } = await runScripted(createSlowdownScript(1.2));
    expect([verdict, metric.rounds]).toEqual(["regression", 6]);
    expect(metric.change.low).toBeGreaterThan(0.17);
    expect(metric.change.low).toBeLessThan(0.2);
    expect(metric.change.high).toBeGreaterThan(0.2);
  });

  test("a real slowdown under the threshold passes as minor", async () => {
    expect((await runScripted(createSlowdownScript(1.035, 0.002))).metric).toMatchObject({
      verdict: "pass",
      minor: true,
    });
  });

  test("a speed-up is an improvement", async () => {
    expect(await runScripted(createSlowdownScript(0.7, 0.05))).toMatchObject({
      verdict: "pass",
      metric: { verdict: "improvement" },
    });
  });

  test("where higher is better, the slowdown is base over patch and the change is still patch over base", async () => {
    const rate = { unit: "ops/s", better: "higher" };
    const { metric } = await runScripted(createSlowdownScript(1 / 1.052, 0.0001, rate));
    expect(metric.verdict).toBe("regression");
    expect(metric.change.estimate).toBeCloseTo(-0.0494, 3);
    expect(metric.base).toBeCloseTo(100, 1);
    expect((await runScripted(createSlowdownScript(1 / 1.048, 0.0001, rate))).verdict).toBe("pass");
  });

  test("an estimate under the threshold fails only once the budget is spent", async () => {
    const scriptTrial: Script = ({ side, round }) =>
      100 + round / 1000 + (side === "patch" ? 1 + 3 * (round % 3) : 0);
    const { metric, elapsed } = await runScripted(scriptTrial, { budget: 26 });
    expect([metric.verdict, elapsed]).toEqual(["regression", 26]);
    expect(metric.change.estimate).toBeLessThan(0.05);
  });

  test("an estimate under half the threshold never fails", async () => {
    const scriptTrial: Script = ({ side, round }) =>
      100 + round / 1000 + (side === "base" ? 0 : round % 3 ? 1 : 5.5);
    const { metric } = await runScripted(scriptTrial, { budget: 26, tasks: [{ minRounds: 12 }] });
    expect(metric.change.high).toBeGreaterThan(0.05);
    expect(metric.verdict).toBe("inconclusive");
  });

  test("noise that the budget cannot resolve is inconclusive, and following the advice decides it", async () => {
    const { verdict, metric, plan, log } = await runScripted(createSlowdownScript(1, 0.1), { budget: 24 });
    expect(verdict).toBe("inconclusive");
    const { budgetSeconds, threshold } = metric.needs as { budgetSeconds: number; threshold: number };
    expect((await runScripted(createSlowdownScript(1, 0.1), { budget: budgetSeconds })).verdict).toBe("pass");
    expect(judge({ ...plan, tasks: plan.tasks.map((task) => ({ ...task, threshold })) }, log).verdict).toBe(
      "pass",
    );
  });

  test("rules set a metric's threshold and whether it gates", async () => {
    const judgeWithRule = (rule: object, more = {}) =>
      runScripted(createSlowdownScript(1.2, 0.005, more), { tasks: [{ rules: [{ match: "t*", ...rule }] }] });
    expect((await judgeWithRule({ threshold: 0.3 })).verdict).toBe("pass");
    expect((await judgeWithRule({ gates: true }, { role: "secondary" })).verdict).toBe("regression");
    const ungated = await judgeWithRule({ gates: false });
    expect(ungated.verdict).toBe("inconclusive");
    expect(ungated.notes.join()).toContain("No gating metric");
  });
});

describe("values without noise", () => {
  test.each([
    [0, 0, "pass", 12, 0],
    [7, 7, "pass", 12, 0],
    [100, 104, "pass", 12, 0.04],
    [100, 105, "regression", 6, 0.05],
    [0, 1, "regression", 6, null],
    [3, 0, "improvement", 12, -1],
    [-10, -10, "pass", 12, 0],
    [-10, -5, "regression", 6, 1],
    [-1, 1, "regression", 6, null],
  ])("a count of %d that becomes %d gets %s in %d rounds", async (base, patch, verdict, rounds, estimate) => {
    expect((await runScripted(createCountScript(base, patch))).metric).toMatchObject({
      verdict,
      rounds,
      change: { estimate: estimate === null ? null : expect.closeTo(estimate, 9) },
    });
  });

  test("coincidental ties on a coarse clock do not pass a slowdown", async () => {
    let passes = 0;
    for (let seed = 0; seed < 40; seed++) {
      const next = createNoise(0.1, seed);
      const scriptTrial: Script = ({ side }) => Math.round(3 * next() * (side === "patch" ? 1.07 : 1));
      if ((await runScripted(scriptTrial, { seed, budget: 120 })).verdict === "pass") passes++;
    }
    expect(passes).toBeLessThanOrEqual(2);
  });

  test("ticks that differ only in their last bits still count as ties", async () => {
    let now = 1000;
    const { metric } = await runScripted(() => {
      now += 7.77;
      return { samples: [createSample(now + 0.03 - now, { unit: "s" })] };
    });
    expect(metric).toMatchObject({ verdict: "inconclusive", reason: expect.stringContaining("too coarse") });
  });

  test("a time that never varies passes only if one tick is under the threshold", async () => {
    expect((await runScripted(() => 100)).metric).toMatchObject({ verdict: "pass", rounds: 12 });
    expect((await runScripted(() => 43)).verdict).toBe("pass");
    for (const value of [12, 0.12, 120]) {
      const { metric } = await runScripted(() => value);
      expect(metric).toMatchObject({ verdict: "inconclusive", rounds: 32 });
      expect(metric.change.high).toBeCloseTo(1 / 12, 6);
      expect(metric.needs).toBeUndefined();
    }
  });

  test("any values give metrics that fit the result's schema", async () => {
    const value = fc.oneof(
      fc.integer({ min: -1, max: 2 }),
      fc.double({ min: -1e300, max: 1e300, noNaN: true }),
    );
    const property = fc.asyncProperty(
      fc.array(value, { minLength: 1, maxLength: 30 }),
      fc.integer({ min: 1, max: 40 }),
      async (values, budget) => {
        let trial = 0;
        const { metric } = await runScripted(() => values[trial++ % values.length], { budget });
        metricSchema.parse(metric);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe("outliers", () => {
  const createOutlierScript = (isOutlier: (trial: Parameters<Script>[0]) => boolean, factor = 2): Script => {
    const next = createNoise(0.005);
    return (trial) => 100 * next() * (isOutlier(trial) ? factor : 1);
  };
  const options = { tasks: [{ minRounds: 12 }], budget: 100 };

  test("an outlier that only the patch has prevents a pass", async () => {
    const { metric } = await runScripted(
      createOutlierScript(({ side, round }) => side === "patch" && round % 10 === 5),
      options,
    );
    expect(metric).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("slow outlier"),
    });
  });

  test("an outlier that both sides have does not", async () => {
    const { verdict } = await runScripted(
      createOutlierScript(({ side, round }) => round % 10 === (side === "base" ? 2 : 5)),
      options,
    );
    expect(verdict).toBe("pass");
  });

  test("one outlier prevents a pass until its effect on the mean is under the threshold, and is still reported", async () => {
    const { metric } = await runScripted(
      createOutlierScript(({ side, round }) => side === "patch" && round === 2),
      options,
    );
    expect(metric).toMatchObject({
      verdict: "pass",
      reason: expect.stringContaining("The patch had 1 slow outlier"),
    });
    expect(metric.rounds).toBeGreaterThanOrEqual(20);
  });
});

describe("several metrics", () => {
  test("among many unchanged metrics, none is reported as a minor change or an improvement", async () => {
    const next = createNoise(0.03);
    const { metrics } = await runScripted(() => ({
      samples: Array.from({ length: 200 }, (_, index) => createSample(next(), { name: `m${index}` })),
    }));
    expect(metrics.filter(({ verdict, minor }) => verdict !== "pass" || minor)).toEqual([]);
  });

  test("a patch that is faster because requests fail does not pass", async () => {
    const { verdict, metrics } = await runScripted(({ side }) => ({
      samples: [
        createSample(side === "base" ? 100 : 50),
        createSample(side === "base" ? 100 : 99.5, {
          name: "success",
          unit: "%",
          better: "higher",
          role: "success",
        }),
      ],
    }));
    expect(verdict).toBe("regression");
    expect(metrics).toMatchObject([
      { verdict: "inconclusive", reason: expect.stringContaining("Fewer requests succeed") },
      { verdict: "regression", threshold: 0.001 },
    ]);
  });

  test("rounds that contradict a decided metric reopen it", async () => {
    const next = createNoise(0.1);
    const { metrics } = await runScripted(({ side, round }) => ({
      samples: [
        createSample(side === "patch" && round > 13 ? 9 : 7, { unit: "allocs" }),
        createSample(next(), { name: "noisy" }),
      ],
    }));
    expect(metrics[0]).toMatchObject({ verdict: "regression", rounds: metrics[1]?.rounds });
  });

  test("metrics that appear late keep the total alpha within the task's", async () => {
    const next = createNoise(0.3);
    const scriptTrial: Script = ({ round }) => ({
      samples: Array.from({ length: round + 2 }, (_, index) => createSample(next(), { name: `m${index}` })),
    });
    const { plan, log } = await runScripted(scriptTrial, { budget: 60, tasks: [{ errorShare: 0.5 }] });
    const alphaFractions = accumulateRounds(plan, log).flatMap(({ series }) =>
      [...series.values()].map(({ alphaFraction }) => alphaFraction),
    );
    expect(alphaFractions).toHaveLength(31);
    expect(Math.min(...alphaFractions)).toBeGreaterThan(0);
    expect(alphaFractions.reduce((a, b) => a + b)).toBeLessThanOrEqual(0.5);
  });

  const withExtra = (has: (trial: Parameters<Script>[0]) => boolean) =>
    runScripted((trial) => ({
      samples: ["kept", ...(has(trial) ? ["extra"] : [])].map((name) =>
        createSample(5, { name, unit: "allocs" }),
      ),
    }));

  test("a new metric is shown and does not gate", async () => {
    const { verdict, metrics } = await withExtra(({ side }) => side === "patch");
    expect(verdict).toBe("pass");
    expect(metrics[1]).toMatchObject({ verdict: "new", base: null, patch: 5 });
  });

  test("a dropped metric makes the run inconclusive", async () => {
    const { verdict, metrics, log } = await withExtra(({ side }) => side === "base");
    expect([verdict, metrics[1]?.verdict, log.length]).toEqual(["inconclusive", "removed", 13]);
  });

  test("a metric that both sides report now and then is judged on the rounds that have it", async () => {
    const { verdict, metrics, log } = await withExtra(
      ({ side, round }) => round % 3 !== (side === "base" ? 0 : 1),
    );
    expect(verdict).toBe("pass");
    expect(metrics[1]?.rounds).toBeLessThan(log.length / 2);
  });

  test("a metric that only the patch often lacks does not pass", async () => {
    const { metrics } = await withExtra(({ side, round }) => side === "base" || round % 2 === 0);
    expect(metrics[1]).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("did not report"),
    });
  });
});

describe("tasks", () => {
  test("a dropped task makes the run inconclusive", async () => {
    const { verdict, metrics } = await runScripted(createCountScript(1, 1), {
      tasks: [{}, { name: "gone", presence: "removed" }],
    });
    expect(verdict).toBe("inconclusive");
    expect(metrics[1]).toMatchObject({ task: "gone", verdict: "removed" });
  });

  test("a task that the base cannot run is new after a few rounds, and alone is no pass", async () => {
    const { verdict, metric, log } = await runScripted(({ side }) => (side === "patch" ? 5 : undefined));
    expect([verdict, metric.verdict, log.length]).toEqual(["inconclusive", "new", 4]);
  });

  test("a task that the budget never reached prevents a pass", async () => {
    const { verdict, metrics } = await runScripted(createCountScript(1, 1), {
      tasks: [{}, { name: "late" }],
      budget: 8,
    });
    expect([verdict, ...metrics.map((metric) => metric.verdict)]).toEqual([
      "inconclusive",
      "pass",
      "inconclusive",
    ]);
  });

  test("after a fall-back from lockstep, only the serial rounds count", async () => {
    const scriptTrial: Script = (trial) => createCountScript(100, trial.round < 3 ? 100 : 150)(trial);
    const { metric } = await runScripted(scriptTrial, {
      getMode: (round) => (round < 3 ? "lockstep" : "serial"),
    });
    expect(metric.samples.patch).toEqual(Array(6).fill(150));
  });

  test("a timed task is told when lockstep would fit, and when its trials are too short", async () => {
    const runTimedTask = async (seconds: number, mode: "serial" | "lockstep") => {
      const next = createNoise(0.2);
      const scriptTrial = () => ({
        samples: [createSample(seconds * next(), { name: "wall time", unit: "s" })],
      });
      return (await runScripted(scriptTrial, { tasks: [{ timed: true, mode }], budget: 20 })).notes.join();
    };
    expect(await runTimedTask(1, "serial")).toContain("`mode: lockstep` would fit");
    expect(await runTimedTask(1, "lockstep")).toBe("");
    expect(await runTimedTask(0.002, "serial")).toContain("too short to measure");
  });

  test("a log read back from JSON gives the same verdict", async () => {
    const { plan, log, metrics } = await runScripted(createSlowdownScript(1.05, 0.05));
    expect(judge(plan, JSON.parse(JSON.stringify(log))).metrics).toEqual(metrics);
  });
});
