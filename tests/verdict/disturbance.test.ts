import { expect, test } from "vitest";
import type { CanaryReading } from "../../src/result/log.ts";
import { createRandom } from "../../src/stats/random.ts";
import { createNoise, createSample, runScripted, type Script } from "../support/scripted.ts";

const createLoadReading = (value: number): CanaryReading => ({
  host: "box",
  name: "other load",
  value,
  unit: "%",
  better: "lower",
});
const createLoopReading = (value: number, name = "CPU loop"): CanaryReading => ({
  ...createLoadReading(value),
  name,
  unit: "ms",
});
const twenty = { tasks: [{ minRounds: 20 }] };

/** A host on which a trial and its canaries are slow whenever `isDisturbed` returns true. */
function createDisturbedScript(
  isDisturbed: (trial: Parameters<Script>[0]) => boolean,
  factor = 1,
  seed = 1,
): Script {
  const next = createNoise(0.01, seed);
  return (trial) => {
    const busy = isDisturbed(trial);
    const value = 100 * next() * (busy ? 1.8 : 1) * (trial.side === "patch" ? factor : 1);
    return {
      samples: [createSample(value)],
      canaries: [createLoadReading(busy ? 50 : 0), createLoopReading(next() * (busy ? 1.8 : 1))],
    };
  };
}

test("a disturbed round is discarded and repeated, and the disturbance is named", async () => {
  const { verdict, metric, health, log } = await runScripted(
    createDisturbedScript(({ round }) => round === 8),
    twenty,
  );
  expect([verdict, metric.rounds, log.length]).toEqual(["pass", 20, 22]);
  expect(Math.max(...metric.samples.base)).toBeLessThan(110);
  expect(health).toMatchObject({ roundsSetAside: 1, disturbances: ["other load on box rose to 50 %"] });
  expect(health.canaries[0]).toEqual({ host: "box", name: "other load", unit: "%", median: 0, range: null });
});

test("a canary outlier discards a round if it follows both trials, and not if it follows one", async () => {
  const setAside = async (sides: string[]) => {
    const next = createNoise(0.01);
    const scriptTrial: Script = ({ side, round }) => ({
      samples: [createSample(next())],
      canaries: [createLoopReading(next() * (round === 8 && sides.includes(side) ? 3 : 1))],
    });
    return (await runScripted(scriptTrial, twenty)).health.roundsSetAside;
  };
  expect([await setAside(["base", "patch"]), await setAside(["base"])]).toEqual([1, 0]);
});

test("in lockstep both trials hold the same reading, which counts once", async () => {
  const setAside = async (canary: (isOff: boolean) => CanaryReading) => {
    const scriptTrial: Script = ({ round }) => ({
      samples: [createSample(1)],
      canaries: [canary(round === 8)],
    });
    return (await runScripted(scriptTrial, { ...twenty, getMode: () => "lockstep" })).health.roundsSetAside;
  };
  expect(await setAside((isOff) => createLoopReading(isOff ? 3 : 1))).toBe(0);
  expect(await setAside((isOff) => createLoadReading(isOff ? 50 : 0))).toBe(1);
});

test("the number of discarded rounds is limited", async () => {
  const { health } = await runScripted(
    createDisturbedScript(({ round }) => round > 10 && round % 3 === 0),
    { tasks: [{ minRounds: 100 }] },
  );
  expect(health.roundsSetAside).toBeGreaterThan(10);
  expect(health.roundsSetAside).toBeLessThanOrEqual(22);
});

test("a machine that is busy throughout is named, and costs no rounds", async () => {
  const { health } = await runScripted(
    createDisturbedScript(() => true),
    twenty,
  );
  expect(health).toMatchObject({
    roundsSetAside: 0,
    disturbances: [expect.stringContaining("other load on box")],
  });
});

