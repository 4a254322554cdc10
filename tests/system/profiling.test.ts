import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { createNetwork } from "../support/network.ts";
import { createTempDirectory, ROOT } from "../support/paths.ts";
import { createReportCommand, createRepository, SCRIPTED } from "../support/repository.ts";

const DEFAULT_ENV = { NOISEGATE_PROFILE: undefined };
const readFixture = (path) => readFileSync(join(ROOT, path), "utf8");

test("names an allocating function of a server on a remote node, without debug information", async () => {
  const network = await createNetwork(1);
  onTestFinished(() => network.close());
  const source = readFixture("tests/system/fixtures/profiled-server/server.c");
  const project = createRepository({
    "noisegate.yml": {
      profile: "120s",
      build: "cc -O2 server.c -o server",
      clusters: { c: { roles: { db: 1 } } },
      tasks: {
        load: {
          ...SCRIPTED,
          cluster: "c",
          services: { server: { run: "./server", on: "db" } },
          run: `for i in 1 2 3; do cat < /dev/tcp/$HOST/$PORT > /dev/null; done; ${SCRIPTED.run}`,
        },
      },
    },
    "server.c": source,
    cost: "10",
  });
  project.write({ cost: "20", "server.c": source.replace("step < 10000;", "step < 1000000;") });
  const { code, result } = await project.run(["--inventory", network.inventory()], DEFAULT_ENV);
  expect(code).toBe(1);
  expect(
    result.profiles[0].functions[0] ?? {},
    JSON.stringify({ ...result.profiles[0], targets: [] }),
  ).toMatchObject({
    name: "append_record",
    file: "server.c",
    line: 10,
    changedLine: 11,
    service: "server",
    node: "db-0",
  });
  expect(network.listLeakedResources()).toEqual([]);
});

test("`noisegate profile` names the function of a Go benchmark that got faster", async () => {
  const files = ["go.mod", "work.go", "work_test.go"].map((name) => [
    name,
    readFixture(`bench/fixtures/profiles/go/${name}`),
  ]);
  const fixture = Object.fromEntries(files);
  const project = createRepository({
    ...fixture,
    "work.go": fixture["work.go"].replace("uint32(4000)", "uint32(80000)"),
    "noisegate.yml": { tasks: { work: { harness: "go" } } },
  });
  project.write(fixture);
  const { code, stdout } = await runCli(["profile", "--base", "HEAD", "--time", "90s", "--json", "-"], {
    cwd: project.root,
    env: project.env,
  });
  const { error, profiles } = JSON.parse(stdout);
  expect(error).toBeUndefined();
  const [profile] = profiles;
  expect(code).toBe(0);
  expect(profile).toMatchObject({ status: "found", unit: "iteration" });
  expect(profile.functions[0]).toMatchObject({
    name: "example.com/store.scanRecord",
    file: "work.go",
    changedLine: 8,
  });
  expect(profile.functions[0].self.added.estimate).toBeLessThan(0);
});

test("reports an added sleep as waiting, also where perf fails", async () => {
  const project = createRepository({
    "noisegate.yml": {
      profile: "60s",
      tasks: { work: { ...SCRIPTED, run: `sh work.sh; ${SCRIPTED.run}`, mode: "serial" } },
    },
    "work.sh": "true",
    cost: "10",
  });
  project.write({ "work.sh": "sleep 0.2", cost: "20" });
  const tools = createTempDirectory();
  writeFileSync(join(tools, "perf"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const { code, result } = await project.run([], { ...DEFAULT_ENV, PATH: `${tools}:${process.env.PATH}` });
  expect(code).toBe(1);
  expect(result.profiles).toMatchObject([
    { cause: "waiting", functions: [], message: expect.stringContaining("perf is not installed") },
  ]);
});

test("a workload that fails only while it is profiled keeps its verdict, and a pass is not profiled", async () => {
  // The measured trials run before the directory of the profiles exists.
  const run = `test ! -e ../profiles; ${createReportCommand("$(cat cost)")}`;
  const project = createRepository({
    "noisegate.yml": { tasks: { work: { ...SCRIPTED, run } } },
    cost: "10",
  });
  expect((await project.run([], DEFAULT_ENV)).result.profiles).toBeUndefined();
  project.write({ cost: "20" });
  const { code, result } = await project.run([], DEFAULT_ENV);
  expect(code).toBe(1);
  expect(result.profiles).toMatchObject([
    { status: "failed", message: expect.stringContaining("ended with status 1") },
  ]);
});
