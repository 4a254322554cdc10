import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startNodes } from "../support/aws/study-nodes.ts";
import { runCli } from "../support/cli.ts";
import { createNetwork } from "../support/network.ts";
import { createReportCommand, createRepository } from "../support/repository.ts";
import { runStudy } from "../support/study.ts";

/** A shell expression for the number of trials that have run in this host's copy of the checkout. */
const TRIAL = "$(echo >>trials; wc -l <trials)";

test("an inventory is partitioned into clusters, and their shared driver counts as one machine", async () => {
  const network = await createNetwork(3);
  onTestFinished(() => network.close());
  // Only the first host is slow.
  const level = `$(pwd | grep -q /host0/ && echo 200 || echo 100)`;
  const run = createReportCommand(`$((${level} + ${TRIAL} % 3))`);
  const tasks = { alone: { run, format: "json" }, load: { run, format: "json", cluster: "one", on: "db" } };
  const repository = createRepository({
    "noisegate.yml": { clusters: { one: { roles: { db: 1 } } }, tasks },
  });
  const inventory = ["--inventory", network.inventory()];

  const both = await runStudy(repository, inventory);
  expect(both.study.series.slice(0, 2), both.stderr).toMatchObject([
    { name: "alone: cost", hostEffect: { answer: "one machine" } },
    {
      name: "load: cost",
      hostEffect: { answer: "yes" },
      clusters: network.hosts.map(({ name }) => ({ name })),
    },
  ]);
  expect(both.study.notes).toContainEqual(expect.stringContaining("has the hosts for 3 clusters, not 5"));
  const alone = await runStudy(repository, [...inventory, "--task", "alone"]);
  expect(alone.study.series[0], alone.stderr).toMatchObject({ count: 15, hostEffect: { answer: "yes" } });
  expect(network.listLeakedResources()).toEqual([]);
});

test("a study of 5 by 5 with two variants runs on fresh EC2 clusters, cost first, and leaves nothing behind", async () => {
  const { aws, network, nodes } = await startNodes(11);
  const variants = {
    dedicated: { env: { SWING: 1 } },
    shared: {
      env: { SWING: 100 },
      ec2: { tenancy: "shared", volume: { type: "gp3" } },
      tuning: { noSmt: false },
    },
  };
  const load = { run: createReportCommand(`$((1000 + SWING * (${TRIAL} % 4)))`), format: "json" };
  const config = {
    ec2: { maxNodes: 6, volume: { iops: 4321 } },
    build: 'echo built >>"$OUT/builds"',
    tasks: { load },
  };
  const repository = createRepository({
    "noisegate.yml": { ...config, study: { variants, needs: { cost: 1400 } } },
  });
  const flags = ["--ec2", "--ssh-from", network.address];
  const listLaunchRequests = () =>
    aws.calls.filter(({ operation }) => operation === "RunInstances").map(({ params }) => params);

  const quote = await runCli(["study", ...flags, "--cost"], {
    cwd: repository.root,
    env: { ...repository.env, ...aws.env },
  });
  expect(quote.stdout, quote.stderr).toMatch(
    /10 clusters in 2 waves[\s\S]*At most.* 10 nodes, 1200 instance-minutes, about \$/,
  );
  expect([listLaunchRequests(), existsSync(join(repository.out, "builds"))]).toEqual([[], false]);

  const { code, stderr, study } = await runStudy(repository, flags, aws.env);
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/At most[\s\S]*Building[\s\S]*launching/);
  expect(repository.lines("builds")).toHaveLength(1);
  expect(study.series.slice(0, 2)).toMatchObject([
    {
      variant: "dedicated",
      count: 25,
      meetsGoal: true,
      clusters: { length: 5 },
      hostEffect: { answer: "no" },
    },
    { variant: "shared", count: 25, meetsGoal: false, clusters: { length: 5 } },
  ]);
  expect(study.rankings[0].variants).toMatchObject([{ variant: "dedicated", rank: 1 }, { rank: 2 }]);
  expect(study).toMatchObject({ needs: { cheapest: "shared" }, cost: { nodes: 10 } });
  const asked = listLaunchRequests().map((params) => {
    const getVolumeParameter = (key) => params.get(`BlockDeviceMapping.2.Ebs.${key}`);
    return `${params.get("Placement.Tenancy")} ${getVolumeParameter("VolumeType")} ${getVolumeParameter("Iops")}`;
  });
  expect(asked.sort()).toEqual([
    ...Array(5).fill("dedicated io2 4321"),
    ...Array(5).fill("default gp3 4321"),
  ]);
  expect(await aws.listRemainingResources()).toEqual([]);

  repository.write({ "noisegate.yml": { tasks: { load: { run: "false" } } } });
  const failed = await runStudy(repository, [...flags, "--clusters", "1"], aws.env);
  expect([failed.code, failed.study.error.task, await aws.listRemainingResources()]).toEqual([2, "load", []]);
  expect(nodes.all().map(({ terminated }) => terminated)).toEqual(Array(11).fill(true));
});
