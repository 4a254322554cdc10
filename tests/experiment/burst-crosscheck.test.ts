import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { findBurstDiscrepancy } from "../../src/experiment/executors/burst-crosscheck.ts";
import { createBurstOrder } from "../../src/experiment/trial/measure-bursts.ts";
import { createRandom } from "../../src/stats/random.ts";

const POLICY = { threshold: 0.05, rules: [] };

/** Rounds of a rate metric, in which the patch is slower by each of `slowdowns`. */
function createRounds(slowdowns: number[], baseRate = 100) {
  const createTrial = (value: number) => ({
    trial: {
      samples: [{ name: "rate", value, unit: "ops/s", better: "higher" as const, role: "primary" as const }],
    },
  });
  return slowdowns.map((slowdown) => ({
    base: createTrial(baseRate),
    patch: createTrial(baseRate / (1 + slowdown)),
  }));
}

test.each([
  ["both kinds agree", [0.11], [0.1, 0.1, 0.1], undefined],
  ["a large slowdown differs by under a fifth", [1.2], [1, 1, 1], undefined],
  ["both show a regression, of different sizes", [0.8], [0.3, 0.3, 0.3], "size-only"],
  ["three noisy serial rounds agree on a regression", [0.2, 0.8, 0.6], [0.3, 0.3, 0.3], undefined],
  ["noise hides no slowdown", [-0.2], [0, 0, 0], undefined],
  ["one serial round is slower", [0.2], [0, 0, 0], "open"],
  ["one noisy serial round agrees, but not their mean", [0.4, 0, 0.3], [0, 0, 0], "open"],
  ["serial rounds are too noisy ever to confirm their mean", [0.5, -0.2, 0.05], [0, 0, 0], undefined],
  [
    "eight noisy serial rounds show nothing significant",
    [0.4, -0.2, 0.3, -0.1, 0.2, 0, 0.1, -0.1],
    [0, 0, 0],
    undefined,
  ],
  ["bursts hide part of a slowdown", [0.08, 0.081, 0.079], [0.04, 0.041, 0.039], "confirmed"],
  ["bursts double a periodic cost", [0.03, 0.031, 0.029], [0.06, 0.061, 0.059], "confirmed"],
])("when %s, serial %j against bursts %j is %s", (_, serial, bursts, status) => {
  expect(findBurstDiscrepancy(createRounds(serial), createRounds(bursts), POLICY)?.status).toBe(status);
});

test.each([
  [0.1, undefined],
  [0.5, "open"],
])(
  "on a host whose speed varies by 25%%, one serial round with a slowdown of %s is %s",
  (slowdown, status) => {
    const bursts = [80, 100, 125].flatMap((baseRate) => createRounds([0], baseRate));
    expect(findBurstDiscrepancy(createRounds([slowdown]), bursts, POLICY)?.status).toBe(status);
  },
);

test("a cost of pausing that both sides share is a discrepancy, unless the metric does not gate", () => {
  const [serial, bursts] = [createRounds([0, 0, 0]), createRounds([0, 0, 0], 50)];
  expect(findBurstDiscrepancy(serial, bursts, POLICY)).toEqual({
    description: '"rate" is 100% worse in bursts than in serial rounds',
    status: "confirmed",
  });
  expect(
    findBurstDiscrepancy(serial, bursts, { ...POLICY, rules: [{ match: "rate", gates: false }] }),
  ).toBeUndefined();
});

test("the order of bursts is random, and made of blocks that cancel a linear drift", () => {
  const orders = Array.from({ length: 50 }, (_, seed) =>
    createBurstOrder(["A", "B"], 9, createRandom(seed)).join(""),
  );
  for (const order of orders) expect(order).toMatch(/^ABBA(ABBA|BAAB){3}(AB|BA)$/);
  expect(new Set(orders).size).toBeGreaterThan(8);
});

test.each([
  [{ bursts: 0 }, "bursts"],
  [{ bursts: 2, mode: "lockstep" }, "cannot run in lockstep rounds"],
  [{ bursts: 2, run: undefined, harness: "go" }, "only a `run` command can run in bursts"],
  [{ shareServices: true }, "the task has no `services`"],
  [
    { shareServices: true, matrix: { SIZE: [1, 2] }, services: { db: { run: "db $SIZE" } } },
    "the service db reads $SIZE",
  ],
])("the task %j is refused", (task, message) => {
  const text = JSON.stringify({ tasks: { load: { run: "load", ...task } } });
  expect(() => parseConfig(text, "noisegate.yml")).toThrow(message);
});
