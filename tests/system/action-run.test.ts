import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { servePullRequest } from "../support/github/pull-requests.ts";
import { startGitHub, TOKEN } from "../support/github/server.ts";
import { createOrigin, readRecordedPayload, startAction } from "../support/github/workflow.ts";
import { createNetwork } from "../support/network.ts";
import { createTempDirectory } from "../support/paths.ts";

const CONFIG = "tasks:\n  load:\n    run: sh load.sh\n    format: json\n";
const createReportScript = (value: number) =>
  `echo '[{"name": "insert", "value": ${value}, "unit": "ms"}]'\n`;

async function setUp() {
  const github = await startGitHub();
  const pull = servePullRequest(github, { number: 2, head: "" });
  const origin = createOrigin();
  const base = origin.commit({ "noisegate.yml": CONFIG, "load.sh": createReportScript(100) });
  origin.git("switch", "--create", "changes");
  /** Pushes to the pull request, and gives the job that GitHub would start. Its payload's base is stale. */
  const pushCommit = (files, action = "opened") => {
    pull.head = origin.commit(files);
    const payload = readRecordedPayload("pull_request", action);
    payload.pull_request.head.sha = pull.head;
    const sha = origin.merge(pull.head);
    return {
      github,
      event: "pull_request",
      payload,
      sha,
      cwd: origin.checkOut(sha),
      temporaryDirectory: createTempDirectory(),
    };
  };
  return { github, pull, origin, base, push: pushCommit };
}

test("the action creates the comment, and the next push updates it", async () => {
  const { pull, base, push: pushCommit } = await setUp();
  // The patch's own threshold would let it through.
  const slow = await startAction(
    pushCommit({ "load.sh": createReportScript(150), "noisegate.yml": `threshold: 90%\n${CONFIG}` }),
  ).ended;
  expect(slow, slow.log).toMatchObject({
    code: 1,
    outputs: { verdict: "regression", "comment-url": pull.comments[0]?.html_url },
  });
  expect(JSON.parse(readFileSync(slow.outputs.result, "utf8")).sides.base.commit).toBe(base);
  const [{ id, body }] = pull.comments;
  for (const report of [body, slow.summary])
    expect(report).toContain("Regression: `load: insert` is 50% worse");

  const fixed = await startAction({
    ...pushCommit({ "load.sh": createReportScript(100) }, "synchronize"),
    runId: 101,
  }).ended;
  expect(fixed, fixed.log).toMatchObject({ code: 0, outputs: { verdict: "pass", green: "true" } });
  expect(pull.comments).toMatchObject([{ id, body: expect.stringContaining("✅ Pass") }]);
  expect(pull.checkRuns).toMatchObject([
    { conclusion: "failure" },
    { conclusion: "success", head_sha: pull.head },
  ]);
});

test("measuring needs no token and calls no API, and a later step publishes its result", async () => {
  const { github, pull, push: pushCommit } = await setUp();
  const job = pushCommit({ "load.sh": "echo out of memory $DB_PASSWORD >&2; exit 7" });
  const measured = await startAction({
    ...job,
    inputs: { command: "measure", token: "" },
    env: { DB_PASSWORD: "hunter22" },
  }).ended;
  expect(measured, measured.log).toMatchObject({ code: 0, outputs: { verdict: "error" } });
  expect(github.requests).toEqual([]);
  expect((await startAction({ ...job, inputs: { command: "publish" } }).ended).code).toBe(2);
  expect(pull.comments[0].body).toMatch(/task `load`, side `patch`.*out of memory \*\*\*/s);
});

test("the input `inventory` puts a cluster's service on its host, and overrides the variable", async () => {
  const network = await createNetwork(1);
  onTestFinished(() => network.close());
  const [host] = network.hosts;
  const seen = join(createTempDirectory(), "seen");
  const { push: pushCommit } = await setUp();
  const job = pushCommit({
    "noisegate.yml": `clusters: { pair: { roles: { server: 1 } } }
${CONFIG}    cluster: pair
    services: { server: { run: 'exec node -e "http.createServer().listen($PORT)"', on: server } }
`,
    "load.sh": `echo $SERVER_ADDRESSES > ${seen}; ${createReportScript(100)}`,
  });
  const { code, log, outputs } = await startAction({
    ...job,
    inputs: { inventory: relative(job.cwd, network.inventory()) },
    env: { NOISEGATE_INVENTORY: "missing.json" },
  }).ended;
  expect(code, log).toBe(0);
  expect(JSON.parse(readFileSync(outputs.result, "utf8")).hosts).toMatchObject([
    { name: "local" },
    { name: host.name },
  ]);
  expect(readFileSync(seen, "utf8")).toContain(`${host.address}:`);
});

test("the token is in neither a workload's environment nor the one that Linux shows for the action", async () => {
  const { push: pushCommit } = await setUp();
  const seen = join(createTempDirectory(), "seen");
  const job = pushCommit({ "load.sh": `env > ${seen}.part; mv ${seen}.part ${seen}; sleep 600` });
  const { child, ended } = startAction({ ...job, env: { GITHUB_TOKEN: TOKEN, MY_COPY: `Bearer ${TOKEN}` } });
  await vi.waitUntil(() => existsSync(seen), { timeout: 120_000 });
  const environments = [seen, `/proc/${child.pid}/environ`].map((path) => readFileSync(path, "utf8"));
  child.kill("SIGINT");
  await ended;
  for (const environment of environments) {
    expect(environment).toContain("PATH=");
    expect(environment).not.toContain(TOKEN);
  }
});

test("a cancel ends the workload, saves the result and posts nothing", async () => {
  const { github, push: pushCommit } = await setUp();
  const pidFile = join(createTempDirectory(), "pid");
  const { child, ended } = startAction(pushCommit({ "load.sh": `echo $$ > ${pidFile}; exec sleep 600` }));
  const pid = await vi.waitUntil(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")), {
    timeout: 120_000,
  });
  child.kill("SIGINT");
  child.kill("SIGTERM");
  const { code, outputs } = await ended;
  expect({ code, requests: github.requests }).toEqual({ code: 2, requests: [] });
  expect(JSON.parse(readFileSync(outputs.result, "utf8")).verdict).toBe("error");
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"), { timeout: 10_000 });
});

test.each(["push", "workflow_dispatch"])("a %s gets a check run on its commit", async (event) => {
  const { github, pull, origin, base } = await setUp();
  origin.git("switch", "master");
  const sha = origin.commit({ "load.sh": createReportScript(150) });
  const payload = { ...readRecordedPayload(event), ...(event === "push" && { before: base, after: sha }) };
  payload.repository.default_branch = "master";
  const { code, log } = await startAction({
    github,
    event,
    payload,
    sha,
    ref: "refs/heads/master",
    cwd: origin.checkOut(sha),
  }).ended;
  expect(code, log).toBe(1);
  expect(pull).toMatchObject({ comments: [], checkRuns: [{ head_sha: sha, conclusion: "failure" }] });
});
