import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createNetwork, type TestHost, type TestNetwork } from "../support/network.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createReportCommand, createRepository, ONE_ROUND } from "../support/repository.ts";

const SERVER = `require("node:net").createServer((socket) => socket.on("error", () => {}).end(require("node:fs").readFileSync("built"))).listen(process.env.PORT, process.env.HOST); console.log("serving")`;

let network: TestNetwork;
let first: TestHost;
let second: TestHost;
beforeAll(async () => {
  network = await createNetwork(2);
  [first, second] = network.hosts;
  // Login scripts often print output, which must corrupt neither the agent's RPC nor an archive.
  for (const name of [".profile", ".bashrc"]) appendFileSync(join(first.home, name), "printf 'Welcome'\n");
});
afterAll(() => network.close());

/** Commands on every host get `$MARKS`, a directory for marker files. */
function onTwoNodes(task: object, cluster: object = { roles: { node: 2 } }) {
  const marks = createTempDirectory();
  const config = {
    env: { MARKS: marks },
    build: "echo >> $MARKS/builds; cp cost built",
    clusters: { c: cluster },
    tasks: { load: { cluster: "c", run: createReportCommand("100"), format: "json", ...task } },
  };
  const project = createRepository({ "noisegate.yml": config, "server.cjs": SERVER, cost: "10" });
  const readMarks = (name: string) =>
    existsSync(join(marks, name)) ? readFileSync(join(marks, name), "utf8").split("\n").slice(0, -1) : [];
  return { ...project, config, marked: readMarks };
}

test("nodes get each side's build over one connection, and reach a service on this machine", async () => {
  const project = onTwoNodes({
    services: { server: { run: "node server.cjs" } },
    on: "node",
    run: `echo "$(stat -c %a ..) $(cat built) $HOST" >> $MARKS/seen; ${createReportCommand("$(cat < /dev/tcp/$HOST/$PORT)")}`,
  });
  project.write({ cost: "20" });
  const logins = network.hosts.map((host) => host.logins());
  const logs = createTempDirectory();
  const { code, result, stdout } = await project.run(["--logs", logs], {
    NOISEGATE_INVENTORY: network.inventory(),
  });
  expect(code, stdout).toBe(1);
  expect(result.metrics).toMatchObject([
    { base: 10, patch: 20 },
    { name: "server start-up time" },
    { name: "server peak memory" },
  ]);
  expect(new Set(project.marked("seen"))).toEqual(
    new Set([10, 20].map((cost) => `700 ${cost} ${network.address}`)),
  );
  expect(network.hosts.map((host) => host.logins() - 1)).toEqual(logins);
  expect(readdirSync(join(logs, "hosts", first.name), { recursive: true }).join()).toContain(
    "run-node-0.out",
  );
  expect(network.listLeakedResources()).toEqual([]);
});

test("a cluster's `count` spreads burst rounds over the inventory's hosts, and a regression is profiled", async () => {
  const task = {
    bursts: 2,
    services: { server: { run: "node server.cjs" } },
    run: createReportCommand("$(cat < /dev/tcp/$HOST/$PORT)"),
  };
  const project = onTwoNodes(task, { roles: {}, count: 4 });
  project.commit({ "noisegate.yml": { ...project.config, profile: "3s" } });
  project.write({ cost: "20" });
  const { code, result, stdout } = await project.run([], {
    NOISEGATE_INVENTORY: network.inventory(),
    NOISEGATE_PROFILE: undefined,
  });
  expect(code, stdout).toBe(1);
  expect(result.rounds.findLast(({ kind }) => kind === "measure")?.mode).toBe("bursts");
  expect(result.profiles).toMatchObject([{ task: "load", name: "cost" }]);
  expect(result.metrics[0].clusters).toMatchObject({
    agree: true,
    changes: ["c-1", "c-2", "c-3"].map((name) => ({ name, estimate: expect.closeTo(1) })),
  });
  expect(result.notes.join()).toContain("hosts for 3 of the 4 clusters");
  expect(project.marked("builds")).toHaveLength(2);
  expect(network.listLeakedResources()).toEqual([]);
});

