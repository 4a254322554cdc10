import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { releaseForAct } from "../../support/act.ts";
import { startNodes } from "../../support/aws/study-nodes.ts";
import { configureCaller, createProject, ONE_TASK } from "./project.ts";

const CONFIG = { ...ONE_TASK, study: { clusters: 1, trials: 2 } };

let release = null;
beforeAll(async () => {
  release = await releaseForAct();
});
afterAll(() => release.remove());

async function createManualRunner(callerFile = "noisegate-study.yml") {
  const { run, store, base, repository } = await createProject(release, CONFIG);
  return async (inputs, more = {}) => {
    const event = {
      event: "workflow_dispatch",
      payload: { repository, inputs: {} },
      sha: base,
      ref: "refs/heads/master",
    };
    const ran = await run(
      configureCaller(release.caller(callerFile), { name: "noise", ...inputs }),
      event,
      more,
    );
    const readArtifact = (artifact, file = artifact) => store.read(ran.id, artifact, file);
    return {
      ...ran,
      study: () => JSON.parse(readArtifact("noisegate.noise.study", "study.json")),
      read: readArtifact,
    };
  };
}

test("without a role the study is on the runner, and its report is attached", async () => {
  const { jobs, log, study, read: readArtifact } = await (await createManualRunner())({});
  expect(jobs, log).toEqual({ study: "success" });
  expect(study().series[0]).toMatchObject({ name: "pack: cost", count: 2 });
  expect(readArtifact("noisegate.noise.html")).toContain("<title>Noise study of");
});

test("a self-hosted runner fails the shared workflow at once", async () => {
  const { jobs, log } = await (await createManualRunner())(
    { "runs-on": "lab" },
    { labels: ["ubuntu-latest", "lab"] },
  );
  expect(jobs, log).toEqual({ "runner-access": "failure" });
});

test("on EC2 only the cost is shown until that is confirmed, and the stop job knows the study's nodes", async () => {
  const { aws, network } = await startNodes(1);
  const oidc = createServer((_, response) => response.end(JSON.stringify({ value: "an-oidc-token" })));
  await once(oidc.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void oidc.close());
  const run = await createManualRunner("noisegate-study-ec2.yml");
  const cloud = {
    vars: { NOISEGATE_ROLE: aws.outputs.role, NOISEGATE_REGION: "us-east-1" },
    env: {
      AWS_ENDPOINT_URL: aws.env.AWS_ENDPOINT_URL,
      ACTIONS_ID_TOKEN_REQUEST_URL: `http://127.0.0.1:${oidc.address().port}/?job=1`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: "request",
    },
  };
  const quoted = await run({ confirm: false, aa: "20" }, cloud);
  expect(quoted.jobs, quoted.log).toEqual({ cost: "success" });
  expect(quoted.getJobLog("cost")).toMatch(/20 clusters in 20 waves[\s\S]*At most.*\$/);

  const ran = await run({ confirm: true, "ssh-from": network.address }, cloud);
  expect(ran.jobs, ran.log).toEqual({ cost: "success", study: "success", stop: "success" });
  expect(ran.study()).toMatchObject({ cost: { nodes: 1 }, hosts: [{ name: "cluster-1.driver" }] });
  expect(ran.getJobLog("stop")).toContain("1 node");
  expect(await aws.listRemainingResources()).toEqual([]);
});
