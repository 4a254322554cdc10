import { expect, test } from "vitest";
import { BurstExecutor } from "../../src/experiment/executors/bursts.ts";

const GB = 1e9;

/** Runs a warm-up round and a measured one, on a host with 10 GB available. */
async function runRounds(bytesPerSide: number) {
  const notes: string[] = [];
  const host = { name: "db-0", agent: { getAvailableMemory: async () => 10 * GB } };
  const task = { name: "load", bursts: 2, mode: "auto", timeout: 60, services: {} };
  const context = {
    task,
    planned: {},
    cluster: { driver: { host }, roles: {} },
    note: (text) => notes.push(text),
  };
  const group = {
    measureRound: async ({ order }) =>
      order.map((side) => ({
        trial: { side, samples: [] },
        usage: { seconds: 1 },
        serviceBytes: new Map([[host.name, bytesPerSide]]),
      })),
  };
  const executor = new BurstExecutor({ task, context }, group);
  const request = { task: task.name, order: ["base", "patch"] };
  await executor.runRound({ ...request, kind: "warmup" });
  const [{ mode }] = await executor.runRound({ ...request, kind: "measure" });
  return { mode, notes };
}

test("bursts run if both sides' services fit in 75% of the available memory", async () => {
  expect(await runRounds(3.7 * GB)).toEqual({ mode: "bursts", notes: [] });
});

test("larger services are measured in serial rounds, and the note names the host", async () => {
  expect(await runRounds(3.8 * GB)).toEqual({
    mode: "serial",
    notes: [expect.stringContaining("do not fit in the memory of db-0")],
  });
});
