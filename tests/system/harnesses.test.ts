import { describe, expect, it } from "vitest";
import type { Result } from "../../src/result/result.ts";
import { createRepository } from "../support/repository.ts";
import { readFixture } from "../support/system-fixtures.ts";

const GO = readFixture("go");
const STORE = GO["store/store_test.go"];
const createGoConfig = (keys: object = {}) => ({
  tasks: { go: { harness: "go", benchtime: "2ms", ...keys } },
});
const getGatingVerdicts = ({ metrics }: Result, key: "task" | "name" = "task") =>
  Object.fromEntries(metrics.filter(({ gates }) => gates).map((metric) => [metric[key], metric.verdict]));

describe("go test -bench as a plain command", () => {
  it("is read by package and benchmark", async () => {
    const run = "go test -run '^$' -bench 'Get$' -benchtime 100x ./...";
    const repository = createRepository({
      ...GO,
      "noisegate.yml": { tasks: { go: { run, format: "auto" } } },
    });
    repository.write({ "store/testdata/cost": "1500" });
    const { code, result } = await repository.run();
    expect(getGatingVerdicts(result, "name")).toEqual({
      "example.com/shop/index.BenchmarkGet": "pass",
      "example.com/shop/store.BenchmarkGet": "regression",
    });
    expect(code).toBe(1);
  });
});

describe("the Go harness", () => {
  it("measures each benchmark alone, and detects a slower one and a renamed one", async () => {
    const repository = createRepository({ ...GO, "noisegate.yml": createGoConfig() });
    repository.write({
      "store/testdata/cost": "1500",
      "store/store_test.go": STORE.replace("BenchmarkGetAll", "BenchmarkGetMany"),
    });
    const { code, result } = await repository.run([], { GOMAXPROCS: "2" });
    expect(getGatingVerdicts(result)).toEqual({
      "go[index.BenchmarkGet]": "pass",
      "go[store.BenchmarkGet]": "regression",
      "go[store.BenchmarkGetMany]": "pass",
      "go[store.BenchmarkScan/n]": "pass",
      "go[store.BenchmarkScan/n-2]": "pass",
      "go[store.BenchmarkScan/it's_[a+b]_(x|y)_$1]": "pass",
      "go[store.BenchmarkScan/deep/er]": "pass",
    });
    expect(result.metrics.filter(({ gates }) => gates)).toHaveLength(7);
    expect(code).toBe(1);
    expect(result.metrics.find(({ task }) => task === "go[store.BenchmarkGetMany]").base).toBeCloseTo(
      500,
      -1,
    );
    expect(repository.git("status", "--porcelain")).not.toContain("noisegate");
  });

  it("gates on allocations with one line, in a module below the root, on one CPU", async () => {
    const module = Object.fromEntries(Object.entries(GO).map(([path, text]) => [`api/${path}`, text]));
    const keys = { packages: "./api/store", bench: "Scan/n-2", metrics: { "*allocs/op": { gates: true } } };
    const repository = createRepository({ ...module, "noisegate.yml": createGoConfig(keys) });
    repository.write({
      "api/store/store_test.go": STORE.replace("// allocation", "; kept = make([]byte, 8)"),
    });
    const { result } = await repository.run([], { GOMAXPROCS: "1" });
    expect(result.metrics.filter(({ gates }) => gates)).toMatchObject([
      { task: "go[api/store.BenchmarkScan/n-2]", unit: "ns/op", verdict: "pass" },
      { unit: "allocs/op", base: 1, patch: 2, verdict: "regression" },
    ]);
  });

  it("does not let a patch in CI hide a benchmark by narrowing the selection", async () => {
    const repository = createRepository({ ...GO, "noisegate.yml": createGoConfig({ bench: "Get$" }) });
    repository.write({
      "store/testdata/cost": "1500",
      "noisegate.yml": createGoConfig({ packages: "./index" }),
    });
    const { code, result } = await repository.run([], { CI: "true" });
    expect(getGatingVerdicts(result)).toEqual({
      "go[index.BenchmarkGet]": "pass",
      "go[store.BenchmarkGet]": "removed",
    });
    expect(code).toBe(3);
  });

  it.each([
    [
      "does not compile",
      { "index/index_test.go": `${GO["index/index_test.go"]}var x int = "text"` },
      /cannot use/,
    ],
    ["fails", { "store/store_test.go": STORE.replace("testdata/cost", "nowhere") }, /FAIL: BenchmarkGet/],
    ["is not found", { "noisegate.yml": createGoConfig({ bench: "Nothing" }) }, /found no benchmark/],
    [
      "is mistyped",
      { "noisegate.yml": createGoConfig({ packages: ["./index", "./stor"] }) },
      /Neither side has .\/stor/,
    ],
  ])("gives an error for a benchmark that %s", async (_, files, message) => {
    const repository = createRepository({ ...GO, "noisegate.yml": createGoConfig() });
    repository.write(files);
    expect(await repository.run()).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});

describe("the Google Benchmark harness", () => {
  it("measures each benchmark alone", async () => {
    const config = {
      build: "mkdir out && g++ bench.cc -lbenchmark -pthread -o out/bench",
      tasks: { cc: { harness: "google-benchmark", programs: "out/bench" } },
    };
    const repository = createRepository({
      ...readFixture("google-benchmark"),
      cost: "20",
      "noisegate.yml": config,
    });
    repository.write({ cost: "30" });
    const { result } = await repository.run();
    expect(result.metrics.filter(({ gates }) => gates)).toMatchObject([
      { task: "cc[out/bench Sort<char* [2]>/6/manual_time]", verdict: "pass" },
      { task: "cc[out/bench Sort<char* [2]>/64/manual_time]", verdict: "regression" },
    ]);
  });
});
