import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatRunCommand } from "../../src/commands/run.ts";
import { selectBenchmarks } from "../../src/experiment/plan/select-benchmarks.ts";
import { createRepository, SCRIPTED } from "../support/repository.ts";

const planned = ["Sort", "SortLarge", "Parse"].map((name) => ({
  name: `go[${name}]`,
  parentTask: "go",
  errorShare: 0.25,
}));
const work = { tasks: planned, plan: { tasks: planned } } as never;

test.each([
  ["Sort", [["go[Sort]", 1]]],
  [
    "ort",
    [
      ["go[Sort]", 0.5],
      ["go[SortLarge]", 0.5],
    ],
  ],
  ["S*ge", [["go[SortLarge]", 1]]],
])("--bench %s selects benchmarks and divides the alpha among them", (pattern, expected) => {
  expect(
    selectBenchmarks(work, [pattern]).plan.tasks.map(({ name, errorShare }) => [name, errorShare]),
  ).toEqual(expected);
});

test("a --bench pattern that matches nothing is an error", () => {
  expect(() => selectBenchmarks(work, ["Sort", "Prase"])).toThrow('Did you mean "Parse"?');
});

test("the reproduce command selects the benchmarks that failed", () => {
  const metrics = [
    { task: "go[Parse]", gates: true, verdict: "regression" },
    { task: "go[Sort]", gates: true, verdict: "pass" },
  ];
  const command = formatRunCommand({ threshold: 0.07 }, undefined, {
    plan: { tasks: planned },
    metrics,
  } as never);
  expect(command.join(" ")).toBe("noisegate run --bench Parse --threshold 7%");
});

test("--threshold replaces the config's, --keep leaves the checkouts, and `size` measures build products", async () => {
  const size = { size: ["out dir/*.bin"], metrics: { "*": { threshold: "1kB" } } };
  const build =
    "mkdir 'out dir'; for name in a b; do head -c $(cat cost)0 /dev/zero > 'out dir'/$name.bin; done";
  const project = createRepository({
    "noisegate.yml": { build, tasks: { load: SCRIPTED, size } },
    cost: "100",
  });
  project.write({ cost: "101" });
  const { code, stderr, result } = await project.run(["--threshold", "30%", "--precision", "1%", "--keep"]);
  expect(code).toBe(0);
  expect(result.metrics).toMatchObject([
    { name: "cost", threshold: 0.3 },
    { name: "out dir/*.bin", base: 2000, patch: 2020, threshold: 0.5 },
  ]);
  expect(stderr).toContain("load: warming up (0 of 2 benchmarks decided");
  expect(existsSync(join(/the patch in (.*)\./.exec(stderr)?.[1] ?? "", "out dir/a.bin"))).toBe(true);
});

test("`buildTime` builds a clean checkout in every trial", async () => {
  const config = { build: "mkdir out; sleep $(cat delay)", tasks: { compile: { buildTime: true } } };
  const project = createRepository({ "noisegate.yml": config, ".gitignore": "out", delay: "0" });
  project.write({ delay: "0.15" });
  const { result } = await project.run();
  expect(result.metrics[0]).toMatchObject({ task: "compile", name: "wall time", verdict: "regression" });
});

test("the budget stops a first trial that outlasts it", async () => {
  const project = createRepository({ "noisegate.yml": { tasks: { slow: { run: "sleep 300" } } } });
  const { code, result } = await project.run(["--budget", "100ms"]);
  expect(code).toBe(3);
  expect(result.notes.join()).toContain("its trial was stopped");
});
