import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { startAws } from "../support/aws/moto.ts";
import { createSandboxedNodes } from "../support/aws/sandboxed-nodes.ts";
import { AWS_SECRET } from "../support/evergreen/commands.ts";
import { createEvergreen, sampleProject } from "../support/evergreen/evergreen.ts";
import { createVersion } from "../support/evergreen/version.ts";
import { createNetwork } from "../support/network.ts";

const SHARD = "noisegate-shard-pair-perf";
const GATE = "noisegate-gate-perf";
const FILES = {
  "noisegate.yml": {
    build: "env > $OUT/env",
    clusters: { pair: { roles: { server: 1 } } },
    tasks: {
      load: {
        cluster: "pair",
        services: { server: { run: "node server.cjs", on: "server" } },
        run: "node load.mjs",
        format: "json",
        warmup: 0,
      },
    },
  },
  "server.cjs": `require("http").createServer((_, response) => response.end(require("fs").readFileSync("cost"))).listen(process.env.PORT);`,
  "load.mjs": `const value = await (await fetch("http://" + process.env.SERVER_ADDRESSES)).json();
console.log(JSON.stringify([{ name: "cost", value, unit: "ms" }]));`,
  cost: "100",
};

/** The sharded sample without its compile task, so that the shard builds. */
async function runProject(expansions, options) {
  const sample = sampleProject("sharded-project.yml");
  const commands = [{ func: "noisegate checkout" }, { func: "noisegate generate" }];
  const buildvariants = [{ ...sample.buildvariants[0], tasks: [{ name: "noisegate" }] }];
  const project = { tasks: [{ name: "noisegate", commands }], buildvariants };
  const version = createVersion("github_pr", FILES, { cost: "200" });
  const hostEnv = { ...options.hostEnv, OUT: version.origin.out };
  const tasks = await createEvergreen(project, version, { ...options, expansions, hostEnv }).run();
  return { tasks, buildEnvironment: version.origin.lines("env").join("\n") };
}

test("a shard measures on hosts from host.create, which get its keys late and have an old Node", async () => {
  const network = await createNetwork(1);
  onTestFinished(() => network.close());
  const [host] = network.hosts;
  writeFileSync(join(host.home, "node"), "#!/bin/sh\necho v18.0.0\n", { mode: 0o755 });
  writeFileSync(join(host.home, ".profile"), "PATH=$HOME:$PATH\n");
  const createHosts = ({ userData, num_hosts, distro }) => {
    expect([num_hosts, distro]).toEqual(["1", "nodes"]);
    expect(userData).toMatch(/^#cloud-config\n/);
    // What cloud-init would do.
    setTimeout(() => {
      const { ssh_keys, users } = parse(userData);
      rmSync(join(host.home, "host_key.pub"));
      writeFileSync(join(host.home, "host_key"), ssh_keys.ed25519_private);
      host.authorize(users[1].ssh_authorized_keys[0]);
    }, 1500);
    return [{ instance_id: "i-1", dns_name: "", ip_address: "", ipv4_address: host.address }];
  };
  const { tasks } = await runProject(
    { noisegate_nodes: "host.create", noisegate_node_distro: "nodes" },
    { createHosts },
  );
  expect(tasks[GATE].output("result.json"), tasks[SHARD].log).toMatchObject({
    hosts: [{ name: "local" }, { name: "i-1" }],
    metrics: [
      { verdict: "regression", base: 100, patch: 200 },
      { name: "server start-up time" },
      { name: "server peak memory" },
    ],
  });
});

test("a shard measures on a cluster from the stack, and its teardown terminates it", async () => {
  const network = await createNetwork(2);
  const aws = await startAws({ host: network.address, nodes: createSandboxedNodes(network) });
  onTestFinished(() => aws.close().then(() => network.close()));
  const { tasks, buildEnvironment } = await runProject(
    { noisegate_nodes: "stack", noisegate_stack_role: "role", noisegate_ssh_from: network.address },
    { hostEnv: { AWS_ENDPOINT_URL: aws.env.AWS_ENDPOINT_URL, AWS_EC2_METADATA_DISABLED: "true" } },
  );
  expect(tasks[GATE].output("result.json"), tasks[SHARD].log).toMatchObject({
    hosts: [{ name: "driver" }, { name: "server-0" }],
    metrics: [{ verdict: "regression" }, { name: "server start-up time" }, { name: "server peak memory" }],
  });
  expect(tasks[SHARD].log).toContain("Stopped:");
  expect(await aws.listRemainingResources()).toEqual([]);
  expect(buildEnvironment).toContain("noisegate_shard=pair");
  expect(buildEnvironment + tasks[SHARD].log).not.toContain(AWS_SECRET);
});