test("a slow workload alone discards no round", async () => {
  const scriptTrial: Script = ({ round }) => ({
    samples: [createSample(round === 8 ? 900 : 100 + round)],
    canaries: [createLoadReading(0)],
  });
  expect((await runScripted(scriptTrial, twenty)).health).toMatchObject({
    roundsSetAside: 0,
    disturbances: [],
  });
});

test("canaries with ordinary long tails rarely discard a round", async () => {
  const [next, random] = [createNoise(0.15), createRandom(2)];
  const drawLongTailed = () => next() * (random() < 0.015 ? 5 : 1);
  const scriptTrial: Script = () => ({
    samples: [createSample(next())],
    canaries: [
      createLoadReading(8 * random()),
      ...["a", "b", "c", "d", "e", "f"].map((name) => createLoopReading(drawLongTailed(), name)),
    ],
  });
  const { health } = await runScripted(scriptTrial, { tasks: [{ minRounds: 400 }], budget: 1000 });
  expect(health.roundsSetAside).toBeLessThan(12);
});

test("intermittent background load neither causes nor hides a regression", async () => {
  const collectVerdicts = async (factor: number) => {
    const found: string[] = [];
    for (let seed = 0; seed < 60; seed++) {
      let trial = seed;
      const { verdict, health } = await runScripted(
        createDisturbedScript(() => trial++ % 10 < 5, factor, seed),
        { seed },
      );
      expect(health.disturbances.join()).toContain("other load");
      found.push(verdict);
    }
    return new Set(found);
  };
  expect(await collectVerdicts(1)).toEqual(new Set(["pass"]));
  expect(await collectVerdicts(1.15)).toEqual(new Set(["regression"]));
});

test("a patch whose worst trials disturb the machine is not excused", async () => {
  const script = createDisturbedScript(({ side, round }) => side === "patch" && round % 4 === 3);
  const { verdict, health } = await runScripted(script, { tasks: [{ minRounds: 6 }] });
  expect(verdict).not.toBe("pass");
  expect(health.roundsSetAside).toBeLessThanOrEqual(2);
});

test("a patch that is slower and leaves a busy process is caught at once", async () => {
  const machine = createDisturbedScript(({ side }) => side === "patch");
  const scriptTrial: Script = (trial) => ({
    ...(machine(trial) as object),
    leftovers: trial.side === "patch" ? ["spin"] : [],
  });
  const { metric, health } = await runScripted(scriptTrial);
  expect(metric).toMatchObject({ verdict: "regression", rounds: 6 });
  expect(health.roundsSetAside).toBe(0);
  expect(health.disturbances[0]).toBe("the patch left a process running after 7 trials: spin, in task");
});

test("a regression that a canary also shows is measured again, and reported if it persists", async () => {
  const createSharedSlowdownScript = (until: number): Script => {
    const next = createNoise(0.01);
    return ({ side, round }) => {
      const factor = side === "patch" && round <= until ? 1.09 : 1;
      return {
        samples: [createSample(100 * factor * next())],
        canaries: [createLoopReading(factor * next())],
      };
    };
  };
  expect((await runScripted(createSharedSlowdownScript(6))).verdict).toBe("pass");
  expect((await runScripted(createSharedSlowdownScript(Infinity))).metric).toMatchObject({
    verdict: "regression",
    rounds: 12,
    reason: expect.stringContaining("CPU loop on box"),
  });
});

test("among many noisy canaries, a spurious shift that matches a regression is rare", async () => {
  let blamed = 0;
  for (let seed = 1; seed <= 100; seed++) {
    const [next, scatter] = [createNoise(0.01, seed), createNoise(0.2, -seed)];
    const { metric, health } = await runScripted(({ side }) => ({
      samples: [createSample(next() * (side === "patch" ? 1.1 : 1))],
      canaries: Array.from({ length: 40 }, (_, index) => createLoopReading(scatter(), `canary ${index}`)),
    }));
    expect(metric.verdict).toBe("regression");
    if (metric.reason || health.disturbances.some((text) => text.includes("with the patch"))) blamed++;
  }
  expect(blamed).toBeLessThanOrEqual(10);
});
