import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { Result } from "../../src/result/result.ts";
import { ROOT, TOOLS } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";
import { readFixture } from "../support/system-fixtures.ts";

/**
 * The patch multiplies one benchmark's work by 100. The unchanged benchmarks do not gate, so they stop after three
 * rounds: a pass would take twelve, at up to a second a process.
 */
function createProject(files: Record<string, string>, task: object, build?: string) {
  const metrics = { "*steady*": { gates: false }, ...task.metrics };
  const config = { build, tasks: { suite: { benchtime: "10ms", ...task, metrics } } };
  const repository = createRepository({ ...files, cost: "1", "noisegate.yml": config });
  repository.write({ cost: "100" });
  return repository;
}

/** Maps each benchmark to its verdict. One that does not gate is "unchanged" if its time is within a factor of 10. */
function getVerdicts({ metrics }: Result) {
  return Object.fromEntries(
    metrics
      .filter(({ name }) => name !== "peak memory")
      .map(({ task, gates, verdict, base, patch }) => [
        task.slice("suite[".length, -1),
        !gates && Math.abs(Math.log10(patch / base)) < 1 ? "unchanged" : verdict,
      ]),
  );
}

const getRounds = ({ rounds }: Result, suffix: string) =>
  rounds.filter(({ task, kind }) => kind === "measure" && task.endsWith(`${suffix}]`));
const linkModules = (directory: string) => `ln -s "${join(directory, "node_modules")}" node_modules`;

describe("the pytest-benchmark harness", () => {
  const files = readFixture("pytest");
  const source = files["tests/test_work.py"];
  const task = { harness: "pytest-benchmark", command: `${join(TOOLS, "pytest/bin/python")} -m pytest` };

  it("shares processes, and gives each benchmark its own verdict", async () => {
    const repository = createProject(files, { ...task, metrics: { "*sleeping": { gates: false } } });
    repository.write({
      "tests/test_work.py": source.replace("test_old(benchmark):\n", "test_new(benchmark):\n"),
    });
    const { result, stderr } = await repository.run();
    expect(getVerdicts(result), stderr).toEqual({
      "tests/test_work.py::test_steady[it's [a b]]": "unchanged",
      "tests/test_work.py::TestGroup::test_changed": "regression",
      "tests/test_work.py::test_sleeping": "unchanged",
      "tests/test_work.py::test_old": "removed",
      "tests/test_work.py::test_new": "new",
    });
    expect(getRounds(result, "test_sleeping").at(-1)?.mode).toBe("concurrent");
    const getFirstStart = (suffix: string) =>
      result.rounds.find((round) => round.task.endsWith(`${suffix}]`))?.trials[0]?.start;
    expect(getFirstStart("test_sleeping")).toBe(getFirstStart("test_changed"));
    expect(getFirstStart("test_new")).not.toBe(getFirstStart("test_changed"));
    expect(getRounds(result, "test_sleeping").length).toBeLessThan(getRounds(result, "test_changed").length);
    expect(repository.git("status", "--porcelain")).not.toContain("noisegate");
  });

  it("reports a benchmark that fails in the patch", async () => {
    const repository = createProject(files, { ...task, bench: "steady" });
    repository.write({ "tests/test_work.py": source.replace("4950", "0") });
    const { code, result } = await repository.run();
    expect(code).toBe(2);
    expect(JSON.stringify(result)).toContain("test_steady");
  });
});

describe("the JavaScript harnesses", () => {
  const files = readFixture("javascript");
  const oldTools = join(TOOLS, "vitest4");

  it.each([
    ["vitest", oldTools, "v4.bench.mjs", "v4.bench.mjs > it's (a)"],
    ["vitest", ROOT, "v5.bench.mjs", "v5.bench.mjs > it's (a) > pair"],
    ["tinybench", ROOT, "tiny.mjs", "tiny.mjs"],
  ])("%s names the slower benchmark (%#)", async (harness, tools, file, prefix) => {
    const { result, stderr } = await createProject(files, { harness, files: file }, linkModules(tools)).run();
    expect(getVerdicts(result), stderr).toEqual({
      [`${prefix} > steady`]: "unchanged",
      [`${prefix} > changed`]: "regression",
    });
    expect(result.rounds.map(({ mode }) => mode)).toContain("concurrent");
  });

  it.each([
    ["vitest", oldTools, "v4.bench.mjs"],
    ["vitest", ROOT, "v5.bench.mjs"],
    ["tinybench", oldTools, "tiny.mjs"],
  ])("%s reports a benchmark that throws in the patch (%#)", async (harness, tools, file) => {
    const repository = createProject(files, { harness, files: file }, linkModules(tools));
    repository.write({ [file]: files[file].replace("async () => work(", "async () => missing(") });
    const { code, result } = await repository.run();
    expect(code).toBe(2);
    expect(JSON.stringify(result)).toMatch(/changed\W+ failed: ReferenceError/);
  });
});
