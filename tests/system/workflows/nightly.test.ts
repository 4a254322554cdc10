import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { getNamePrefix } from "../../../src/ec2/names.ts";
import { releaseForAct } from "../../support/act.ts";
import { startAws } from "../../support/aws/moto.ts";
import { createScriptedNodes } from "../../support/aws/scripted-nodes.ts";
import { serveIssues } from "../../support/github/issues.ts";
import { serveJobs, serveRunners } from "../../support/github/runners.ts";
import { TOKEN } from "../../support/github/server.ts";
import { startAction } from "../../support/github/workflow.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { configureCaller, createProject, ONE_TASK, TWO_CLUSTERS } from "./project.ts";

const ALL_WELL = { prepare: "success", measure: "success", publish: "success" };

let release = null;
beforeAll(async () => {
  release = await releaseForAct();
});
afterAll(() => release.remove());

async function createNightly(config, inputs = {}, secrets = {}) {
  const project = await createProject(release, config);
  project.origin.git("tag", "v1.0");
  const caller = configureCaller(release.caller("noisegate-nightly.yml"), inputs, secrets);
  const runNightlyWorkflow = (files, more = {}, workflow = caller) => {
    const sha = project.origin.commit(files);
    const event = {
      event: "schedule",
      payload: { repository: project.repository },
      sha,
      ref: "refs/heads/master",
    };
    return project.run(workflow, event, { isPrivate: false, ...more });
  };
  return { ...project, ...serveIssues(project.github), caller, runNightlyWorkflow };
}

async function startServer(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("the caller stores each nightly run on the branch, opens an issue for a slow commit, and stores a failed run", async () => {
  const { runNightlyWorkflow, origin, issues, store, caller } = await createNightly(ONE_TASK);
  const first = await runNightlyWorkflow({ cost: "101" });
  expect(first.jobs, first.log).toEqual(ALL_WELL);
  expect(issues).toEqual([]);

  const slow = await runNightlyWorkflow({ cost: "150" });
  expect(slow.jobs, slow.log).toEqual(ALL_WELL);
  expect(issues).toMatchObject([{ state: "open", title: "Regression in pack/cost" }]);
  expect(store.read(slow.id, `noisegate.${caller.name}.dashboard`, "index.html")).toContain(
    "Regression in pack/cost",
  );

  const failed = await runNightlyWorkflow({ cost: "not a number" });
  expect(failed.jobs, failed.log).toEqual({ ...ALL_WELL, measure: "failure" });
  expect(issues).toMatchObject([{ state: "open" }]);
  const kept = origin.git("ls-tree", "-r", "--name-only", "noisegate-history", "v1/results");
  expect(kept.match(/night|rerun/g)).toEqual(["night", "night", "rerun", "night"]);

  const byHand = await runNightlyWorkflow({}, { event: "workflow_dispatch", ref: "refs/heads/changes" });
  expect(byHand.jobs, byHand.log).toEqual({ prepare: "failure" });
});

/** Unless `driverStatus` is `in_progress`, the measuring job has been queued for an hour. */
async function runOnEc2({ driverStatus = "in_progress", isShared = false } = {}) {
  const aws = await startAws({
    nodes: createScriptedNodes({ onRunner: (config) => runners.connect(config) }),
  });
  onTestFinished(aws.close);
  const role = "arn:aws:iam::123456789012:role/gate";
  const inputs = {
    role,
    "history-role": role,
    region: "us-east-1",
    shard: "big",
    store: `s3://${aws.outputs.bucket}`,
    "runs-on": "none",
  };
  const project = await createNightly(TWO_CLUSTERS, inputs, { "runner-token": TOKEN });
  const { runNightlyWorkflow, github, caller } = project;
  caller.jobs.nightly.permissions["id-token"] = "write";
  const runners = serveRunners(github);
  const run = `gh-101-${createHash("sha256").update(caller.name).digest("hex").slice(0, 8)}`;
  const label = `${getNamePrefix({ stack: "Noisegate", run })}00000000-0-0`;
  serveJobs(github, () => [{ label, status: driverStatus, queued: Date.now() - 3_600_000 }]);
  const outcome = await runNightlyWorkflow(
    { load: "101" },
    {
      labels: ["ubuntu-latest", ...(driverStatus === "in_progress" ? [label] : [])],
      env: {
        AWS_ENDPOINT_URL: aws.env.AWS_ENDPOINT_URL,
        ACTIONS_ID_TOKEN_REQUEST_URL: `${await startServer((_, response) => response.end('{"value":"oidc"}'))}/?job=1`,
        ACTIONS_ID_TOKEN_REQUEST_TOKEN: "request",
        NODE_OPTIONS: `--require ${join(import.meta.dirname, "fixed-start.cjs")}`,
      },
    },
    isShared ? caller : await project.installCaller(caller),
  );
  return { ...outcome, aws, runners };
}

test("on EC2 a caller of the shared workflow fails before it starts anything", async () => {
  const { jobs, log } = await runOnEc2({ isShared: true });
  expect(jobs, log).toEqual({ "runner-access": "failure" });
});

test("on EC2 a job whose driver never takes it is abandoned, and the cluster is stopped", async () => {
  const { jobs, log, aws, runners } = await runOnEc2({ driverStatus: "queued" });
  expect(jobs, log).toEqual({ prepare: "success", watch: "success", abandon: "failure", stop: "success" });
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
});

test("on EC2 it measures one cluster on its driver, keeps the history in the stack's bucket, and leaves nothing", async () => {
  const { jobs, log, getJobLog, aws, runners } = await runOnEc2();
  expect(jobs, log).toEqual({ ...ALL_WELL, watch: "success", stop: "success" });
  expect(getJobLog("publish")).toContain("1 metric over 1 nightly run");
  expect(
    aws.calls.filter(
      ({ operation, url }) => operation === "S3 PUT" && url.includes("/history/shards/big/v1/"),
    ),
  ).toHaveLength(2);
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
});

test("the command `nightly` reads the input `inventory`", async () => {
  const { origin, github, repository } = await createProject(release, ONE_TASK);
  origin.git("tag", "v1.0");
  const { code, log } = await startAction({
    ...{
      github,
      event: "schedule",
      payload: { repository },
      sha: origin.commit({ cost: "101" }),
      cwd: origin.root,
    },
    inputs: {
      command: "nightly",
      store: createTempDirectory(),
      outbox: createTempDirectory(),
      inventory: "missing-hosts.json",
    },
  }).ended;
  expect([code, log]).toEqual([2, expect.stringContaining("missing-hosts.json")]);
});

test("the branch is asked for with the step's token, once, even where the checkout kept its own", async () => {
  const headers = [];
  const server = await startServer((request, response) => {
    headers.push(request.headersDistinct.authorization);
    response.writeHead(404).end();
  });
  const { origin, github, repository, base } = await createProject(release, ONE_TASK);
  origin.git("remote", "add", "origin", `${server}/example/store`);
  origin.git("config", `http.${server}/.extraheader`, "AUTHORIZATION: basic theCheckouts");
  const { code } = await startAction({
    ...{ github, event: "schedule", payload: { repository }, sha: base, cwd: origin.root },
    inputs: { command: "fetch-history", snapshot: createTempDirectory() },
    env: { GITHUB_SERVER_URL: server },
  }).ended;
  expect(code).toBe(2);
  expect(headers).toEqual([[`basic ${btoa(`x-access-token:${TOKEN}`)}`]]);
});
