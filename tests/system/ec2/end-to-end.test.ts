import { createHash, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { createUserData } from "../../../src/ec2/boot-files.ts";
import { formatShellCommand } from "../../../src/util/escape.ts";
import { startAws } from "../../support/aws/moto.ts";
import { createRunnerArchive, createSandboxedNodes } from "../../support/aws/sandboxed-nodes.ts";
import { runCli } from "../../support/cli.ts";
import { servePullRequest } from "../../support/github/pull-requests.ts";
import { serveApp, serveRunners } from "../../support/github/runners.ts";
import { startGitHub } from "../../support/github/server.ts";
import { createOrigin, readRecordedPayload, startAction } from "../../support/github/workflow.ts";
import { createNetwork } from "../../support/network.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { createRepository } from "../../support/repository.ts";

const SERVER = `require("node:http").createServer((_, response) => response.end(require("node:fs").readFileSync("cost"))).listen(process.env.PORT);`;
const LOAD = `const costs = await Promise.all(process.env.SERVER_ADDRESSES.split(",").map(async (address) => (await fetch("http://" + address)).json()));
console.log(JSON.stringify(costs.map((value, node) => ({ name: "server" + node, value, unit: "ms" }))));`;

function createProject(servers: number, ec2 = {}) {
  const config = {
    ec2,
    clusters: { pair: { roles: { server: servers } } },
    tasks: {
      load: {
        cluster: "pair",
        services: { server: { run: "node server.cjs", on: "server" } },
        run: "node load.mjs",
        format: "json",
        warmup: 0,
      },
    },
  };
  return { "noisegate.yml": stringify(config), "server.cjs": SERVER, "load.mjs": LOAD, cost: "100" };
}

function createDeferred() {
  const parts = {};
  return Object.assign(parts, { promise: new Promise((resolve) => Object.assign(parts, { resolve })) });
}

let network = null;
let nodes = null;
let aws = null;
beforeAll(async () => {
  network = await createNetwork(8);
  nodes = createSandboxedNodes(network);
  aws = await startAws({ host: network.address, nodes });
});
afterAll(async () => {
  await aws?.close();
  await network?.close();
});

/** A pull request that slows the servers and raises their count, with the GitHub routes that its jobs use. */
async function openPullRequest({ tampered = false } = {}) {
  const origin = createOrigin();
  origin.commit(createProject(2, { setup: "echo 'set up for $USER' >/etc/motd" }));
  origin.git("switch", "--create", "changes");
  const head = origin.commit({ ...createProject(9, { setup: "exit 1" }), cost: "150" });
  const payload = readRecordedPayload("pull_request", "opened");
  payload.pull_request.head.sha = head;
  const sha = origin.merge(head);
  origin.git("branch", "merged", sha);
  const bundle = join(createTempDirectory(), "bundle");
  origin.git("bundle", "create", bundle, "master", "merged");

  const queued = createDeferred();
  const finished = createDeferred();
  const routes = {
    "/runner": () => archive,
    "/bundle": () => readFileSync(bundle),
    "/event": () => JSON.stringify(payload),
    "/token": () => JSON.stringify({ value: "an-oidc-token" }),
    "/connect": (jitConfig) => runners.connect(jitConfig.trim()) && queued.promise,
    "/done": finished.resolve,
  };
  const server = createServer(async (request, response) =>
    response.end(await routes[request.url.split("?")[0]](await text(request))),
  );
  await once(server.listen(0, network.address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://${network.address}:${server.address().port}`;
  const archive = createRunnerArchive(url);
  const sha256 = createHash("sha256")
    .update(tampered ? "another" : archive)
    .digest("hex");

  const github = await startGitHub();
  const runners = serveRunners(github, { url: `${url}/runner`, sha256 });
  const keys = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const app = serveApp(github, keys.publicKey);
  const inputs = {
    role: aws.outputs.role,
    region: "us-east-1",
    "app-id": "7",
    "app-private-key": keys.privateKey.export({ type: "pkcs1", format: "pem" }),
  };
  // There are no AWS keys here: the action must get its own by OIDC.
  const env = {
    AWS_ENDPOINT_URL: aws.env.AWS_ENDPOINT_URL,
    AWS_EC2_METADATA_DISABLED: "true",
    ACTIONS_ID_TOKEN_REQUEST_URL: `${url}/token?job=1`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: "request",
  };
  const runJob = (command, more = {}, cwd = origin.checkOut(sha)) =>
    startAction({
      github,
      event: "pull_request",
      payload,
      sha,
      cwd,
      env,
      inputs: { ...inputs, command, ...more },
    }).ended;
  const measureOnDriver = () => {
    const variables = {
      CI: true,
      NOISEGATE_PROFILE: 0,
      INPUT_COMMAND: "measure",
      INPUT_RESULT: "/tmp/result.json",
      GITHUB_API_URL: url,
      GITHUB_SERVER_URL: url,
      GITHUB_REPOSITORY: payload.repository.full_name,
      GITHUB_EVENT_NAME: "pull_request",
      GITHUB_EVENT_PATH: "../event",
      GITHUB_SHA: sha,
      GITHUB_RUN_ID: 100,
    };
    const assignments = Object.entries(variables).map((pair) => pair.join("="));
    queued.resolve(`curl -sO ${url}/bundle -O ${url}/event && git clone -q -b merged bundle checkout && cd checkout
${formatShellCommand(["env", ...assignments, "node", "/opt/action/dist/action.js"])}`);
    return finished.promise;
  };
  return {
    job: runJob,
    measure: measureOnDriver,
    runners,
    app,
    pull: servePullRequest(github, { number: 2, head }),
  };
}

test("a pull request is measured on nodes that boot for it, gets its comment, and leaves nothing", async () => {
  const { job, measure, runners, app, pull } = await openPullRequest();
  const started = await job("start");
  expect(started.code, started.log).toBe(0);
  expect(JSON.parse(started.outputs.matrix)).toEqual([
    { cluster: "pair", label: started.outputs.label, index: 0 },
  ]);
  expect(runners.all()).toMatchObject([{ status: "online", labels: [{ name: started.outputs.label }] }]);
  expect(app.granted).toEqual([{ repositories: ["Hello-World"], permissions: { administration: "write" } }]);

  // The base's cluster size and set-up script apply, not the patch's.
  const booted = nodes.all();
  expect(booted).toHaveLength(3);
  const ImageIds = [aws.calls.find(({ operation }) => operation === "RunInstances").params.get("ImageId")];
  const [image] = (await aws.ec2.describeImages({ ImageIds })).Images;
  for (const node of booted) {
    expect(node.read("etc/motd")).toBe("set up for $USER\n");
    const calls = node.read("var/log/calls");
    expect(calls.match(/^started noisegate-deadline|^dnf|^tune|^systemctl reboot/gm).join()).toBe(
      "started noisegate-deadline,dnf,dnf,tune,systemctl reboot,started noisegate-deadline,tune",
    );
    expect(calls).toMatch(/^dnf install .* perf$[\s\S]*^systemctl restart systemd-sysctl$/m);
    expect(node.read("etc/sysctl.d/90-noisegate-perf.conf")).toBe("kernel.perf_event_paranoid = 2\n");
    expect(calls).toContain("--data-device /dev/nvme2n1 --new-volume");
    const snapshotMib = 1024 * Number(image.BlockDeviceMappings[0].Ebs.VolumeSize);
    expect(calls.match(/^dd if=\/var\/lib\/root-disk .*bs=1M.* count=64/gm)).toHaveLength(snapshotMib / 64);
    expect(node.read("var/log/noisegate-boot.log")).not.toMatch(/X-Amz|PRIVATE KEY/);
  }
  expect(booted.map(({ root }) => existsSync(join(root, "opt/noisegate/cluster.key")))).toEqual([
    true,
    false,
    false,
  ]);
  expect((await aws.listRemainingResources()).filter((thing) => thing.startsWith("runs/"))).toEqual([]);

  const log = await measure();
  const result = join(createTempDirectory(), "result.json");
  expect(existsSync(join(booted[0].root, "tmp/result.json")), log).toBe(true);
  writeFileSync(result, booted[0].read("tmp/result.json"));
  expect(JSON.parse(readFileSync(result, "utf8")), log).toMatchObject({
    verdict: "regression",
    hosts: [{}, { name: "server-0" }, { name: "server-1" }],
    metrics: [
      { name: "server0" },
      { name: "server1" },
      { name: "server start-up time" },
      { name: "server peak memory" },
    ],
  });

  // The driver releases its cluster when its job ends, with no AWS credentials.
  expect(await Promise.all(booted.map(({ ended }) => ended))).toEqual(Array(3).fill("poweroff"));

  // The stop job has neither a checkout nor the start job's outputs.
  const stopped = await job("stop", {}, createTempDirectory());
  expect(stopped.code, stopped.log).toBe(0);
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
  expect(await job("publish", { result, cost: stopped.outputs.cost })).toMatchObject({ code: 1 });
  expect(pull.comments).toMatchObject([
    { body: expect.stringMatching(/Regression[\s\S]*\*\*EC2:\*\* 3 nodes.*Price List/) },
  ]);
});

test("a runner with the wrong checksum is not run, and the failure names the node and the cause", async () => {
  const { job, runners } = await openPullRequest({ tampered: true });
  const { code, log } = await job("start", { clusters: "driver" });
  expect(code).toBe(2);
  expect(log).toMatch(
    /driver\/driver .* failed while installing the runner.*does not match GitHub.s SHA-256 checksum/,
  );
  expect([...(await aws.listRemainingResources()), ...runners.all()]).toEqual([]);
});

test("a developer measures the work tree on a cluster, with only AWS credentials", async () => {
  const repository = createRepository(createProject(1));
  repository.write({ cost: "50" });
  const { code, stdout, stderr } = await runCli(
    ["ec2", "run", "--ssh-from", network.address, "--json", "-"],
    {
      cwd: repository.root,
      env: { ...aws.env, ...repository.env },
    },
  );
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    hosts: [{ name: "driver" }, { name: "server-0" }],
    metrics: [{ verdict: "improvement" }, { name: "server start-up time" }, { name: "server peak memory" }],
    cost: { nodes: 2 },
  });
  expect(await aws.listRemainingResources()).toEqual([]);
});

test("a failed set-up script is quoted", async () => {
  const repository = createRepository(
    createProject(1, { setup: "echo no such package; false; echo unreached" }),
  );
  const { stderr } = await runCli(["ec2", "start", "--cluster", "driver", "--ssh-from", network.address], {
    cwd: repository.root,
    env: { ...aws.env, TMPDIR: createTempDirectory() },
  });
  expect(stderr).toMatch(/failed while running ec2.setup[\s\S]*no such package\n +Failed while/);
  expect(await aws.listRemainingResources()).toEqual([]);
});

test("a node that is never stopped powers itself off at its deadline", async () => {
  const deadline = new Date(Math.ceil(Date.now() / 1000 + 3) * 1000);
  const data = Buffer.from(createUserData(deadline, "http://127.0.0.1:9/gone")).toString("base64");
  await nodes.launch({ id: "alone", index: 0, userData: data });
  expect(await nodes.all().at(-1).ended).toBe("poweroff");
  expect(Date.now()).toBeGreaterThanOrEqual(Number(deadline));
  expect(nodes.all().at(-1).read("var/log/calls")).toContain("systemctl poweroff --force");
});
