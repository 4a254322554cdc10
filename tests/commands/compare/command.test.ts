import { mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { compare } from "../../../src/commands/compare/compare.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { formatVerdictSentence } from "../../../src/report/summary.ts";
import { resultSchema } from "../../../src/result/result.ts";
import { readFixture } from "../../formats/support.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/paths.ts";

const RUNS = [1, 2, 3, 4, 5, 6];
const formatNativeReport = (center: number, unit = "ms", runs = RUNS) =>
  JSON.stringify(runs.map((run) => ({ name: "query", value: center * (1 + run / 1000), unit })));
const formatGoReport = (allocations: number, cpus: number) =>
  RUNS.map((run) => `BenchmarkGet-${cpus} \t 100\t ${1000 + run} ns/op\t ${allocations} allocs/op\n`).join(
    "",
  );

function createDirectoryWith(files: Record<string, string>) {
  const directory = createTempDirectory();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  return directory;
}
const compareIn = (directory: string, options = {}, [base, patch] = ["base", "patch"]) =>
  compare({ base: join(directory, base), patch: join(directory, patch), ...options });
const createRunFiles = (prefix: string, center: number) =>
  Object.fromEntries(
    RUNS.map((run) => [prefix.replace("#", `${run}`), formatNativeReport(center, "ms", [run])]),
  );

describe("noisegate compare", () => {
  it("exits 1 on a regression, and writes a result with every sample", async () => {
    const cwd = createDirectoryWith({ base: formatNativeReport(100), patch: formatNativeReport(120) });
    const { code, stdout } = await runCli(["compare", "base", "patch", "--json", "out.json"], { cwd });
    expect(code).toBe(1);
    expect(stdout).toContain("may not have been interleaved");
    const result = resultSchema.parse(JSON.parse(readFileSync(join(cwd, "out.json"), "utf8")));
    expect(result.metrics).toMatchObject([{ name: "query", verdict: "regression", rounds: 6 }]);
    expect(result.metrics[0].samples.patch).toHaveLength(6);
  });

  it("gates on allocations with one flag, across machines with different CPU counts", async () => {
    const cwd = createDirectoryWith({ base: formatGoReport(3, 8), patch: formatGoReport(4, 2) });
    expect((await runCli(["compare", "base", "patch"], { cwd })).code).toBe(0);
    expect((await runCli(["compare", "base", "patch", "--gate", "*allocs/op"], { cwd })).code).toBe(1);
  });

  it("takes settings from the config, and lets flags override them", async () => {
    const config = "threshold: 30%\ntasks: { load: { run: x, metrics: { query: { better: lower } } } }";
    const cwd = createDirectoryWith({
      base: formatNativeReport(100, "points"),
      patch: formatNativeReport(120, "points"),
      "noisegate.yml": config,
    });
    expect((await runCli(["compare", "base", "patch"], { cwd })).code).toBe(0);
    expect((await runCli(["compare", "base", "patch", "--threshold", "qu*=10%"], { cwd })).code).toBe(1);
  });

  it("lets an inconclusive result through where the config says so", async () => {
    const few = formatNativeReport(100, "ms", [1]);
    const cwd = createDirectoryWith({ few, "lax.yml": "inconclusive: pass\ntasks: { load: { run: x } }" });
    expect((await runCli(["compare", "few", "few"], { cwd })).code).toBe(3);
    const { code, stdout } = await runCli(["compare", "few", "few", "--config", "lax.yml", "--junit", "-"], {
      cwd,
    });
    expect(code).toBe(0);
    expect(stdout).not.toContain("<failure");
  });

  it.each([
    [["base", "patch"], /whether higher or lower.*--higher/s],
    [["base", "patch", "--lower", "query", "--gate", "qeury"], /"qeury" matches no metric/],
    [["base", "patch", "--lower", "query", "--higher", "qeury"], /"qeury" matches no metric.*mean "query"/],
    [["base", "patch", "--json", "./base"], /would replace it/],
    [["base", "patch", "more"], /in quotes/],
    [["base", "patch", "--threshold", "5"], /such as 5%/],
  ])("exits 2 on %j", async (args, message) => {
    const cwd = createDirectoryWith({
      base: formatNativeReport(1, "points"),
      patch: formatNativeReport(1, "points"),
    });
    expect(await runCli(["compare", ...args], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  });
});

describe("the files to compare", () => {
  it("may use different units", async () => {
    const { metrics } = await compareIn(
      createDirectoryWith({ base: formatNativeReport(990, "µs"), patch: formatNativeReport(1, "ms") }),
    );
    expect(metrics).toMatchObject([{ verdict: "pass", change: { estimate: expect.closeTo(0.01, 3) } }]);
  });

  it("are pooled where globs name one run each", async () => {
    const directory = createDirectoryWith({
      ...createRunFiles("old-#.json", 100),
      ...createRunFiles("new-#.json", 120),
    });
    const { metrics } = await compareIn(directory, {}, ["old-*.json", "new-*.json"]);
    expect(metrics).toMatchObject([{ task: "", verdict: "regression", rounds: 6 }]);
  });

  it.each(["@-#.json", "@/#.json", "run#/@.json"])(
    "named as %s are kept apart by benchmark",
    async (form) => {
      const createSideFiles = (side: string, name: string, center: number) =>
        createRunFiles(`${side}/${form.replace("@", name)}`, center);
      const directory = createDirectoryWith({
        ...createSideFiles("base", "read", 10),
        ...createSideFiles("base", "write", 100),
        ...createSideFiles("patch", "read", 12),
        ...createSideFiles("patch", "write", 100),
      });
      expect((await compareIn(directory)).metrics).toMatchObject([
        { task: expect.stringContaining("read"), verdict: "regression" },
        { task: expect.stringContaining("write"), verdict: "pass" },
      ]);
    },
  );

  it("may be Noisegate's own results, which give their patch's samples", async () => {
    const directory = createDirectoryWith({
      base: formatNativeReport(100),
      patch: formatNativeReport(120),
      again: formatNativeReport(120),
    });
    writeFileSync(join(directory, "saved"), JSON.stringify(await compareIn(directory), null, 2));
    expect((await compareIn(directory, {}, ["saved", "again"])).verdict).toBe("pass");
    expect((await compareIn(directory, {}, ["base", "saved"])).verdict).toBe("regression");
  });

  it("may be a saved result in UTF-16", async () => {
    const directory = createDirectoryWith({ base: formatNativeReport(100), patch: formatNativeReport(120) });
    writeFileSync(join(directory, "saved"), `\ufeff${JSON.stringify(await compareIn(directory))}`, "utf16le");
    expect((await compareIn(directory, {}, ["base", "saved"])).verdict).toBe("regression");
  });

  it("take the settings of the task that is named", async () => {
    const directory = createDirectoryWith({ base: formatNativeReport(100), patch: formatNativeReport(120) });
    const config = parseConfig("tasks: { load: { run: x, threshold: 30% } }", "noisegate.yml");
    expect((await compareIn(directory, { config, task: "load" })).verdict).toBe("pass");
    expect((await compareIn(directory, { config, task: "lod" })).error.message).toContain('"load"');
  });

  it("are compared only with runs that have the same parameters, whichever file or side holds them", async () => {
    const [two, eight] = [2, 8].map((count) =>
      readFixture("pgbench.txt").replace("clients: 2", `clients: ${count}`).repeat(6),
    );
    const directory = createDirectoryWith({
      two,
      eight,
      "both/pg-c2.txt": two + eight,
      "both/pg-c8.txt": eight,
    });
    const compareThroughputs = async (...sides: [string, string]) =>
      (await compareIn(directory, {}, sides)).metrics
        .filter(({ name }) => name.startsWith("throughput"))
        .map(({ name, samples }) => `${name} ${samples.base.length}:${samples.patch.length}`);
    expect(await compareThroughputs("two", "eight")).toEqual([
      "throughput/clients=2 6:0",
      "throughput/clients=8 0:6",
    ]);
    expect(await compareThroughputs("both", "eight")).toEqual([
      "throughput/clients=2 6:0",
      "throughput/clients=8 12:6",
    ]);
  });

  it("get a warning about one process only where a file repeats a metric", async () => {
    const directory = createDirectoryWith({
      all: formatNativeReport(100),
      ...createRunFiles("each/#.json", 100),
    });
    expect((await compareIn(directory, {}, ["all", "each"])).notes.join()).toContain("one process");
    expect((await compareIn(directory, {}, ["each", "each"])).notes.join()).not.toContain("one process");
  });

  it("get a note about metrics that have no direction", async () => {
    const text = "BenchmarkGet 100 5 ns/op 3 widgets\n";
    const { notes } = await compareIn(createDirectoryWith({ base: text, patch: text }));
    expect(notes.at(-1)).toMatch(/^Left out.*"widgets"/);
  });

  it("never pass when they share no metric", async () => {
    const result = await compareIn(
      createDirectoryWith({ base: formatNativeReport(100), patch: formatGoReport(1, 2) }),
    );
    expect(result.verdict).toBe("inconclusive");
    expect(result.metrics.map(({ verdict }) => verdict)).toEqual(["removed", "new", "new"]);
  });

  it.each([
    [{}, /No file, directory or glob matches .*patch/],
    [{ patch: "" }, /patch: /],
    [{ "patch/.keep": "" }, /holds no files/],
    [{ patch: `${formatGoReport(1, 2)}--- FAIL: BenchmarkPut\n` }, /patch: go test failed/],
  ])("give an error that names the file for %j", async (files, message) => {
    const result = await compareIn(createDirectoryWith({ base: formatNativeReport(100), ...files }));
    expect(result).toMatchObject({ verdict: "error", error: { message: expect.stringMatching(message) } });
  });

  it("are rejected past 400 MB a side, before any is read", async () => {
    const directory = createDirectoryWith({ base: "not a result", "patch/a": "", "patch/b": "" });
    for (const name of ["a", "b"]) truncateSync(join(directory, "patch", name), 201e6);
    expect((await compareIn(directory)).error.message).toContain("limit of 400 MB a side");
  });
});

describe("files of different benchmarks", () => {
  it.each([
    ["old-read", "old-write", "new-read", "new-write"],
    ["read.main.json", "write.main.json", "read.my-branch.json", "write.my-branch.json"],
    ["n-10.txt", "n-100.txt", "n-10.txt", "n-100.txt"],
    ["old-10", "old-100", "new-10", "new-100"],
    ["threads-4", "threads-16", "threads-4", "threads-16"],
    ["4-clients", "16-clients", "4-clients", "16-clients"],
  ])("named %s and %s are not pooled", async (...names) => {
    const files = [100, 1000, 100, 1300].map((center, index) => [
      `${index < 2 ? "base" : "patch"}/${names[index]}`,
      formatNativeReport(center),
    ]);
    const { metrics } = await compareIn(createDirectoryWith(Object.fromEntries(files)));
    expect(metrics.map(({ verdict }) => verdict).sort()).toEqual(["pass", "regression"]);
  });

  it("are not seen in time stamps", async () => {
    const createTimestampedFiles = (side: string, day: number) =>
      [10, 11].map((minute) => [`${side}/2026-01-0${day}-09-${minute}-30.json`, formatNativeReport(100)]);
    const directory = createDirectoryWith(
      Object.fromEntries([...createTimestampedFiles("base", 1), ...createTimestampedFiles("patch", 2)]),
    );
    expect((await compareIn(directory)).metrics).toMatchObject([{ rounds: 12 }]);
  });
});

describe("a task's settings in the config", () => {
  const createConfig = (task: string) => parseConfig(`tasks: { load: { ${task} } }`, "noisegate.yml");
  const files = { base: formatNativeReport(100), patch: formatNativeReport(103) };

  it("are an error where a rule that tightens the gate matches nothing", async () => {
    const config = createConfig("run: x, metrics: { qeury: { threshold: 1% } }");
    const { error } = await compareIn(createDirectoryWith(files), { config, task: "load" });
    expect(error?.message).toMatch(/"qeury" under the metrics of load.*mean "query"/);
  });

  it("may be for a part of the matrix that the files lack", async () => {
    const config = createConfig("run: x, matrix: { N: [1, 2] }, metrics: { scan: { gates: true } }");
    expect((await compareIn(createDirectoryWith(files), { config, task: "load[N=1]" })).verdict).toBe("pass");
  });

  it("apply to each benchmark of a harness", async () => {
    const directory = createDirectoryWith({
      "base/load[Get]": files.base,
      "patch/load[Get]": files.patch,
      "base/load[Put]": files.base,
      "patch/load[Put]": files.base,
    });
    const { metrics } = await compareIn(directory, { config: createConfig("harness: go, threshold: 2%") });
    expect(metrics.map(({ verdict }) => verdict)).toEqual(["regression", "pass"]);
  });

  it("are named where they did not apply", async () => {
    const { notes } = await compareIn(createDirectoryWith(files), {
      config: createConfig("run: x, threshold: 2%"),
    });
    expect(notes.join()).toContain("--task");
  });
});

it("a rate that falls to zero is given no slowdown figure", async () => {
  const result = await compareIn(
    createDirectoryWith({ base: formatNativeReport(100, "ops/s"), patch: formatNativeReport(0, "ops/s") }),
  );
  expect(formatVerdictSentence(result)).toBe("Regression: `query` fell 100% (threshold 5%).");
});