test("a node gets neither this machine's variables nor its SSH agent", async () => {
  const socket = join(createTempDirectory(), "agent");
  const agent = spawn("ssh-agent", ["-D", "-a", socket]);
  onTestFinished(() => void agent.kill());
  await once(agent.stdout, "data");
  const project = onTwoNodes({
    on: "node",
    run: `echo "[$SSH_AUTH_SOCK$PRIVATE]" >> $MARKS/seen; ${createReportCommand("100")}`,
  });
  project.commit({ "noisegate.yml": { ...project.config, ...ONE_ROUND } });
  await project.run(["--inventory", network.inventory()], {
    SSH_AUTH_SOCK: socket,
    PRIVATE: "x",
  });
  expect(project.marked("seen")).toEqual(Array(4).fill("[]"));
});

test("a task with no cluster runs on the inventory's driver, and its service stays off the network", async () => {
  const project = onTwoNodes({
    cluster: undefined,
    services: { server: { run: "node server.cjs" } },
    setup: "echo $HOST $HOME >> $MARKS/seen",
  });
  project.commit({ "noisegate.yml": { ...project.config, ...ONE_ROUND } });
  const { result } = await project.run([
    "--inventory",
    network.inventory({ driver: first, nodes: [second] }),
  ]);
  expect(project.marked("seen")).toEqual(Array(2).fill(`127.0.0.1 ${first.home}`));
  expect(result.hosts.map(({ name }) => name)).toEqual([first.name]);
});

test.each<[string, () => object | undefined, RegExp]>([
  ["is missing", () => undefined, /too few nodes for the cluster c/],
  [
    "has another host key",
    () => ({ hostKey: first.hostKey }),
    /Cannot use host1 .* host key is not the inventory's/,
  ],
  ["refuses the login", () => ({ user: "nobody" }), /Cannot use host1 .*Permission denied.*`identityFile`/],
  ["has no sshd on that port", () => ({ port: 23 }), /Cannot use host1 .*refused.*`port`/],
  ["cannot write its directory", () => ({ directory: "/proc/work" }), /Cannot use host1 .*`directory`/s],
])("a node that %s is an error before any build", async (_, changes, message) => {
  const invalidNode = changes();
  const nodes = [
    network.entry(first),
    ...(invalidNode ? [{ ...network.entry(second), ...invalidNode }] : []),
  ];
  const project = onTwoNodes({});
  const { code, result } = await project.run(["--inventory", network.inventory({}, { nodes })]);
  expect(result.error?.message).toMatch(message);
  expect([code, project.marked("builds"), network.listLeakedResources()]).toEqual([2, [], []]);
});

/** Resolves once the second round's load, which never exits, has begun on both nodes. */
async function startUntilSecondRound() {
  const project = onTwoNodes({
    services: { server: { on: "node", run: "(setsid sleep 600 &); node server.cjs" } },
    on: "node",
    run: `echo >> $MARKS/loads; [ $(wc -l < $MARKS/loads) -le 4 ] || sleep 600; ${createReportCommand("100")}`,
  });
  const run = project.start(["--inventory", network.inventory()]);
  await vi.waitUntil(() => project.marked("loads").length === 6, { timeout: 60_000 });
  return run;
}

test("Ctrl-C saves the samples so far, and ends even the processes that left their session", async () => {
  const { child, ended } = await startUntilSecondRound();
  child.kill("SIGINT");
  const { code, result } = await ended;
  expect([code, result.rounds.length, network.listLeakedResources()]).toEqual([2, 1, []]);
});

test("nodes clean up after a run that is killed outright", async () => {
  const { child, ended } = await startUntilSecondRound();
  child.kill("SIGKILL");
  await ended;
  await expect.poll(network.listLeakedResources, { timeout: 15_000 }).toEqual([]);
});

test("a node whose agent is killed is lost at once, and cleans up too", async () => {
  const { ended } = await startUntilSecondRound();
  const isAgent = (pid: number) => readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("node\0agent.cjs");
  process.kill(Number(second.processes().find(({ pid }) => isAgent(pid))?.pid), "SIGKILL");
  const { result } = await ended;
  expect(result.error).toMatchObject({ message: expect.stringMatching(/^Lost host1/), host: second.name });
  expect(result.rounds).toHaveLength(1);
  await expect.poll(network.listLeakedResources, { timeout: 15_000 }).toEqual([]);
});
