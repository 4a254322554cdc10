import { join } from "node:path";
import { expect, test } from "vitest";
import { parseResult, readResult, writeResult } from "../../../src/result/file.ts";
import type { Plan } from "../../../src/result/plan.ts";
import { judge } from "../../../src/verdict/paired/judge.ts";
import { runCli } from "../../support/cli.ts";
import { createReportCommand, createRepository } from "../../support/repository.ts";

const DEFAULT_ENV = { NOISEGATE_MEASURE_ALL: undefined };

function createTask(name, settings = {}) {
  const run = `echo trial >> $OUT/${name}; ${createReportCommand(`$(sh ${name}/bench.sh)`)}`;
  return { run, format: "json", mode: "serial", ...settings };
}

function createProject(config = {}) {
  const tasks = { parser: createTask("parser"), writer: createTask("writer", { warmup: 0 }) };
  return createRepository({
    "noisegate.yml": { tasks, ...config },
    "README.md": "Old",
    "parser/bench.sh": "echo 100",
    "writer/bench.sh": "echo 100",
  });
}

test("a docs-only patch passes after one trial a side, and the plan and the log give that verdict", async () => {
  const project = createProject();
  project.write({ "README.md": "New" });
  const { code, result } = await project.run([], DEFAULT_ENV);
  const unaffected = { name: "cost", verdict: "pass", gates: true, unaffected: true, rounds: 0, base: null };
  expect(result).toMatchObject({ verdict: "pass", metrics: [unaffected, unaffected] });
  expect([code, project.lines("parser").length, project.lines("writer").length]).toEqual([0, 2, 2]);
  expect(judge(result.plan as Plan, result.rounds).metrics).toEqual(result.metrics);
  // Release 0.1.0 did not store the field.
  const stored = JSON.stringify(result, (key, value) => (key === "unaffected" ? undefined : value));
  expect((await parseResult(stored, "stored")).metrics).toMatchObject([
    { unaffected: false },
    { unaffected: false },
  ]);
});

test("the gate keeps a shard's unaffected task, beside another's regression", async () => {
  const project = createProject();
  project.git("switch", "--quiet", "--create", "patch");
  project.commit({ "writer/bench.sh": "echo 200" });
  const options = { cwd: project.root, env: { ...project.env, ...DEFAULT_ENV } };
  const { result } = await project.run([], DEFAULT_ENV);
  const [shardFile, gateFile] = [join(project.out, "shard.json"), join(project.out, "gate.json")];
  await writeResult(shardFile, { ...result, metrics: [] });
  expect((await runCli(["gate", shardFile, "--json", gateFile], options)).code).toBe(1);
  expect((await readResult(gateFile)).metrics).toMatchObject([
    { task: "parser", verdict: "pass", unaffected: true },
    { task: "writer", verdict: "regression", unaffected: false },
  ]);
});

test.each([
  ["--measure-all", {}, ["--measure-all"], "New"],
  ["measureAll in the config", { measureAll: true }, [], "New"],
  ["an A/A run", {}, ["--base", "HEAD"], "Old"],
])("%s measures an unchanged task", async (_, config, flags, readme) => {
  const project = createProject(config);
  project.write({ "README.md": readme });
  const { result } = await project.run(["--task", "parser", ...flags], DEFAULT_ENV);
  expect(result.metrics).toMatchObject([{ verdict: "pass", unaffected: false, base: 100 }]);
});
