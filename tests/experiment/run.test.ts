import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { resultSchema } from "../../src/result/result.ts";
import { judge } from "../../src/verdict/paired/judge.ts";
import { createReportCommand, createRepository, SCRIPTED } from "../support/repository.ts";

const createConfigFiles = (task: object = {}, top: object = {}) => ({
  "noisegate.yml": { ...top, tasks: { load: { ...SCRIPTED, ...task } } },
});

test("a slower patch is a regression, with a result that anyone can recompute, and every report", async () => {
  const project = createRepository({ ...createConfigFiles(), cost: "100" });
  project.write({ cost: "120" });
  const [markdown, junit] = [join(project.out, "report.md"), join(project.out, "junit.xml")];
  const { code, stdout, result } = await project.run(["--markdown", markdown, "--junit", junit]);
  expect(code).toBe(1);
  const { plan, rounds, metrics } = resultSchema.parse(result);
  expect(metrics).toMatchObject([{ task: "load", name: "cost", unit: "ms", verdict: "regression" }]);
  expect(metrics[0]?.change.estimate).toBeCloseTo(0.2);
  expect(plan && judge(plan, rounds).metrics).toEqual(metrics);
  expect(result.hosts[0]?.fingerprint.cpus).toBeGreaterThan(0);
  expect(stdout).toContain("+20.0%");
  expect(readFileSync(markdown, "utf8")).toContain("+20.0%");
  expect(readFileSync(junit, "utf8")).toContain("<failure");
});

test("a timed command gates on wall time, outside its setup, and shows CPU time and peak memory", async () => {
  const task = { run: "sleep $(cat delay)", setup: "sleep $(cat setup)", warmup: 0 };
  const project = createRepository({ "noisegate.yml": { tasks: { task } }, delay: "0.02", setup: "0.3" });
  project.write({ delay: "0.25", setup: "0" });
  const { code, result } = await project.run();
  expect(code).toBe(1);
  expect(result.metrics.map(({ name, gates }) => [name, gates]).sort()).toEqual([
    ["cpu time", false],
    ["peak memory", false],
    ["wall time", true],
  ]);
});

test("hooks run in order around each trial, for each matrix value, at paths of equal length", async () => {
  const createLogCommand = (step: string) => `echo ${step} >> $OUT/steps`;
  const task = {
    setup: createLogCommand("setup"),
    run: `${createLogCommand("run")}; echo "$PWD $(env | wc -c)" >> $OUT/places; ${createReportCommand("$N")}`,
    check: createLogCommand("check"),
    cleanup: createLogCommand("cleanup"),
    matrix: { N: [100, 200] },
  };
  const project = createRepository(createConfigFiles(task));
  const { code, result } = await project.run();
  expect(code).toBe(0);
  expect(result.metrics.map(({ task, base }) => [task, base])).toEqual([
    ["load[N=100]", 100],
    ["load[N=200]", 200],
  ]);
  expect(project.lines("steps").join(" ")).toBe(
    Array(result.rounds.length * 2)
      .fill("setup run check cleanup")
      .join(" "),
  );
  const paths = [...new Set(project.lines("places"))].map((line) => line.split(" "));
  expect(paths).toHaveLength(2);
  expect(new Set(paths.map(([path, size]) => `${path?.length} ${size}`)).size).toBe(1);
});

test("each side is built once, and the base again only when something that it depends on changed", async () => {
  const build = { run: "echo $(cat source) >> $OUT/builds; cp source cost", cacheKey: "cat $OUT/tool" };
  const project = createRepository({ ...createConfigFiles({}, { build }), source: "100" });
  project.write({ source: "101" });
  writeFileSync(join(project.out, "tool"), "1");
  const countBaseBuilds = async (env = {}) => {
    expect((await project.run([], env)).code).toBe(0);
    return project.lines("builds").filter((line) => line === "100").length;
  };
  expect(await countBaseBuilds()).toBe(1);
  expect(await countBaseBuilds({ GITHUB_RUN_ID: "2" })).toBe(1);
  expect(await countBaseBuilds({ CFLAGS: "-O3" })).toBe(2);
  writeFileSync(join(project.out, "tool"), "2");
  expect(await countBaseBuilds()).toBe(3);
  expect(project.lines("builds")).toHaveLength(7);
  expect(project.git("status", "--short")).toBe("M source");
});

