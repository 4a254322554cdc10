import { createHash, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { getNamePrefix } from "../../../src/ec2/names.ts";
import { releaseForAct } from "../../support/act.ts";
import { startAws } from "../../support/aws/moto.ts";
import { createScriptedNodes } from "../../support/aws/scripted-nodes.ts";
import { serveApp, serveJobs, serveRunners } from "../../support/github/runners.ts";
import { configureCaller, createProject, TWO_CLUSTERS } from "./project.ts";

const APP_KEYS = generateKeyPairSync("rsa", { modulusLength: 2048 });
const oidc = createServer((_, response) => response.end(JSON.stringify({ value: "an-oidc-token" })));

let [release, aws, runners] = [];
let phase = "ready";
beforeAll(async () => {
  const nodes = createScriptedNodes({
    onRunner: (config) => runners.connect(config),
    describe: () => ({ phase }),
  });
  [release, aws] = await Promise.all([
    releaseForAct(),
    startAws({ nodes }),
    once(oidc.listen(0, "127.0.0.1"), "listening"),
  ]);
});
beforeEach(() => {
  phase = "ready";
  aws.calls.length = 0;
});
afterAll(async () => {
  oidc.close();
  release.remove();
  await aws.close();
});

/**
 * Runs a slow patch in a repository of another owner than the release's. The caller is the one that `init --ec2` writes,
 * or with `isShared` one that calls the release's workflow. No runner has the label `runs-on`, so only a driver can measure.
 * Unless the drivers are `alive`, their jobs have been queued for an hour.
 */
async function runOnEc2({ attempt = 1, alive = true, isShared = false, state = "open" } = {}) {
  const project = await createProject(release, TWO_CLUSTERS);
  runners = serveRunners(project.github);
  serveApp(project.github, APP_KEYS.publicKey);
  project.push({ load: "150" });
  const caller = configureCaller(
    isShared ? release.caller("noisegate-ec2.yml") : await project.generateWorkflows("init", "--ec2"),
    { "runs-on": "ubuntu-retired" },
  );
  const run = `gh-101-${createHash("sha256").update(caller.name).digest("hex").slice(0, 8)}`;
  const drivers = [0, 1].map((index) => `${getNamePrefix({ stack: "Noisegate", run })}00000000-${index}-0`);
  serveJobs(project.github, () =>
    drivers.map((label) => ({
      label,
      status: alive ? "in_progress" : "queued",
      queued: Date.now() - 3_600_000,
    })),
  );
  const ran = await project.run(caller, project.pullRequest("labeled", { state }), {
    labels: ["ubuntu-latest", ...(alive ? drivers : [])],
    vars: {
      NOISEGATE_ROLE: "arn:aws:iam::123456789012:role/gate",
      NOISEGATE_REGION: "us-east-1",
      NOISEGATE_APP_ID: "7",
    },
    secrets: { NOISEGATE_APP_PRIVATE_KEY: APP_KEYS.privateKey.export({ type: "pkcs1", format: "pem" }) },
    env: {
      AWS_ENDPOINT_URL: aws.env.AWS_ENDPOINT_URL,
      ACTIONS_ID_TOKEN_REQUEST_URL: `http://127.0.0.1:${oidc.address().port}/?job=1`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: "request",
      GITHUB_RUN_ATTEMPT: attempt,
      NODE_OPTIONS: `--require ${join(import.meta.dirname, "fixed-start.cjs")}`,
    },
  });
  return { ...project, ...ran, drivers };
}

const listCalls = (name: string) => aws.calls.filter(({ operation }) => operation === name);

test("after init --ec2, each shard gets a cluster, is measured under a driver's label, and is torn down", async () => {
  const { jobs, log, pull, getJobLog } = await runOnEc2();
  expect(getJobLog("plan")).toMatch(/On EC2: 2 nodes, 21 to 40 instance-minutes, about \$/);
  expect(jobs, log).toEqual({
    plan: "success",
    start: "success",
    "measure driver": "success",
    "measure big": "success",
    watch: "success",
    stop: "success",
    gate: "failure",
  });
  expect(pull.comments).toMatchObject([
    { body: expect.stringMatching(/`load: cost` is 50% worse[\s\S]*2 nodes/) },
  ]);
  expect(listCalls("AssumeRoleWithWebIdentity")[0].params.get("WebIdentityToken")).toBe("an-oidc-token");
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
});

test("a caller of the shared workflow fails before any AWS call, and is told what to run", async () => {
  const { jobs, log, pull } = await runOnEc2({ isShared: true });
  expect(jobs, log).toEqual({ "runner-access": "failure", plan: "success", gate: "failure" });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining("noisegate update-workflows") }]);
  expect(aws.calls).toEqual([]);
});

test("a label on a closed pull request starts nothing", async () => {
  const { code, jobs, log } = await runOnEc2({ state: "closed" });
  expect([code, jobs, aws.calls], log).toEqual([0, {}, []]);
});

test("a failed start measures nothing, leaves nothing, and is red", async () => {
  phase = "failed";
  const { jobs, log, pull } = await runOnEc2();
  expect(jobs, log).toEqual({ plan: "success", start: "failure", stop: "success", gate: "failure" });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining('The job "start" failed') }]);
  expect(pull.checkRuns).toMatchObject([{ conclusion: "failure" }]);
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
});

test("a job whose driver never takes it is abandoned, and the check is red", async () => {
  const { jobs, log, pull, drivers } = await runOnEc2({ alive: false });
  expect(jobs, log).toEqual({
    plan: "success",
    start: "success",
    watch: "success",
    [`abandon ${drivers[0]}`]: "failure",
    [`abandon ${drivers[1]}`]: "failure",
    stop: "success",
    gate: "failure",
  });
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining('The job "abandon" failed') }]);
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
});

test("a measuring job that is run again without its start fails at once, and does not wait for a dead label", async () => {
  const { jobs, log, getJobLog } = await runOnEc2({ attempt: 2 });
  expect(jobs, log).toMatchObject({ "measure driver": "failure", stop: "success", gate: "failure" });
  expect(getJobLog("measure driver")).toContain("Failure - Main Require a live cluster");
});
