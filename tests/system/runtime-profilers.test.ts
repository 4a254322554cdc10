import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, symlinkSync } from "node:fs";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tinybenchHarness, vitestHarness } from "../../src/experiment/harnesses/javascript.ts";
import { jmhHarness } from "../../src/experiment/harnesses/jmh.ts";
import { pytestBenchmarkHarness } from "../../src/experiment/harnesses/pytest-benchmark.ts";
import { jvmProfiler } from "../../src/experiment/profiling/jvm/jvm-profiler.ts";
import { nodeProfiler } from "../../src/experiment/profiling/node/node-profiler.ts";
import { pythonProfiler } from "../../src/experiment/profiling/python/python-profiler.ts";
import { createTempDirectory, ROOT, TOOLS } from "../support/paths.ts";

const runShell = (command, cwd, env = {}) =>
  execFileSync("bash", ["-ec", command], {
    cwd,
    env: { ...process.env, ...env },
    encoding: "utf8",
    stdio: "pipe",
  });

function createJob(fields) {
  const checkout = createTempDirectory();
  const directory = createTempDirectory();
  cpSync(join(ROOT, "tests/system/fixtures/profiling"), checkout, { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(checkout, "node_modules"));
  return {
    kind: "load",
    checkout,
    directory,
    run: async (command) => runShell(command, directory),
    listFiles: () => readdir(directory),
    readFile: (name) => readFile(join(directory, name)),
    writeFile: (name, content) => writeFile(join(directory, name), content),
    ...fields,
  };
}

const getSamples = (profiles) => profiles.flatMap(({ samples }) => samples);

/** Returns the leaf of the project's code that has the most time. */
function findHottestLeaf(profiles, { checkout }) {
  const samples = getSamples(profiles).filter(({ frames }) => frames.at(-1).file?.startsWith(checkout));
  const leaf = samples.toSorted((a, b) => b.seconds - a.seconds)[0].frames.at(-1);
  return { ...leaf, file: leaf.file.slice(checkout.length + 1) };
}

const NODE_LEAF = { name: "computeChecksum", file: "work.ts", startLine: 6, line: 8 };
const PYTHON_LEAF = { name: "compute_checksum", file: "work.py" };
const JVM_LEAF = { name: "shop.Checksums.computeChecksum", file: "Work.java", line: 16 };

describe("a harness benchmark's profile covers only the timed region", () => {
  async function profileBenchmark(profiler, harness, task, job) {
    const run = async (_title, command) => runShell(command, job.checkout);
    const [benchmark] = await harness.prepare(task, { directory: job.checkout, run });
    const command = benchmark.createFixedCommand?.(200) ?? benchmark.createTimedCommand(0.75);
    const invocation = await profiler.instrument(job, { command, env: {} });
    runShell(invocation.command, job.checkout, invocation.env);
    const profiles = await profiler.read(job);
    const names = getSamples(profiles).flatMap(({ frames }) => frames.map(({ name }) => name));
    expect(names.filter((name) => /prepare_?input/i.test(name))).toEqual([]);
    if (benchmark.createFixedCommand) expect(profiles[0].iterationCount).toBe(200);
    return profiles;
  }

  it.each([
    ["vitest", nodeProfiler, vitestHarness, { files: ["work.bench.ts"] }, NODE_LEAF],
    ["tinybench", nodeProfiler, tinybenchHarness, { files: ["tiny.mjs"] }, NODE_LEAF],
    [
      "pytest-benchmark",
      pythonProfiler,
      pytestBenchmarkHarness,
      { command: `${join(TOOLS, "pytest/bin/python")} -m pytest` },
      PYTHON_LEAF,
    ],
  ])("with %s", async (name, profiler, harness, task, expected) => {
    const job = createJob({ harness: name });
    expect(findHottestLeaf(await profileBenchmark(profiler, harness, task, job), job)).toMatchObject(
      expected,
    );
  });

  it("with JMH, which reports its iteration count", async () => {
    const job = createJob({ harness: "jmh" });
    const classpath = ["classes", join(TOOLS, "jmh/*")];
    runShell(`javac -proc:full -cp '${classpath[1]}' -d classes *.java`, job.checkout);
    const profiles = await profileBenchmark(jvmProfiler, jmhHarness, { classpath }, job);
    expect(findHottestLeaf(profiles, job)).toMatchObject(JVM_LEAF);
    expect(profiles).toHaveLength(1);
    expect(profiles[0].iterationCount).toBeGreaterThan(100);
  });
});

it.each([
  ["Node.js", nodeProfiler, "NODE_OPTIONS=--no-warnings node service.mjs", NODE_LEAF],
  ["Python", pythonProfiler, "PYTHONPATH=src python3 service.py", PYTHON_LEAF],
  ["system Python", pythonProfiler, "/usr/bin/python3 service.py", PYTHON_LEAF],
  ["JVM", jvmProfiler, "JAVA_TOOL_OPTIONS=-Xmx64m java -cp classes shop.Work serve", JVM_LEAF],
])(
  "profiles a %s service that sets the profiler's variable and ends on SIGTERM",
  async (_, profiler, command, expected) => {
    const job = createJob({ kind: "service" });
    if (profiler === jvmProfiler) runShell("javac -d classes Work.java", job.checkout);
    const invocation = await profiler.instrument(job, { command, env: {} });
    const start = Date.now();
    const env = { ...process.env, ...invocation.env };
    const service = spawn("bash", ["-c", invocation.command], { cwd: job.checkout, env, detached: true });
    const [output] = await once(service.stdout, "data");
    const end = Date.now();
    process.kill(-service.pid, "SIGTERM");
    await once(service, "close");
    expect(String(output)).toMatch(/^\d+\n?$/);
    expect(findHottestLeaf(await profiler.read(job, { start, end }), job)).toMatchObject(expected);
    expect(getSamples(await profiler.read(job, { start: start - 9000, end: start - 1000 }))).toEqual([]);
  },
);

// The distribution's Python is older than 3.15, so it gets the in-process sampler.
it.each(["python3", "/usr/bin/python3"])("profiles a script that calls exec, with %s", async (python) => {
  const job = createJob({});
  const { command, env } = await pythonProfiler.instrument(job, { command: `${python} script.py`, env: {} });
  expect(runShell(command, job.checkout, env)).toBe("done\ndone\n");
  expect(findHottestLeaf(await pythonProfiler.read(job), job)).toMatchObject(PYTHON_LEAF);
});
