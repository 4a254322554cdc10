import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { addThresholds } from "../../../src/commands/init/config.ts";
import { initRepository } from "../../../src/commands/init/init.ts";
import { describeBudgetEstimate } from "../../../src/commands/init/try-config.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { runCli } from "../../support/cli.ts";
import { readYaml } from "../../support/evergreen/evergreen.ts";
import { expectProject } from "../../support/evergreen/shapes.ts";
import { ROOT } from "../../support/paths.ts";
import { createReportCommand, createRepository, type Files } from "../../support/repository.ts";
import { sampleFiles } from "./samples.ts";

async function initializeProject(files: Files, options = {}) {
  const repository = createRepository(files);
  const outcome = await initRepository(repository.root, { ci: "none", ...options });
  const readProjectFile = (path: string) => readFileSync(join(repository.root, path), "utf8");
  return {
    ...repository,
    ...outcome,
    read: readProjectFile,
    config: parse(readProjectFile("noisegate.yml")),
  };
}

const withScript = (source: string, script = "node bench.js") => ({
  "package.json": JSON.stringify({ scripts: { bench: script } }),
  "bench.js": source,
});

describe("the config", () => {
  test.each([
    ["go", undefined, { go: { harness: "go", packages: "./..." } }],
    ["npm", /^npm run build$/, { bench: { run: "node bench.js" } }],
    [
      "rust",
      /--no-run --bench total\n.*--bench unstable/,
      { criterion: { harness: "criterion", packages: ["."] }, unstable: { format: "cargo-bench" } },
    ],
    [
      "python",
      /venv .venv\n.*--editable \. pytest pytest-benchmark/,
      { pytest: { harness: "pytest-benchmark" } },
    ],
    ["maven", /package .*--also-make --projects bench$/, { bench: { harness: "jmh" } }],
    ["cmake", /-DSHOP_BUILD_BENCHMARKS=ON\n.*--target total/, { total: { harness: "google-benchmark" } }],
  ])("of a %s project builds and measures its benchmarks", async (kind, build, tasks) => {
    const { config } = await initializeProject(sampleFiles(kind));
    expect(config.tasks).toMatchObject(tasks);
    expect(Object.keys(config.tasks)).toEqual(Object.keys(tasks));
    expect(config.build).toEqual(build && expect.stringMatching(build));
  });

  test("of several projects names each one's directory, and omits vendored code", async () => {
    const { config } = await initializeProject({
      "go.mod": "module example.com/root",
      ...sampleFiles("go", "tools/index"),
      ...sampleFiles("go", "vendor/other"),
      ...sampleFiles("python", "my lib"),
    });
    expect(config.tasks).toEqual({
      "index-go": { harness: "go", packages: "./tools/index/..." },
      "my-lib-pytest": {
        harness: "pytest-benchmark",
        command: ".venv/bin/python -m pytest",
        directory: "my lib",
        files: [expect.stringMatching(/^my lib\//)],
      },
    });
    expect(config.build).toContain("(cd './my lib'; python3 -m venv .venv)");
  });

  test.each([
    ["vitest bench", { harness: "vitest" }],
    ["vitest bench --run -c bench.config.ts", { harness: "vitest", args: ["--config", "bench.config.ts"] }],
  ])("uses the Vitest harness for the script `%s`", async (script, expected) => {
    const manifest = { scripts: { bench: script }, devDependencies: { vitest: "^5.0.0" } };
    const files = {
      "package.json": `\ufeff${JSON.stringify(manifest)}`,
      "package-lock.json": "{}",
      "a.bench.ts": "",
    };
    const { config } = await initializeProject(files);
    expect(config.build).toMatch(/^npm ci/);
    expect(config.tasks).toEqual({ vitest: expected });
  });

  test.each([
    ["node bench.js", {}],
    ["node --expose-gc bench fast", { command: "node --expose-gc", args: ["fast"] }],
    ["tsx ./bench.js", { command: expect.stringMatching(/node_modules.*; tsx$/) }],
    ["npm run other", {}],
  ])("uses the tinybench harness for the script `%s`", async (script, expected) => {
    const source = 'import { Bench } from "tinybench";\nawait new Bench().add("a", work).run();';
    const { config } = await initializeProject(withScript(source, script));
    expect(Object.values(config.tasks)).toEqual([{ harness: "tinybench", files: ["bench.js"], ...expected }]);
  });

  describe("of a nested npm package", () => {
    const source = 'const { Bench } = require("tinybench");\nnew Bench().add("a", work).run();';
    const createFiles = (root: object, benchSource = source) => ({
      "package.json": JSON.stringify({ devDependencies: { eslint: "9", lodash: "4" }, ...root }),
      "benchmarks/package.json": JSON.stringify({ dependencies: { tinybench: "5" } }),
      "benchmarks/parse.js": benchSource,
    });
    const rootInstall = "npm install --no-audit --no-fund";
    const nestedInstall = `(cd ./benchmarks; ${rootInstall})`;

    test.each([
      ["no development tool of the root", createFiles({}), [nestedInstall]],
      [
        "the root's runtime dependencies",
        createFiles({ dependencies: { ms: "2" } }),
        [`${rootInstall} --omit=dev`, nestedInstall],
      ],
      [
        "the root's development dependencies if it imports one",
        createFiles({}, `require("lodash/get");\n${source}`),
        [rootInstall, nestedInstall],
      ],
      ["only the root of a workspace", createFiles({ workspaces: ["benchmarks"] }), [rootInstall]],
    ])("installs %s", async (_, files, expectedBuild) => {
      const { proposal, config } = await initializeProject(files);
      expect(proposal.build).toEqual(expectedBuild);
      expect(config.tasks).toEqual({
        "benchmarks-tinybench": {
          harness: "tinybench",
          directory: "benchmarks",
          files: ["benchmarks/parse.js"],
        },
      });
    });

    test("runs Vitest in the member of a pnpm workspace that has it", async () => {
      const { proposal, config } = await initializeProject({
        "package.json": JSON.stringify({
          packageManager: "pnpm@11.2.2+sha512.0f",
          scripts: { build: "pnpm -r build", bench: "pnpm -r bench" },
        }),
        "pnpm-workspace.yaml": "packages: [core]",
        "pnpm-lock.yaml": "",
        "core/package.json": JSON.stringify({ scripts: { build: "tsc", bench: "vitest bench" } }),
      });
      expect(proposal.build).toEqual([
        "npx --yes pnpm@11.2.2 install --frozen-lockfile",
        "npx --yes pnpm@11.2.2 run build",
      ]);
      expect(proposal.notes).toEqual([]);
      expect(config.tasks).toEqual({ "core-vitest": { harness: "vitest", directory: "core" } });
    });
  });

  test.each([
    ["dev = []\ntesting = []\ndocs = []", "testing"],
    ["dev = []\ndocs = []", "dev"],
  ])("installs from the dependency groups %j only %s", async (groups, expectedGroup) => {
    const { config } = await initializeProject({
      "pyproject.toml": `[dependency-groups]\n${groups}`,
      "test_a.py": "def test_a(benchmark):\n    benchmark(list)",
    });
    expect(config.build).toContain(`--no-compile --group ${expectedGroup} pytest pytest-benchmark`);
  });

  test.each([
    ['const Benchmark = require("benchmark");', "benchmarkjs"],
    ['import { run } from "mitata";', "mitata"],
    ['console.log(JSON.stringify([{ name: "a", value, unit: "ms" }]))', "auto"],
    [
      "const start = Date.now();\nfor (let i = 0; i < 9; i++) work();\nconsole.log(Date.now() - start)",
      undefined,
    ],
  ])("reads the script `%s` as %s", async (source, format) => {
    expect((await initializeProject(withScript(source))).config.tasks.bench.format).toBe(format);
  });

  test("times a command that is given, with its quotes and colons", async () => {
    const run = `./app --title "a: b" # 'c'`;
    expect((await initializeProject({}, { run, build: "make" })).config).toMatchObject({
      build: "make",
      tasks: { main: { run } },
    });
  });

  test("takes the thresholds of a calibration, and keeps its comments", async () => {
    const { read } = await initializeProject(sampleFiles("go"));
    const plan = { tasks: [{ name: "go[BenchmarkTotal]", definition: "go" }] };
    const metrics = [{ task: "go[BenchmarkTotal]", name: "shop.BenchmarkTotal/n=1", proposed: 0.15 }];
    const text = addThresholds(read("noisegate.yml"), { plan, metrics });
    expect(text).toContain("# A slowdown this large");
    expect(parseConfig(text, "").tasks.go.metrics).toEqual({
      "shop.BenchmarkTotal/n=1": { threshold: 0.15 },
    });
  });
});

describe("with nothing that can be measured, it says what to do and writes nothing", () => {
  test.each([
    [{ "go.mod": "module a", "a_test.go": "func TestA(t *testing.T) {}" }, "For Go, write a `func Benchmark"],
    [{ "package.json": '{"scripts": {"test": "node test.js"}}' }, "For npm, add a Vitest benchmark"],
    [withScript("while (Date.now() < end) work();"), "`node bench.js` seems to run for a set time"],
    [withScript('import { suite } from "benny";'), "seems to run for a set time"],
    [withScript("", "turbo run bench"), /The script "bench" runs other scripts.*\nTo time a command/],
    [{ Makefile: "all:" }, "Found no project that init knows (Go, Rust, npm, Python, Maven, CMake)"],
    [{ "package.json": "{" }, "Cannot read package.json"],
  ])("%j", async (files, message) => {
    const repository = createRepository(files);
    await expect(initRepository(repository.root, {})).rejects.toThrow(message);
    expect(repository.git("status", "--porcelain")).toBe("");
  });
});

describe("the callers", () => {
  const readShippedWorkflow = (name: string) => readFileSync(join(ROOT, "workflows/github", name), "utf8");

  test("for GitHub are the shipped ones, for this repository's default branch", async () => {
    const repository = createRepository(sampleFiles("go"));
    repository.git("branch", "--move", "trunk");
    const { files, steps } = await initRepository(repository.root, { from: "acme/gate" });
    expect(files.map(({ path }) => path)).toContain(".github/workflows/noisegate-forks.yml");
    expect(files.map(({ path }) => path)).toContain(".github/actions/noisegate-setup/action.yml");
    expect(readFileSync(join(repository.root, ".github/workflows/noisegate.yml"), "utf8")).toBe(
      readShippedWorkflow("noisegate.yml")
        .replace("[main]", "[trunk]")
        .replace("OWNER/noisegate", "acme/gate"),
    );
    expect(steps.at(-1)).toContain(/"[^"]+"/.exec(readShippedWorkflow("noisegate.yml"))[0]);
    expect(steps.join()).not.toContain("OWNER");
  });

  test("for EC2 replace the required check, and an unreleased build says so", async () => {
    const { read, steps } = await initializeProject(sampleFiles("go"), { ci: "github", ec2: true });
    expect(read(".github/workflows/noisegate.yml")).toBe(
      readShippedWorkflow("noisegate-ec2.yml").replace(
        /OWNER\S+/,
        "./.github/workflows/noisegate-gate-jobs.yml",
      ),
    );
    expect(parse(read(".github/workflows/noisegate-gate-jobs.yml")).jobs).toHaveProperty("measure");
    expect(steps[0]).toContain("replace OWNER");
  });

  test("for a self-hosted runner call a generated copy, without id-token", async () => {
    const { read } = await initializeProject(sampleFiles("go"), { ci: "github", runsOn: "lab" });
    const {
      uses,
      with: inputs,
      permissions,
    } = parse(read(".github/workflows/noisegate.yml")).jobs.performance;
    expect(inputs).toEqual({ "runs-on": "lab" });
    expect(permissions).not.toHaveProperty("id-token");
    expect(parse(read(uses)).jobs).toHaveProperty("measure");
  });

  test("for a project already on Evergreen are a file to include", async () => {
    const files = { ...sampleFiles("go"), "etc/evergreen.yml": "tasks: []\n" };
    const { root, steps, read } = await initializeProject(files, { ci: undefined });
    const included = readYaml(join(root, ".evergreen/noisegate.yml"));
    expect(Object.keys(included)).toEqual(["tasks", "buildvariants"]);
    expectProject(included, "project", readYaml(join(root, ".evergreen/noisegate/functions.yml")).functions);
    expect(steps[0]).toContain("In etc/evergreen.yml, list");
    expect(steps.at(-1)).toContain("noisegate_mainline_base");
    expect(read("etc/evergreen.yml")).toBe("tasks: []\n");
  });

  test("are not added to by a second init", async () => {
    const { root } = await initializeProject(sampleFiles("go"), { ci: "evergreen" });
    expect((await initRepository(root, {})).files.filter(({ written }) => written)).toEqual([]);
  });
});

test("the command overwrites no file and follows no link, from any directory of the repository", async () => {
  const own = { "noisegate.yml": "# mine\n", ".github/workflows/noisegate.yml": "# mine too\n" };
  const repository = createRepository(own);
  symlinkSync("../../elsewhere", join(repository.root, ".github/workflows/noisegate-forks.yml"));
  const { code, stdout } = await runCli(["init"], { cwd: join(repository.root, ".github") });
  expect(code).toBe(0);
  expect(stdout).toContain("Kept noisegate.yml, which exists");
  expect(stdout).toContain("Wrote .github/workflows/noisegate-patch-test.yml");
  expect(stdout).toContain("noisegate calibrate");
  expect(repository.git("diff", "--name-only")).toBe("");
  expect(existsSync(join(repository.root, "elsewhere"))).toBe(false);
});

test("--calibrate widens a noisy metric's threshold in the config that it wrote", async () => {
  // Any count from 10 to 3,000 rounds gives this result, so the speed of the machine does not matter.
  const noisy = `RANDOM=$(wc -l < $OUT/trials); echo >> $OUT/trials; ${createReportCommand("$((100 + RANDOM % 300))")}`;
  const repository = createRepository(withScript(noisy, "touch $OUT/trials && bash bench.js"));
  const args = ["init", "--ci", "none", "--calibrate", "--budget", "30s"];
  const { code, stdout, stderr } = await runCli(args, { cwd: repository.root, env: repository.env });
  expect(code, stderr).toBe(0);
  const { tasks, budget } = parseConfig(readFileSync(join(repository.root, "noisegate.yml"), "utf8"), "");
  expect(budget).toBe(30);
  expect(tasks.bench.metrics.cost?.threshold, stdout).toBeGreaterThan(0.05);
});

describe("trying the new config", () => {
  async function runInit(...args) {
    const { root, env, lines } = createRepository({ "README.md": "" });
    return { ...(await runCli(["init", "--ci", "none", ...args], { cwd: root, env })), root, lines };
  }

  test("reports that the budget fits", async () => {
    const { code, stdout, stderr } = await runInit("--run", "true", "--budget", "10h");
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/The config works\..*\nThe budget of .* fits\./);
  });

  test("reports a failed build, and keeps the config", async () => {
    const { code, stderr, root } = await runInit("--run", "true", "--build", "echo no compiler; false");
    expect(code).toBe(2);
    expect(stderr).toContain("no compiler");
    expect(existsSync(join(root, "noisegate.yml"))).toBe(true);
  });

  test("runs no command with --no-try", async () => {
    const command = "echo ran >> $OUT/commands";
    const { code, lines } = await runInit("--no-try", "--run", command, "--build", command);
    expect(code).toBe(0);
    expect(lines("commands")).toEqual([]);
  });

  test.each([
    [20, "fits only if there is little noise. Set `budget` to 15m"],
    [60, "is too small. Set `budget` to 45m"],
  ])("proposes a budget for rounds of %d s", (roundSeconds, expected) => {
    expect(describeBudgetEstimate({ taskCount: 9, roundSeconds, budgetSeconds: 600 })[1]).toContain(expected);
  });
});
