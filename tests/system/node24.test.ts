import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { connectAgent } from "../../src/hosts/host.ts";
import { CPU, createBareMetalHost } from "../hosts/fake-host.ts";
import { readRecordedPayload, startAction } from "../support/github/workflow.ts";
import { createTempDirectory, ROOT, TOOLS } from "../support/paths.ts";

// GitHub runs actions on Node 24, which is also the version in Lambda and Amazon Linux.
const NODE_24 = join(TOOLS, "node24/bin/node");
const ENTRY_POINTS = ["action/main.ts", "agent/main.ts", "cli/tuner.ts", "ec2/reaper.ts"];
/** TypeScript's libraries for the language features that Node 24 implements. */
const LIBRARIES = ["es2025", "es2026.array", "es2026.error", "es2026.json", "esnext.disposable"];

const runNode24 = (args, options) => promisify(execFile)(NODE_24, args, options);

test("the installed runtime is Node 24", async () => {
  expect((await runNode24(["--version"])).stdout).toMatch(/^v24\./);
});

test("the bundles' sources use no language or Node API that is newer than Node 24", () => {
  const directory = createTempDirectory();
  // The control file must fail, which shows that the declarations of Node 26 are not loaded.
  writeFileSync(
    join(directory, "control.mts"),
    'new Map().getOrInsert(1, 1);\nTemporal.Now;\nexport * from "node:ffi";\n',
  );
  const sources = [...ENTRY_POINTS, "util/raw.d.ts", "util/map-group-by.d.ts"];
  writeFileSync(
    join(directory, "tsconfig.json"),
    JSON.stringify({
      extends: join(ROOT, "tsconfig.json"),
      compilerOptions: { lib: LIBRARIES, typeRoots: [join(TOOLS, "node24-types/node_modules/@types")] },
      include: [],
      files: ["control.mts", ...sources.map((file) => join(ROOT, "src", file))],
    }),
  );
  const { stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["--pretty", "false", "--listFiles"], {
    cwd: directory,
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  const lines = stdout.split("\n");
  expect(lines.filter((line) => line.includes("@types/node/") && !line.includes("node24-types"))).toEqual([]);
  expect(lines.filter((line) => line.includes("error TS"))).toEqual(
    [1, 2, 3].map((line) => expect.stringContaining(`control.mts(${line},`)),
  );
});

test("the action compares two files", async () => {
  const cwd = createTempDirectory();
  for (const [side, level] of Object.entries({ base: 100, patch: 200 })) {
    const samples = Array.from({ length: 20 }, (_, index) => ({
      name: "parse",
      value: level + index / 10,
      unit: "ms",
    }));
    writeFileSync(join(cwd, `${side}.json`), JSON.stringify(samples));
  }
  const { code, outputs, log } = await startAction({
    github: { apiUrl: "http://127.0.0.1:9" },
    event: "push",
    payload: readRecordedPayload("push"),
    sha: "a".repeat(40),
    cwd,
    inputs: { command: "compare", token: "", "base-file": "base.json", "patch-file": "patch.json" },
  }).ended;
  expect({ code, verdict: outputs.verdict }, log).toEqual({ code: 1, verdict: "regression" });
});

test("the agent runs a job and the canaries", async () => {
  const cwd = createTempDirectory();
  const { agent, close } = connectAgent("this machine", spawn(NODE_24, [join(ROOT, "dist/agent.cjs")]));
  onTestFinished(close);
  const log = join(cwd, "log");
  await agent.runJob(
    await agent.prepareJob({ command: "echo $((6 * 7))", cwd, env: {}, scope: "test", log }),
    60,
  );
  expect(readFileSync(log, "utf8")).toBe("42\n");
  await agent.openCanaries(cwd);
  expect((await agent.readCanaries(1)).map(({ name }) => name)).toContain("CPU loop");
});

test("the tuner tunes and restores a fake root", async () => {
  const host = createBareMetalHost({ "/profile.yml": "noSmt: required" });
  const runTuner = (...args) =>
    runNode24([join(ROOT, "dist/tuner.cjs"), "tune", "--root", host.root, "--only", "noSmt", ...args], {
      cwd: host.root,
    });
  await runTuner("--profile", "profile.yml");
  expect(host.read(`${CPU}/smt/control`)).toBe("off");
  await runTuner("--restore");
  expect(host.read(`${CPU}/smt/control`)).toBe("on");
});

test("the reaper terminates an expired instance", async () => {
  const instance =
    "<instanceId>i-1</instanceId><instanceState><name>running</name></instanceState><launchTime>2020-01-01T00:00:00Z</launchTime>";
  const terminatedIds = [];
  const server = createServer(async (request, response) => {
    const parameters = new URLSearchParams(await text(request));
    const action = parameters.get("Action");
    if (action === "TerminateInstances") terminatedIds.push(parameters.get("InstanceId.1"));
    const body =
      action === "DescribeInstances"
        ? `<reservationSet><item><instancesSet><item>${instance}</item></instancesSet></item></reservationSet>`
        : "<requestId>1</requestId>";
    response.end(`<${action}Response>${body}</${action}Response>`);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  await runNode24(["--eval", "require(process.argv[1]).handler()", join(ROOT, "dist/reaper.cjs")], {
    env: {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: "testing",
      AWS_SECRET_ACCESS_KEY: "testing",
      STACK: "Noisegate",
      MAX_MINUTES: "60",
    },
  });
  expect(terminatedIds).toEqual(["i-1"]);
});
