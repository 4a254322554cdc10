import { expect, test } from "vitest";
import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import { createRandom } from "../../src/stats/random.ts";
import { judge } from "../../src/verdict/paired/judge.ts";

/** `getFactor` gives the patch's time relative to the base's, for a round's request. A trial costs one second. */
async function runScript(getFactor, { budgetSeconds = 600, roundsPerLayout = 3, noise = 0.01 } = {}) {
  const task = {
    name: "bench",
    definition: "bench",
    presence: "both",
    threshold: 0.05,
    rules: [],
    mode: "serial",
    timed: false,
    warmupRounds: 0,
    minRounds: 1,
    errorShare: 0.1,
    roundsPerLayout: roundsPerLayout || undefined,
  };
  const plan = { seed: 1, budgetSeconds, inconclusive: "fail", tasks: [task] };
  const random = createRandom(2);
  let elapsed = 0;
  const createTrial = (side, request) => {
    const value = (side === "patch" ? getFactor(request) : 1) * (1 + noise * random());
    const samples = [{ name: "time", value, unit: "s", better: "lower", role: "primary" }];
    return { side, start: elapsed++, seconds: 1, canaries: [], samples };
  };
  const round = async (request) => [
    {
      task: task.name,
      kind: request.kind,
      mode: "serial",
      layout: request.layout,
      programsCopied: request.isSuspected,
      trials: request.order.map((side) => createTrial(side, request)),
    },
  ];
  const log = [];
  await measureRounds(plan, { elapsed: () => elapsed, round }, log);
  const { verdict, metrics, notes } = judge(plan, JSON.parse(JSON.stringify(log)));
  const layoutCount = new Set(log.flatMap(({ layout }) => layout ?? [])).size;
  return { verdict, metric: metrics[0], notes, log, layoutCount };
}

test.each([
  [1.01, "pass"],
  [2, "regression"],
])("a factor of %d gives %s with no relink", async (factor, verdict) => {
  expect(await runScript(() => factor)).toMatchObject({ verdict, layoutCount: 0, notes: [] });
});

test("a harmless patch re-randomizes nothing", async () => {
  const { log } = await runScript(() => 1);
  expect(log.map(({ programsCopied }) => programsCopied)).toEqual(Array(12).fill(false));
});

test.each([
  ["an offset of 11% passes", 1.11, 1, "pass"],
  ["an offset that equals the threshold passes", 1.05, 1, "pass"],
  ["a slowdown of 10% is confirmed", 1.1, 1.1, "regression"],
  ["a slowdown of 6% that the first build shows as 4% fails", 1.04, 1.06, "regression"],
])("on fresh layouts, %s", async (_, initialFactor, freshFactor, expected) => {
  const { verdict, metric, layoutCount } = await runScript(({ layout }) =>
    layout ? freshFactor : initialFactor,
  );
  expect(verdict).toBe(expected);
  expect(metric.rounds).toBe(layoutCount);
  expect(metric.change.estimate).toBeCloseTo(freshFactor - 1, 2);
  expect(metric.reason).toContain(`${layoutCount} fresh code layouts`);
});

test("fresh layouts do not pass a change that only Wald's boundary would", async () => {
  const factors = [1.11, 0.93, 1.07, 0.95, 1.09, 0.97, 1.03, 0.91, 1.05, 0.99, 1.01, 1.0];
  const getFactor = ({ layout }) => (layout ? factors[layout % factors.length] : 1.1);
  let roundIndex = 0;
  const firstTest = await runScript(() => factors[++roundIndex % factors.length], { roundsPerLayout: 0 });
  const retest = await runScript(getFactor);
  expect([firstTest.verdict, retest.verdict]).toEqual(["pass", "pass"]);
  expect(retest.metric.rounds).toBeGreaterThan(firstTest.metric.rounds);
});

test("a slowdown that the budget leaves unconfirmed is inconclusive", async () => {
  const { log } = await runScript(() => 1.1);
  const budgetSeconds = 2 * log.findIndex(({ layout }) => layout);
  expect((await runScript(() => 1.1, { budgetSeconds })).metric).toMatchObject({
    verdict: "inconclusive",
    reason: expect.stringContaining("budget ended before fresh code layouts"),
  });
});

test("a regression of native code that cannot be relinked says what remains", async () => {
  expect(await runScript(() => 1.1, { roundsPerLayout: 0 })).toMatchObject({
    verdict: "regression",
    notes: [expect.stringContaining('cannot relink the programs of "bench"')],
  });
});
