import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { servePullRequest } from "../support/github/pull-requests.ts";
import { FAULTS, startGitHub } from "../support/github/server.ts";
import { readRecordedPayload, startAction } from "../support/github/workflow.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createProfile, createProfiledResult } from "../support/profiles.ts";
import { createRepository } from "../support/repository.ts";
import { createMetric, createMixedResult, createTestResult } from "../support/results.ts";

/** The patch of every result in tests/support/results.ts. */
const MERGE = "2".repeat(40);
const LABEL = "noisegate: accept";

async function setUp() {
  const github = await startGitHub();
  const opened = readRecordedPayload("pull_request", "opened");
  const pull = servePullRequest(github, { number: opened.number, head: opened.pull_request.head.sha });
  const cwd = createTempDirectory();
  const runAction = (inputs, more = {}) =>
    startAction({ github, event: "pull_request", payload: opened, sha: MERGE, cwd, inputs, ...more }).ended;
  const publishResult = (result, more = {}) => {
    writeFileSync(join(cwd, "result.json"), JSON.stringify(result));
    return runAction({ command: "publish", result: "result.json", junit: "junit.xml" }, more);
  };
  const addAcceptLabel = (login) => {
    pull.permissions.maintainer = "admin";
    pull.addRun(pull.head, "2027-01-01T10:00:00Z");
    pull.addLabel(LABEL, login, "2027-01-01T10:05:00Z");
    const labeled = readRecordedPayload("pull_request", "labeled");
    return { ...labeled, label: { ...labeled.label, name: LABEL }, sender: { ...labeled.sender, login } };
  };
  return { github, pull, cwd, act: runAction, publish: publishResult, label: addAcceptLabel };
}

test("5,000 metrics stay within the limits of the comment, the check run and the summary", async () => {
  const { pull, publish: publishResult } = await setUp();
  const metrics = Array.from({ length: 5000 }, (_, index) =>
    createMetric(`${"é".repeat(100)}${index}`, "regression"),
  );
  const { code, summary } = await publishResult(createTestResult("regression", metrics));
  expect(code).toBe(1);
  for (const [text, limit] of [
    [pull.comments[0].body, 65_536],
    [pull.checkRuns[0].output.summary, 65_535],
    [summary, 2 ** 20],
  ]) {
    expect(text).toContain("more rows");
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(limit);
  }
});

test("with a read-only token, the summary, outputs, JUnit and exit status still work", async () => {
  const { github, pull, cwd, publish: publishResult } = await setUp();
  github.readOnly = true;
  const { code, summary, outputs, log } = await publishResult(createMixedResult());
  expect({ code, outputs }).toMatchObject({ code: 1, outputs: { verdict: "regression", green: "false" } });
  expect(summary).toContain("Regression:");
  expect(readFileSync(join(cwd, "junit.xml"), "utf8")).toContain("<failure");
  expect(log).toContain('::warning::Could not write the comment: the token needs "pull-requests: write"');
  expect(pull.comments).toEqual([]);
  expect((await publishResult(createTestResult("pass", [createMetric("a", "pass")]))).code).toBe(0);
});

test("the check run annotates a slower function, and a read-only token uses workflow commands instead", async () => {
  const { github, pull, cwd, publish: publishResult } = await setUp();
  const result = createProfiledResult();
  result.metrics.push(createMetric("read", "pass"));
  result.profiles.push(createProfile("read", {}, "notRegressed"));
  const inputs = { command: "publish", result: "result.json", pprof: "profiles" };
  expect((await publishResult(result, { inputs })).log).not.toContain("file=");
  expect(pull.checkRuns[0].output.annotations).toMatchObject([{ path: "src/log.c", start_line: 42 }]);
  expect(pull.comments[0].body).toContain("appendRecord");
  expect(pull.comments[0].body).not.toContain("notRegressed");
  expect(readdirSync(join(cwd, "profiles"))).toHaveLength(2);
  github.readOnly = true;
  expect((await publishResult(result)).log).toContain(
    "::error title=appendRecord got slower,file=src/log.c,line=42::",
  );
});

test("an annotation's line is that of the head, where the merge commit has more lines", async () => {
  const { pull, act: runAction } = await setUp();
  const source = Array.from({ length: 50 }, (_, index) => `line ${index}\n`).join("");
  const repository = createRepository({ "src/log.c": source });
  pull.head = repository.git("rev-parse", "HEAD");
  const sha = repository.commit({ "src/log.c": `two\nmore\n${source}` });
  const result = createProfiledResult();
  result.sides.patch.commit = sha;
  repository.write({ "result.json": JSON.stringify(result) });
  const payload = readRecordedPayload("pull_request", "opened");
  payload.pull_request.head.sha = pull.head;
  await runAction({ command: "publish", result: "result.json" }, { cwd: repository.root, sha, payload });
  expect(pull.checkRuns[0].output.annotations).toMatchObject([{ start_line: 40, end_line: 40 }]);
});

