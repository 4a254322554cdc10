import { describe, expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { estimateCost } from "../../../src/ec2/estimate.ts";
import { clusterRequests } from "../../../src/ec2/requests.ts";
import { placeClusters } from "../../../src/experiment/cluster/placement.ts";
import { runInParallel, runShards, simulateRuns } from "../../support/several-clusters.ts";

const repeatForClusters = (slowdown) => Array(3).fill(slowdown);
/** One cluster takes a warm-up and 12 rounds, of two trials each. */
const ONE_CLUSTER_SECONDS = 26;

describe.each([
  ["shards", runShards],
  ["an inventory", runInParallel],
])("three clusters on %s", (_, run) => {
  test("pass unchanged code in under half the time of one", async () => {
    const totals = await simulateRuns(run, 40, { slowdowns: repeatForClusters(0), noise: 0.01 });
    expect(totals.pass).toBe(40);
    expect(totals.meanSeconds).toBeLessThan(ONE_CLUSTER_SECONDS / 2);
  });

  test("pass unchanged code with noise near the threshold", async () => {
    const totals = await simulateRuns(run, 40, { slowdowns: repeatForClusters(0), noise: 0.03 });
    expect(totals).toMatchObject({ pass: 40 });
  });

  test("pass a slowdown of the threshold at most 5 times in 100", async () => {
    const totals = await simulateRuns(run, 40, {
      slowdowns: repeatForClusters(0.05),
      noise: 0.03,
      budget: 40,
    });
    expect(totals.pass).toBeLessThanOrEqual(2);
  });

  test("fail a large slowdown after 12 rounds in all", async () => {
    const { metrics } = await run({ slowdowns: repeatForClusters(0.5) });
    expect(metrics).toMatchObject([{ verdict: "regression", clusters: { agree: true } }]);
    expect(metrics[0].rounds).toBeLessThanOrEqual(12);
  });

  test("keep the other clusters' rounds when one changes its mode", async () => {
    const getMode = (round, index) => (index === 1 && round > 2 ? "serial" : "lockstep");
    const { verdict, metrics, rounds } = await run({ slowdowns: repeatForClusters(0), getMode });
    const kept = rounds.filter(
      ({ kind, cluster, mode }) => kind === "measure" && (cluster !== "big-2" || mode === "serial"),
    );
    expect([verdict, metrics[0].rounds]).toEqual(["pass", kept.length]);
  });
});

test.each([runShards, runInParallel])(
  "a slowdown on one of eight clusters does not pass: %#",
  async (run) => {
    const { verdict, metrics } = await run({ slowdowns: [0, 0.1, 0, 0, 0, 0, 0, 0], budget: 20 });
    expect(verdict).not.toBe("pass");
    expect(metrics[0].clusters.agree).toBe(false);
    expect(metrics[0].reason).toContain("over the threshold on big-2,");
  },
);

test("a lost cluster is an error, and one without rounds prevents a pass", async () => {
  const { results, merge } = await runShards({ slowdowns: repeatForClusters(0) });
  expect(merge(results.toSpliced(1, 1))).toMatchObject({
    verdict: "error",
    error: { message: expect.stringContaining('no result for the shard "big-2"') },
  });
  expect(merge(results.with(1, results[0])).verdict).toBe("error");
  expect(merge(results.with(1, { ...results[1], rounds: [] })).verdict).toBe("inconclusive");
});

test("shards stop early on a small change without noise", async () => {
  const { metrics } = await runShards({ slowdowns: repeatForClusters(0.01), noise: 0 });
  expect(metrics).toMatchObject([{ verdict: "pass", rounds: 12 }]);
});

test("shards with one seed order their trials independently", async () => {
  const { results } = await runShards({ slowdowns: repeatForClusters(0) });
  expect(new Set(results.map(({ plan }) => plan.seed)).size).toBe(3);
});

const createConfig = (text) =>
  parseConfig(`${text}\ntasks: { load: { run: load, cluster: big } }`, "noisegate.yml");

test("a cluster may not have the name of another's shard", () => {
  expect(() => createConfig("clusters: { big: { roles: {}, count: 2 }, big-2: { roles: {} } }")).toThrow(
    /clusters.big-2: the `count` of the cluster big/,
  );
});

test("each shard requests and prices a whole cluster, and the policy sets the count", () => {
  const policy = createConfig("clusters: { big: { roles: { db: 3 }, count: 2 } }");
  const configs = { policy, patch: createConfig("clusters: { big: { roles: { db: 3 }, count: 9 } }") };
  expect(clusterRequests(configs, { clusters: ["big-2"] })).toMatchObject([{ roles: { db: 3 } }]);
  expect(() => clusterRequests(configs, { clusters: ["big-3"] })).toThrow("No cluster is named");
  const shards = ["big-1", "big-2"].map((name) => ({ name, minutes: { min: 5, max: 50 } }));
  const { min, max } = estimateCost({ shards }, configs);
  expect([min.instanceMinutes, max.instanceMinutes]).toEqual([8 * 15, 8 * 60]);
  // A dedicated c7i.8xlarge, its volumes and its address, and the regional fee.
  expect(max.usd).toBeCloseTo(8 * (1.571 + 0.487 + 0.005) + 2, 1);
});

test("each further cluster takes a driver and nodes of its own, while the inventory has them", () => {
  const nodes = [..."abcdef"].map((name, index) => ({ name, role: index < 3 ? "db" : undefined }));
  const placements = placeClusters("big", { roles: { db: 2 } }, { file: "hosts.yml", nodes }, 3);
  expect(placements.map(({ driver, roles }) => [driver?.name, ...roles.db.map(({ name }) => name)])).toEqual([
    [undefined, "a", "b"],
    ["d", "c", "e"],
  ]);
});
