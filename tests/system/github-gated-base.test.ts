import { expect, test } from "vitest";
import { stringify } from "yaml";
import { servePullRequest } from "../support/github/pull-requests.ts";
import { FAULTS, startGitHub } from "../support/github/server.ts";
import { createOrigin, readRecordedPayload, startAction } from "../support/github/workflow.ts";
import { createReportCommand } from "../support/repository.ts";

const CONFIG = stringify({ tasks: { pack: { run: createReportCommand("$(cat cost)"), format: "json" } } });

async function createProject() {
  const github = await startGitHub();
  const pull = servePullRequest(github, { number: 2, head: "" });
  const origin = createOrigin();
  const base = origin.commit({ "noisegate.yml": CONFIG, cost: "100" });
  origin.git("switch", "--create", "changes");
  const runAction = (job) => startAction({ github, cwd: origin.checkOut(job.sha), ...job }).ended;
  return { github, pull, origin, base, runAction };
}

/** A merge queue in which a harmless pull request follows one that is 50% slower. */
async function createQueue() {
  const project = await createProject();
  const previousEntry = project.origin.commit({ cost: "150" });
  const sha = project.origin.commit({ README: "Text" });
  project.pull.head = sha;
  const payload = readRecordedPayload("merge_group", "checks_requested");
  payload.merge_group = {
    base_sha: previousEntry,
    base_ref: "refs/heads/master",
    head_sha: sha,
    head_ref: `refs/heads/gh-readonly-queue/master/pr-2-${previousEntry}`,
  };
  const runQueued = (inputs = {}) => project.runAction({ event: "merge_group", payload, sha, inputs });
  return { ...project, previousEntry, runQueued };
}

test("a queue entry is compared with the last commit that passed or must pass", async () => {
  const { github, pull, base, previousEntry, runQueued } = await createQueue();
  const getPlannedBase = async () => (await runQueued({ command: "plan" })).outputs.base;
  expect(await getPlannedBase()).toBe(previousEntry);
  github.fail("POST /graphql", FAULTS.forbidden);
  expect(await getPlannedBase()).toBe(base);

  pull.mergingStrategy = "HEADGREEN";
  pull.checkRuns.push({ name: "Noisegate", head_sha: previousEntry, conclusion: "failure" });
  expect(await getPlannedBase()).toBe(base);
  pull.checkRuns[0].conclusion = "success";
  expect(await getPlannedBase()).toBe(previousEntry);
});

test("a failing entry does not merge through a later entry, even an accepted one", async () => {
  const { pull, runQueued } = await createQueue();
  pull.mergingStrategy = "HEADGREEN";
  pull.permissions.octocat = "write";
  pull.addRun(pull.head, "2027-01-01T10:00:00Z");
  pull.addLabel("noisegate: accept", "octocat", "2027-01-01T11:00:00Z");
  const { code, log, outputs } = await runQueued();
  expect([code, outputs.verdict], log).toEqual([1, "regression"]);
  expect(log).toContain("does not cover the pull requests ahead");
});

test("a workflow without `edited` fails against any branch but the default one, and names the fix", async () => {
  const { origin, runAction } = await createProject();
  const payload = readRecordedPayload("pull_request", "opened");
  const path = ".github/workflows/perf.yml";
  const runPlan = (types, defaultBranch) => {
    payload.repository.default_branch = defaultBranch;
    payload.pull_request.head.sha = origin.commit({ [path]: stringify({ on: { pull_request: { types } } }) });
    return runAction({
      event: "pull_request",
      payload,
      sha: origin.merge(payload.pull_request.head.sha),
      inputs: { command: "plan" },
      env: { GITHUB_WORKFLOW_REF: `${payload.repository.full_name}/${path}@refs/pull/2/merge` },
    });
  };
  const fix = expect.stringContaining('Add "edited"');
  expect(await runPlan(["opened"], "trunk")).toMatchObject({ code: 2, log: fix });
  expect(await runPlan(["opened"], "master")).toMatchObject({ code: 0, log: fix });
  expect(await runPlan(["opened", "edited"], "trunk")).toMatchObject({ code: 0 });
});

test("`start` refuses a closed pull request before it contacts AWS", async () => {
  const { base, runAction } = await createProject();
  const payload = readRecordedPayload("pull_request", "labeled");
  payload.pull_request.state = "closed";
  const { code, log } = await runAction({
    event: "pull_request",
    payload,
    sha: base,
    inputs: { command: "start" },
  });
  expect([code, log]).toEqual([2, expect.stringContaining("is closed")]);
});