test("a maintainer's label turns a regression green, and the comment says so", async () => {
  const { pull, publish: publishResult, label: addAcceptLabel } = await setUp();
  const { code, outputs } = await publishResult(createMixedResult(), {
    payload: addAcceptLabel("maintainer"),
  });
  expect({ code, outputs }).toMatchObject({
    code: 0,
    outputs: { verdict: "regression", accepted: "true", green: "true" },
  });
  expect(pull.comments[0].body).toContain(
    `\`maintainer\` accepted this result for commit \`${pull.head.slice(0, 7)}\``,
  );
  expect(pull.checkRuns[0]).toMatchObject({ conclusion: "success", head_sha: pull.head });
});

test.each([
  ["an inconclusive result", createTestResult("inconclusive", [createMetric("a", "inconclusive")]), 0],
  ["a broken base", createTestResult("error", [], { error: { message: "No build.", side: "base" } }), 0],
  ["a broken patch", createTestResult("error", [], { error: { message: "No build.", side: "patch" } }), 2],
])("a label on %s", async (_, result, code) => {
  const { publish: publishResult, label: addAcceptLabel } = await setUp();
  expect((await publishResult(result, { payload: addAcceptLabel("maintainer") })).code).toBe(code);
});

test("a label that does not count, or cannot be checked, leaves the gate red", async () => {
  const { github, pull, publish: publishResult, label: addAcceptLabel } = await setUp();
  expect((await publishResult(createMixedResult(), { payload: addAcceptLabel("triager") })).code).toBe(1);
  expect(pull.comments[0].body).toContain("has no write access");
  github.fail("GET /repos/{owner}/{repo}/collaborators/{username}/permission", FAULTS.forbidden);
  expect((await publishResult(createMixedResult(), { payload: addAcceptLabel("maintainer") })).code).toBe(1);
});

test("an accepted pull request gets through the merge queue, with a check run and no comment", async () => {
  const { pull, publish: publishResult, label: addAcceptLabel } = await setUp();
  addAcceptLabel("maintainer");
  const payload = readRecordedPayload("merge_group", "checks_requested");
  Object.assign(payload.merge_group, {
    base_ref: "refs/heads/master",
    head_sha: MERGE,
    head_ref: payload.merge_group.head_ref.replace(/pr-\d+/, "pr-2"),
  });
  expect((await publishResult(createMixedResult(), { event: "merge_group", payload })).code).toBe(0);
  expect(pull.checkRuns).toMatchObject([{ head_sha: MERGE, conclusion: "success" }]);
  expect(pull.comments).toEqual([]);
});

test("a workflow_run finds a fork's pull request from the run's head", async () => {
  const { pull, publish: publishResult } = await setUp();
  const payload = readRecordedPayload("workflow_run", "completed");
  const run = Object.assign(payload.workflow_run, {
    event: "pull_request",
    head_sha: pull.head,
    head_branch: "changes",
    pull_requests: [],
  });
  run.head_repository.owner.login = "Codertocat";
  await publishResult(createMixedResult(), { event: "workflow_run", payload, sha: "9".repeat(40) });
  expect(pull.comments[0].body).toMatch(new RegExp(`Regression:.*/actions/runs/${run.id}`, "s"));
  expect(pull.checkRuns[0].head_sha).toBe(pull.head);
});

test("a result that is missing or of another commit replaces a pass with an error", async () => {
  const { pull, act: runAction, publish: publishResult } = await setUp();
  const pass = createTestResult("pass", [createMetric("a", "pass")]);
  await publishResult(pass);
  expect((await publishResult(pass, { sha: "3".repeat(40) })).code).toBe(2);
  expect(pull.comments[0].body).toContain("The result is of commit 2222222");
  expect((await runAction({ command: "publish" })).code).toBe(2);
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("Cannot read the result") }]);
});

test("compare judges two files and publishes", async () => {
  const { pull, cwd, act: runAction } = await setUp();
  for (const [side, typical] of Object.entries({ base: 100, patch: 120 })) {
    const samples = Array.from({ length: 20 }, (_, index) => ({
      name: "parse",
      value: typical + index / 10,
      unit: "ms",
    }));
    writeFileSync(join(cwd, `${side}.json`), JSON.stringify(samples));
  }
  const inputs = { command: "compare", "base-file": "base.json", "patch-file": "patch.json" };
  expect((await runAction(inputs)).code).toBe(1);
  expect(pull.comments[0].body).toMatch(/Regression: .*parse/);
  expect((await runAction({ ...inputs, threshold: "50%" })).code).toBe(0);
});

test("a wrong input fails the step before anything is sent", async () => {
  const { github, act: runAction } = await setUp();
  const { code, log } = await runAction({ budget: "soon" });
  expect({ code, requests: github.requests }).toEqual({ code: 2, requests: [] });
  expect(log).toContain('::error::Input "budget"');
});
