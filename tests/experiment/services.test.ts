import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLeakedProcesses } from "../support/processes.ts";
import { createReportCommand, createRepository, ONE_ROUND } from "../support/repository.ts";

const SERVER = `
const fs = require("node:fs");
const { DATA_DIR, HOST, PORT, OUT } = process.env;
fs.appendFileSync(OUT + "/pids", process.pid + "\\n");
console.log("found " + fs.readdirSync(DATA_DIR).length + " files");
fs.writeFileSync(DATA_DIR + "/data", "");
require("node:net").createServer((socket) => socket.on("error", () => {}).end(fs.readFileSync("cost"))).listen(PORT, HOST);
`;

function createServiceProject(service: object = {}, task: object = {}, settings: object = {}) {
  const load = {
    services: { "my-db": { run: "node server.cjs", ...service } },
    run: createReportCommand("$(cat < /dev/tcp/$MY_DB_HOST/$PORT)"),
    format: "json",
    ...task,
  };
  return createRepository({
    "noisegate.yml": { ...settings, tasks: { load } },
    "server.cjs": SERVER,
    cost: "10",
  });
}

test("each trial has its own side's service, freshly started on clean data, and its log is kept", async () => {
  const project = createServiceProject();
  project.write({ cost: "20" });
  const logs = join(project.out, "logs");
  const { code, result } = await project.run(["--logs", logs]);
  expect(code).toBe(1);
  expect(result.metrics).toMatchObject([
    { base: 10, patch: 20 },
    { name: "my-db start-up time", unit: "s", gates: false },
    { name: "my-db peak memory", unit: "B", gates: false },
  ]);
  const kept = readdirSync(logs, { recursive: true }).filter((name) => String(name).endsWith("my-db-0.log"));
  const trials = result.rounds.length * 2;
  expect(kept.map((name) => readFileSync(join(logs, String(name)), "utf8"))).toEqual(
    Array(trials).fill("found 0 files\n"),
  );
  expect(new Set(project.lines("pids")).size).toBe(trials);
  expect(findLeakedProcesses(project.lines("pids"))).toEqual([]);
});

test.each([
  [
    "dies under load",
    {},
    { run: "kill -KILL $(tail -1 $OUT/pids); sleep 600" },
    /service my-db ended with status 137/,
  ],
  ["ends at once", { run: "true" }, {}, /must stay in the foreground/],
  ["never listens", { run: "sleep 600", ready: { timeout: "300ms" } }, {}, /not ready within/],
  ["never meets its probe", { ready: { run: "false", timeout: "300ms" } }, {}, /not ready within/],
  [
    "fails the check after the load",
    {},
    { check: "cat < /dev/tcp/$HOST/$PORT | grep 11" },
    /check ended with status 1/,
  ],
])("a service that %s fails the trial", async (_, service, task, message) => {
  const { code, result } = await createServiceProject(service, task).run();
  expect(code).toBe(2);
  expect(result.error?.message).toMatch(message);
});

test("start-up time includes the wait for readiness and the init command", async () => {
  const project = createServiceProject(
    { run: "sleep 0.1; node server.cjs", init: "sleep 0.1" },
    {},
    ONE_ROUND,
  );
  const { result } = await project.run();
  const samples = result.rounds.flatMap(({ trials }) => trials).map(({ samples }) => samples.at(-2));
  expect(samples[0]).toMatchObject({ name: "my-db start-up time", role: "secondary" });
  for (const { value } of samples) expect(value).toBeGreaterThanOrEqual(0.2);
});

test("the load waits for every probe", async () => {
  const server = `require("node:http").createServer((request, response) => response.writeHead(process.uptime() > 0.4 ? 200 : 503).end()).listen(process.env.PORT, process.env.HOST); console.log("up")`;
  const ready = { http: "/health", log: "^up$", run: "echo probed >> $OUT/steps" };
  const project = createServiceProject({ ready }, { run: "echo loaded >> $OUT/steps; false" });
  project.commit({ "server.cjs": server });
  project.write({ cost: "11" });
  await project.run();
  expect(project.lines("steps").slice(0, 2)).toEqual(["probed", "loaded"]);
});

test("a service that generates the load counts as the load's CPU time", async () => {
  const createService = (run: string, settings: object = {}) => ({
    run: `echo up; ${run}`,
    ready: { log: "up" },
    stopTimeout: "1ms",
    ...settings,
  });
  const services = {
    server: createService("exec sleep 600"),
    generator: createService("while :; do :; done", { generatesLoad: true }),
  };
  const tasks = { load: { run: "sleep 0.4", services } };
  const { result } = await createRepository({ "noisegate.yml": { ...ONE_ROUND, tasks } }).run();
  const { cpuUsage } = result.rounds[0].trials[0];
  expect(cpuUsage.load.utilization).toBeGreaterThan(0.5);
  expect(cpuUsage.services.utilization).toBeLessThan(0.1);
});
