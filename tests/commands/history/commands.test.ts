import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { createRepository, SCRIPTED } from "../../support/repository.ts";
import { createMetric, createTestResult } from "../../support/results.ts";

const NON_CI_ENVIRONMENT = { GITHUB_ACTIONS: undefined, GITHUB_EVENT_NAME: undefined };

function createHistoryDirectory(files: Record<string, string>) {
  const cwd = createTempDirectory();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const runHistory = (args, env = {}) =>
    runCli(["history", ...args, "--store", "store"], { cwd, env: { ...NON_CI_ENVIRONMENT, ...env } });
  const listStoredFiles = () =>
    readdirSync(cwd, { recursive: true })
      .filter((path) => path.endsWith(".gz"))
      .map((path) => join(cwd, path))
      .sort();
  return { history: runHistory, listStoredFiles };
}

test("nightly measures against the latest tag, confirms a regression, and stops alerting once it is accepted", async () => {
  const config = { tasks: { load: SCRIPTED }, history: { store: "branch:perf" } };
  const repository = createRepository({ "noisegate.yml": config, cost: "100" });
  repository.git("tag", "v1.0");
  const runNoisegate = (...args) =>
    runCli(args, { cwd: repository.root, env: { ...repository.env, ...NON_CI_ENVIRONMENT } });
  repository.commit({ cost: "101" });
  expect(await runNoisegate("nightly")).toMatchObject({
    code: 0,
    stdout: "No alert is open: 1 metric over 1 nightly run.\n",
  });
  repository.commit({ cost: "130" });
  expect(await runNoisegate("nightly")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Regression in load\/cost\n.*\n +load\/cost +\+28\.7%/),
  });
  expect((await runNoisegate("history", "export")).stdout).toContain(
    `,130,ms,lower,130,130,${repository.git("rev-parse", "v1.0")},100\n`,
  );
  expect((await runNoisegate("history", "accept", "load/*", "--reason", "Checksums")).code).toBe(0);
  expect((await runNoisegate("history", "report")).code).toBe(0);
  expect(repository.git("status", "--porcelain")).toBe("");
});

test("record stores the full result and is idempotent", async () => {
  const result = createTestResult("pass", [
    createMetric("read", "pass", { samples: { base: [1, 2], patch: [3, 4] } }),
  ]);
  const { history, listStoredFiles } = createHistoryDirectory({ "result.json": JSON.stringify(result) });
  for (const _ of [1, 2]) expect((await history(["record", "result.json"])).code).toBe(0);
  expect(listStoredFiles()).toHaveLength(2);
  expect(JSON.parse(gunzipSync(readFileSync(listStoredFiles()[1])))).toEqual(result);

  writeFileSync(listStoredFiles()[0], "half a file");
  expect((await history(["report"])).stderr).toMatch(
    /The history's file v1\/entries\/2027\/01\/.* is damaged/,
  );
});

test("a pull request, an Evergreen patch and uncommitted changes cannot write to the history", async () => {
  const clean = createTestResult("pass", [createMetric("read", "pass")]);
  const dirty = { ...clean, sides: { ...clean.sides, patch: { ...clean.sides.patch, dirty: true } } };
  const { history, listStoredFiles } = createHistoryDirectory({
    "clean.json": JSON.stringify(clean),
    "dirty.json": JSON.stringify(dirty),
  });
  const createExpectedError = (message) => ({ code: 2, stderr: expect.stringContaining(message) });
  for (const env of [{ GITHUB_EVENT_NAME: "pull_request_target" }, { is_patch: "true" }]) {
    expect(await history(["record", "clean.json"], env)).toMatchObject(
      createExpectedError("cannot write to the history"),
    );
  }
  expect(await history(["record", "clean.json", "dirty.json"])).toMatchObject(
    createExpectedError("uncommitted changes"),
  );
  expect(listStoredFiles()).toEqual([]);
  expect(await history(["report"])).toMatchObject(createExpectedError("There is no history in store"));
});

test("a store under ~ is in the home directory, and one that cannot be written is named", async () => {
  const [cwd, HOME] = [createTempDirectory(), createTempDirectory()];
  writeFileSync(
    join(cwd, "r.json"),
    JSON.stringify(createTestResult("pass", [createMetric("insert", "pass")])),
  );
  const recordResult = (store) =>
    runCli(["history", "record", "r.json", "--store", store], { cwd, env: { HOME } });
  await recordResult("~/nights");
  expect(readdirSync(join(HOME, "nights"))).toEqual(["v1"]);
  expect((await recordResult("r.json")).stderr).toMatch(
    /Cannot add to the history in .*r\.json.*Name a writable directory/,
  );
});

test("import reads data.js as data, with each tool's direction and range", async () => {
  const createImportedRuns = (tool, bench) => [
    { commit: { id: "a".repeat(40) }, date: 1_700_000_000_000, tool, benches: [bench] },
  ];
  const entries = {
    Rust: createImportedRuns("cargo", { name: "fib", value: 100, unit: "ns/iter", range: "± 4" }),
    Own: createImportedRuns("customBiggerIsBetter", { name: "hits", value: 50, unit: "%", range: "±10%" }),
    Loose: createImportedRuns("customSmallerIsBetter", { name: "size", value: "12", unit: "kB", range: 3 }),
    Unread: createImportedRuns("go", { name: "parse", value: null, unit: "ns/op" }),
  };
  const { history } = createHistoryDirectory({
    "data.js": `\ufeffwindow.BENCHMARK_DATA = ${JSON.stringify({ entries })};\r\n`,
    "script.js": "window.BENCHMARK_DATA = process.exit(0)",
  });
  expect((await history(["import", "data.js"])).stdout).toBe("Imported 4 runs.\n");
  const { stdout } = await history(["export"]);
  expect(stdout).toMatch(/^Rust\/fib,2023-11-14T22:13:20.000Z,a{40},100,ns\/iter,lower,96,104,,$/m);
  expect(stdout).toMatch(/^Loose\/size,.*,12,kB,lower,9,15,,$/m);
  expect(stdout).not.toContain("Unread");
  expect(stdout).toMatch(/^Own\/hits,.*,50,%,higher,45,55,,$/m);
  expect(await history(["import", "script.js"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("script.js is not the data.js"),
  });
});

test("bisect takes a harness's benchmark by the name that an alert gives it", async () => {
  const report = {
    context: {},
    benchmarks: [{ name: "BM_a", iterations: 1, real_time: "COST", cpu_time: "COST", time_unit: "ns" }],
  };
  const createProgramScript = (cost) =>
    `#!/bin/sh\ncase "$*" in *list_tests*) echo BM_a ;; *) echo '${JSON.stringify(report).replaceAll('"COST"', cost)}' ;; esac\n`;
  const config = {
    build: "chmod +x bench",
    tasks: { micro: { harness: "google-benchmark", programs: "bench" } },
  };
  const repository = createRepository({ "noisegate.yml": config, bench: createProgramScript(100) });
  repository.commit({ bench: createProgramScript(200) }, "Slower");
  const args = ["bisect", "HEAD~1", "--task", "micro[bench BM_a]"];
  expect(await runCli(args, { cwd: repository.root, env: repository.env })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^The first slow commit is:\n +\w{7} Slower\n/),
  });
});
