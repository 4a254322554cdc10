import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { updateCaller } from "../../../src/commands/init/caller-edits.ts";
import { updateWorkflows } from "../../../src/commands/init/update-workflows.ts";
import { VERSION } from "../../../src/util/version.ts";
import { runCli } from "../../support/cli.ts";
import { ROOT } from "../../support/paths.ts";
import { createRepository } from "../../support/repository.ts";

const CALLER_PATH = ".github/workflows/perf.yaml";
const COPY_PATH = ".github/workflows/noisegate-gate-jobs.yml";
const CALLER = `# Our gate
on:
  pull_request:
    types: [opened,   labeled]
jobs:
  performance:
    uses: "acme/noisegate/.github/workflows/gate.yml@v0" # pinned
    with: { role: arn }
  other:
    uses: acme/tools/.github/workflows/gate.yml@v1
    with: { role: arn }
`;
const UPDATED_CALLER = CALLER.replace("[opened", "[edited, opened").replace(/"acme.*"/, `./${COPY_PATH}`);

function createProject(files = {}) {
  const repository = createRepository({ [CALLER_PATH]: CALLER, ...files });
  return { ...repository, read: (path) => readFileSync(join(repository.root, path), "utf8") };
}

test("an EC2 caller is pointed at a copy of the reusable workflow, and a second update changes nothing", async () => {
  const { root, read } = createProject();
  expect(await updateWorkflows(root, {})).toEqual({ changedPaths: [COPY_PATH, CALLER_PATH], steps: [] });
  expect(read(CALLER_PATH)).toBe(UPDATED_CALLER);
  const expected = readFileSync(join(ROOT, ".github/workflows/gate.yml"), "utf8")
    .replaceAll("OWNER/noisegate@v0", `acme/noisegate@v${VERSION}`)
    .replace("'OWNER/noisegate'", "github.repository");
  expect(parse(read(COPY_PATH))).toEqual(parse(expected));
  expect((await updateWorkflows(root, {})).changedPaths).toEqual([]);
});

test.each([
  ["gate", {}, false],
  ["gate", { "build-runs-on": "ubuntu-24.04-32core" }, false],
  ["gate", { "build-runs-on": "builder" }, true],
  ["gate", { "runs-on": "self-hosted" }, true],
  ["comment", { "hosted-runs-on": "small" }, true],
  ["nightly", { "history-role": "arn" }, false],
  ["nightly", { role: "arn" }, true],
  ["study", { role: "arn" }, false],
  ["study", { "runs-on": "lab" }, true],
])("whether %s with %j needs a copy is %s", (workflow, inputs, expected) => {
  const job = { uses: `acme/gate/.github/workflows/${workflow}.yml@v0`, with: inputs };
  const { text } = updateCaller(stringify({ on: "push", jobs: { job } }), "acme/gate");
  expect(parse(text).jobs.job.uses).toBe(
    expected ? `./.github/workflows/noisegate-${workflow}-jobs.yml` : job.uses,
  );
});

test("block style, CRLF and a byte-order mark are preserved", () => {
  const encodeWithBomAndCrlf = (caller) => `\uFEFF${stringify(caller).replaceAll("\n", "\r\n")}`;
  const createCaller = (types, permissions, uses) => ({
    on: { pull_request: { types } },
    jobs: {
      gate: { uses: "acme/noisegate/.github/workflows/gate.yml@v0" },
      nightly: { uses, permissions, with: { role: "arn" } },
    },
  });
  const before = createCaller(
    ["opened"],
    { issues: "write" },
    "a/noisegate/.github/workflows/nightly.yml@v0",
  );
  const after = createCaller(
    ["edited", "opened"],
    { actions: "read", issues: "write" },
    "./.github/workflows/noisegate-nightly-jobs.yml",
  );
  expect(updateCaller(encodeWithBomAndCrlf(before), "acme/noisegate").text).toBe(encodeWithBomAndCrlf(after));
});

test("a trigger that cannot be edited is reported", () => {
  const text = "on: [pull_request]\njobs: { a: { uses: acme/noisegate/.github/workflows/gate.yml@v0 } }";
  expect(updateCaller(text, "acme/noisegate")).toMatchObject({
    text,
    steps: [expect.stringMatching(/edited/)],
  });
});

test("an outdated copy is replaced, and an edited one only with force", async () => {
  const { root, read, write } = createProject();
  await updateWorkflows(root, {});
  const copy = read(COPY_PATH);
  write({ [COPY_PATH]: copy.replaceAll(`@v${VERSION}`, "@v0.0.1") });
  await updateWorkflows(root, {});
  expect(read(COPY_PATH)).toBe(copy);

  const edited = copy.replace("timeout-minutes: 30", "timeout-minutes: 31");
  write({ [COPY_PATH]: edited, [CALLER_PATH]: CALLER });
  await expect(updateWorkflows(root, {})).rejects.toThrow("--force");
  expect([read(COPY_PATH), read(CALLER_PATH)]).toEqual([edited, CALLER]);
  write({ [CALLER_PATH]: UPDATED_CALLER });
  await updateWorkflows(root, { force: true });
  expect(read(COPY_PATH)).toBe(copy);
});

test("invalid YAML is reported with its file and line, and nothing is written", async () => {
  const { root, git } = createProject({ ".github/workflows/z.yml": "on: push\non: push\n" });
  await expect(updateWorkflows(root, {})).rejects.toThrow(/z\.yml .*line 2/);
  expect(git("status", "--porcelain")).toBe("");
});

test("--check fails on an outdated file without writing it", async () => {
  const { root, git } = createProject();
  const { code, stderr } = await runCli(["update-workflows", "--check"], { cwd: root });
  expect([code, git("status", "--porcelain")]).toEqual([2, ""]);
  expect(stderr).toContain(`${CALLER_PATH} is out of date`);
});