test("a patch that looks fast because its work is not timed, or not done, does not pass", async () => {
  const tasks = { backgrounded: { run: ". ./work.sh", threshold: "50%" }, vanished: SCRIPTED };
  const project = createRepository({ "noisegate.yml": { tasks }, "work.sh": "sleep 0.15", cost: "100" });
  project.write({ "work.sh": "sleep 60 &", cost: "0" });
  const { code, result } = await project.run();
  expect(code).toBe(3);
  expect(result.metrics.filter(({ gates }) => gates).map(({ reason }) => reason)).toEqual([
    expect.stringContaining("is not timed"),
    expect.stringContaining("exactly zero"),
  ]);
});

test("a report in a file is never one left by an earlier trial", async () => {
  const run = `[ -e ran ] || ${createReportCommand("100")} > out.json; touch ran`;
  const { code, result } = await createRepository(createConfigFiles({ run, output: "out.json" })).run();
  expect(code).toBe(2);
  expect(result.error).toMatchObject({ round: 2, message: expect.stringContaining("wrote no out.json") });
});

test("builds and workloads never see a token", async () => {
  const project = createRepository({
    ...createConfigFiles({ setup: "env >> $OUT/env" }, { build: "env >> $OUT/env" }),
    cost: "100",
  });
  const secret = "ghs_0123456789";
  await project.run([], {
    GITHUB_TOKEN: secret,
    COPY: `Bearer ${secret}`,
    INPUT_TOKEN: "x",
    GITHUB_ENV: "x",
    MINE: "1",
  });
  expect(project.lines("env")).toContain("MINE=1");
  expect(project.lines("env").join()).not.toMatch(/ghs_|INPUT_TOKEN|GITHUB_ENV/);
});

test("a user's own canary is read between trials", async () => {
  const project = createRepository({
    ...createConfigFiles({}, { canaries: { mine: { run: "true" } } }),
    cost: "100",
  });
  const { result } = await project.run();
  expect(result.health?.canaries.map(({ name }) => name)).toContain("mine");
});

test("in CI a patch cannot loosen its own gate, though it can on a laptop", async () => {
  const project = createRepository({ ...createConfigFiles(), cost: "100" });
  const loosened = { metrics: { cost: { better: "higher", threshold: "90%" } } };
  project.write({ ...createConfigFiles(loosened, { threshold: "50%" }), cost: "120" });
  const inCi = await project.run([], { CI: "true" });
  expect(inCi.code).toBe(1);
  expect(inCi.result.notes.join()).toContain("The patch changes noisegate.yml");
  expect((await project.run()).code).toBe(0);
});

test("in CI a dropped task is inconclusive, and a task that only the patch can run is new", async () => {
  const project = createRepository({
    "noisegate.yml": { tasks: { kept: SCRIPTED, dropped: SCRIPTED } },
    cost: "100",
  });
  const added = { run: "sh added.sh", format: "json" };
  project.write({
    "noisegate.yml": { tasks: { kept: SCRIPTED, added } },
    "added.sh": createReportCommand("500"),
  });
  const { code, result } = await project.run([], { CI: "true" });
  expect(code).toBe(3);
  const verdicts = Object.fromEntries(result.metrics.map(({ task, verdict }) => [task, verdict]));
  expect(verdicts).toEqual({ kept: "pass", added: "new", dropped: "removed" });
});

test("a second run in the same repository waits for the first", async () => {
  const project = createRepository({ ...createConfigFiles({}, { build: "sleep 0.5" }), cost: "100" });
  const runs = await Promise.all([project.run(), project.run()]);
  expect(runs.map(({ code }) => code)).toEqual([0, 0]);
});

test("the base's policy holds where the config is a link, and is named through another", async () => {
  const createThresholdConfig = (threshold: string) => ({
    "perf/gate.yml": { threshold, tasks: { load: SCRIPTED } },
  });
  const project = createRepository({ ...createThresholdConfig("5%"), cost: "100" });
  symlinkSync("perf/gate.yml", join(project.root, "noisegate.yml"));
  project.commit({});
  project.write({ ...createThresholdConfig("90%"), cost: "130" });
  symlinkSync(project.root, join(project.out, "link"));
  const { result } = await project.run(["--config", join(project.out, "link/noisegate.yml")], { CI: "true" });
  expect(result.metrics).toMatchObject([{ threshold: 0.05, verdict: "regression" }]);
});
