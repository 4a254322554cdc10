import { expect, test } from "vitest";
import { mergeShards } from "../../../src/commands/shards/merge.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { clusterRequests } from "../../../src/ec2/requests.ts";
import { createCombinedPlan, resolveScope, scheduleShards } from "../../../src/experiment/plan/shards.ts";
import { selectShardWork } from "../../../src/experiment/plan/split-shards.ts";
import { computeSum } from "../../../src/stats/summary.ts";

const OPTIONS = { ignorePaths: true, seed: 1 };
const SUITE = { shards: 3, tasks: { pack: { run: "pack", cost: "90ms" }, micro: { harness: "go" } } };
const BENCHMARKS = [..."ABCDEFGHI"];
const sides = { base: { label: "a", commit: "a".repeat(40) }, patch: { label: "b", commit: "b".repeat(40) } };

function createChange(settings) {
  const config = parseConfig(JSON.stringify(settings), "noisegate.yml");
  return { configs: { patch: config, policy: config } };
}

function createRounds(task, patchCost) {
  return Array.from({ length: 16 }, (_, start) => ({
    task,
    kind: "measure",
    mode: "serial",
    trials: Object.entries({ base: 100, patch: patchCost }).map(([side, value]) => ({
      side,
      start,
      seconds: 1,
      samples: [{ name: "cost", value, unit: "ms", better: "lower", role: "primary" }],
      canaries: [],
    })),
  }));
}

/** The result of the shard `name`, whose harness lists `benchmarks`. */
async function measureShard(name, { benchmarks = BENCHMARKS, slowed = "", removed = "" } = {}) {
  const scope = await resolveScope(createChange(SUITE), { ...OPTIONS, shard: name });
  const expandTask = (task) =>
    task.name === "micro"
      ? benchmarks.map((id) => ({
          ...task,
          name: `micro[${id}]`,
          parentTask: "micro",
          presence: id === removed ? "removed" : "both",
        }))
      : task;
  const work = {
    tasks: scope.tasks.flatMap(expandTask).filter(({ presence }) => presence !== "removed"),
    plan: { ...scope.plan, tasks: scope.plan.tasks.flatMap(expandTask) },
  };
  const { tasks, plan } = selectShardWork(work, scope.shard);
  const rounds = tasks.flatMap((task) => createRounds(task.name, task.name === slowed ? 150 : 100));
  return { verdict: "pass", sides, plan, rounds, notes: [], hosts: [] };
}

function measureAllShards(options) {
  return Promise.all([1, 2, 3].map((number) => measureShard(`driver-${number}`, options)));
}

async function mergeResults(results) {
  const change = createChange(SUITE);
  const shards = await scheduleShards(change, OPTIONS);
  const plan = createCombinedPlan(shards, change.configs, OPTIONS);
  return mergeShards({ sides, shards, plan }, results, []);
}

test("balances tasks by cost, leaves clusters whole, and creates no empty shard", async () => {
  const tasks = {
    a: { run: "a" },
    b: { run: "b", cost: "3s" },
    c: { run: "c" },
    d: { run: "d", cluster: "big" },
  };
  const listShards = async (shards) =>
    (await scheduleShards(createChange({ shards, tasks, clusters: { big: { roles: {} } } }), OPTIONS)).map(
      (shard) => `${shard.name}:${shard.tasks.map(({ name }) => name)}`,
    );
  expect(await listShards(1)).toEqual(["driver:a,b,c", "big:d"]);
  expect(await listShards(2)).toEqual(["driver-1:b", "driver-2:a,c", "big:d"]);
  expect(await listShards(9)).toEqual(["driver-1:b", "driver-2:a", "driver-3:c", "big:d"]);
});

test("measures each benchmark once in any listing order, with error shares that sum to 1", async () => {
  const results = await measureAllShards();
  results[1] = await measureShard("driver-2", { benchmarks: BENCHMARKS.toReversed() });
  expect(results.map(({ plan }) => plan.tasks.length)).toEqual([2, 4, 4]);
  const { verdict, plan, metrics } = await mergeResults(results);
  expect(verdict).toBe("pass");
  expect(metrics.map(({ task }) => task)).toEqual(["pack", ...BENCHMARKS.map((id) => `micro[${id}]`)]);
  expect(computeSum(plan.tasks.map(({ errorShare }) => errorShare))).toBeCloseTo(1, 12);
});

test.each([
  [{ slowed: "micro[H]" }, "regression"],
  [{ removed: "C" }, "inconclusive"],
  [{ benchmarks: ["A"] }, "pass"],
])("%j gives the verdict %s", async (options, verdict) => {
  expect((await mergeResults(await measureAllShards(options))).verdict).toBe(verdict);
});

test.each([
  ["is missing", () => [], 'no result for the shard "driver-3"'],
  ["measured the unsplit shard", () => measureShard("driver"), 'no result for the shard "driver-3"'],
  [
    "lists other benchmarks",
    () => measureShard("driver-3", { benchmarks: BENCHMARKS.slice(1) }),
    'Only some shards list "micro[A]"',
  ],
  [
    "omits one of its benchmarks",
    (result) => ({ ...result, plan: { ...result.plan, tasks: result.plan.tasks.slice(1) } }),
    "No shard, or more than one, measured",
  ],
])("fails if a shard %s", async (_, replace, message) => {
  const [first, second, third] = await measureAllShards();
  expect(await mergeResults([first, second, await replace(third)].flat())).toMatchObject({
    verdict: "error",
    error: { message: expect.stringContaining(message) },
  });
});

test("requests one EC2 driver for each shard", () => {
  const requests = clusterRequests(createChange(SUITE).configs, { clusters: ["driver-1", "driver-3"] });
  expect(requests).toMatchObject([
    { name: "driver-1", roles: {} },
    { name: "driver-3", roles: {} },
  ]);
});

test("rejects a cluster with a shard's name", () => {
  expect(() => createChange({ ...SUITE, clusters: { "driver-2": { roles: {} } } })).toThrow(
    /rename the cluster/,
  );
});
