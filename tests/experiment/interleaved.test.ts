import { expect, test } from "vitest";
import { InterleavedExecutor } from "../../src/experiment/executors/interleaved.ts";

/** An executor whose mode finds a discrepancy after each interleaved round for which `discrepancies` says so. */
function createExecutor(discrepancies: boolean[]) {
  const node = { host: {} };
  const task = { name: "task", mode: "auto" };
  const runner = {
    task,
    context: { task, cluster: { driver: node, roles: {} } },
    measureRound: async ({ order }) => order.map((side) => ({ trial: { side } })),
  };
  const executor = new InterleavedExecutor(runner, {
    name: "concurrent",
    minSerialRounds: 3,
    findDiscrepancy: () => (discrepancies.shift() ? "they differ" : undefined),
  });
  const formatRounds = (rounds) => rounds.map(({ kind, mode }) => `${mode} ${kind}`);
  const requestRound = async () =>
    formatRounds(await executor.runRound({ task: "task", kind: "measure", order: ["base", "patch"] }));
  return { requestRound, finish: () => formatRounds(executor.takeWithheldRounds()) };
}

test("a round counts only once a serial round agrees with it", async () => {
  const { requestRound, finish } = createExecutor([true, false]);
  expect(await requestRound()).toEqual(["serial crosscheck"]);
  expect(await requestRound()).toEqual(["serial crosscheck", "concurrent measure", "concurrent measure"]);
  expect(await requestRound()).toEqual(["concurrent measure"]);
  expect(finish()).toEqual([]);
});

test("rounds that every serial round contradicts never count", async () => {
  const { requestRound } = createExecutor([true, true, true]);
  const rounds = [...(await requestRound()), ...(await requestRound()), ...(await requestRound())];
  expect(rounds.filter((round) => round.startsWith("concurrent"))).toEqual(
    Array(3).fill("concurrent crosscheck"),
  );
  expect(rounds.at(-1)).toBe("serial measure");
  expect(await requestRound()).toEqual(["serial measure"]);
});

test("a round that is still contradicted when the run ends is logged, and does not count", async () => {
  const { requestRound, finish } = createExecutor([true]);
  await requestRound();
  expect(finish()).toEqual(["concurrent crosscheck"]);
});
