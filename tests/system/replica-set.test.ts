import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { HEARTBEAT_TIMEOUT_SECONDS } from "../../src/agent/channel.ts";
import { createMongodbRepository, readExampleConfig } from "../support/examples.ts";
import { createNetwork, type TestHost, type TestNetwork } from "../support/network.ts";
import { createTempDirectory } from "../support/paths.ts";

const task = {
  ...readExampleConfig("mongodb").tasks["replica-set"],
  matrix: { THREADS: [8] },
  bursts: 3,
  warmup: 0,
  check: undefined,
};

let network: TestNetwork;
let driver: TestHost;
let secondary: TestHost;
let flags: string[];
beforeAll(async () => {
  network = await createNetwork(4, { inMemory: true });
  [driver, , secondary] = network.hosts;
  flags = ["--inventory", network.inventory({ driver, nodes: network.hosts.slice(1) })];
});
afterAll(() => network.close());

/** Starts a run, and resolves during burst `number`, a mixed one that would continue for minutes. */
async function startUntilBurst(number: number) {
  const marks = createTempDirectory();
  const hold = `echo >> ${marks}/bursts; if [ $(wc -l < ${marks}/bursts) = ${number} ]; then touch ${marks}/held; export DURATION=600; fi`;
  const project = createMongodbRepository({
    tasks: { load: { ...task, warmup: 1, run: `${hold}; ${task.run}` } },
  });
  const logs = createTempDirectory();
  const run = project.start([...flags, "--logs", logs]);
  await Promise.race([
    vi.waitUntil(() => existsSync(join(marks, "held")), { timeout: 300_000 }),
    run.ended.then(({ stdout }) => Promise.reject(new Error(stdout))),
  ]);
  const listHostLogs = ({ name }: TestHost) =>
    readdirSync(join(logs, "hosts", name), { recursive: true, encoding: "utf8" })
      .filter((path) => path.endsWith(".log"))
      .map((path) => readFileSync(join(logs, "hosts", name, path), "utf8"))
      .join("");
  return { ...run, logsOf: listHostLogs };
}

test("a patch that slows the server's reads is a regression", async () => {
  const metrics = { "*": { gates: false }, mixed: { gates: true } };
  const project = createMongodbRepository({ threshold: "50%", tasks: { load: { ...task, metrics } } });
  const slowReads = {
    mode: "alwaysOn",
    data: { failCommands: ["find"], blockConnection: true, blockTimeMS: 400 },
  };
  const options = `--setParameter enableTestCommands=1 --setParameter 'failpoint.failCommand=${JSON.stringify(slowReads)}'`;
  project.write({
    "mongod.sh": readFileSync(join(project.root, "mongod.sh"), "utf8").replace('"$@"', `"$@" ${options}`),
  });
  const { code, result, stdout } = await project.run([...flags, "--budget", "12m"]);
  expect(code, stdout).toBe(1);
  expect(result.metrics.filter(({ gates }) => gates)).toMatchObject([
    { name: "mixed", verdict: "regression" },
  ]);

  const names = network.hosts.map(({ name }) => name);
  const canaries = result.rounds.flatMap(({ trials }) => trials.flatMap((trial) => trial.canaries));
  const findHostsWithCanary = (canary: string) =>
    new Set(canaries.filter(({ name }) => name === canary).map(({ host }) => host));
  expect(result.hosts.map(({ name }) => name)).toEqual(names);
  expect(findHostsWithCanary("CPU loop")).toEqual(new Set(names));
  expect(findHostsWithCanary("network round trip")).toEqual(new Set(names.slice(1)));
  expect(network.listLeakedResources()).toEqual([]);
});

test("a killed server is an error that names its node and shows its log, though the load could go on", async () => {
  const { ended, logsOf: listHostLogs } = await startUntilBurst(3);
  process.kill(Number(secondary.processes().find(({ program }) => program === "mongod")?.pid), "SIGKILL");
  const { code, result } = await ended;
  expect(code).toBe(2);
  expect(result.error).toMatchObject({
    message: "The service mongod on db-1 ended with status 137 (SIGKILL).",
    host: secondary.name,
    output: expect.stringContaining('"msg":'),
  });
  expect(listHostLogs(secondary)).toContain("Waiting for connections");
  expect(network.listLeakedResources()).toEqual([]);
});

test("Ctrl-C in mid-trial ends every process on every host, and brings the logs back", async () => {
  const { child, ended, logsOf: listHostLogs } = await startUntilBurst(3);
  child.kill("SIGINT");
  const { code, result } = await ended;
  expect([code, result.error?.message]).toEqual([2, "The run was interrupted."]);
  expect(listHostLogs(secondary)).toContain("Waiting for connections");
  expect(network.listLeakedResources()).toEqual([]);
});

test("a network partition is an error that names the node, the samples are saved, and the node cleans up by itself", async () => {
  // The warm-up round has six bursts, so this one runs while the other side is paused.
  const { ended, logsOf: listHostLogs } = await startUntilBurst(11);
  secondary.cut();
  const cutAt = Date.now();
  const { code, result } = await ended;
  expect(Date.now() - cutAt).toBeLessThan(3 * HEARTBEAT_TIMEOUT_SECONDS * 1000);
  expect(code).toBe(2);
  expect(result.error).toMatchObject({
    message: expect.stringContaining(`Lost ${secondary.name} (${secondary.address}). It did not answer`),
    host: secondary.name,
  });
  expect(result.rounds[0]?.trials.map(({ samples }) => samples.length >= 4)).toEqual([true, true]);
  expect(listHostLogs(network.hosts[1])).toContain("Waiting for connections");
  expect(network.listLeakedResources().filter((left) => !left.startsWith(secondary.name))).toEqual([]);
  await expect.poll(network.listLeakedResources, { timeout: HEARTBEAT_TIMEOUT_SECONDS * 1000 }).toEqual([]);
});
