import { execFile, execFileSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { parseInventory } from "../../../src/hosts/inventory.ts";
import { startAws } from "../../support/aws/moto.ts";
import { createEc2Error } from "../../support/aws/moto-gaps.ts";
import { createScriptedNodes } from "../../support/aws/scripted-nodes.ts";
import { startCli } from "../../support/cli.ts";
import { serveRunners } from "../../support/github/runners.ts";
import { startGitHub, TOKEN } from "../../support/github/server.ts";
import { createTempDirectory, ROOT } from "../../support/paths.ts";
import { createRepository } from "../../support/repository.ts";

const CONFIG = {
  clusters: { pair: { roles: { server: 2 } } },
  tasks: { load: { run: "true", cluster: "pair" } },
};
const SSH_FROM = ["--ssh-from", "203.0.113.7"];

let aws = null;
let phase = "ready";
let runners = null;
beforeAll(async () => {
  aws = await startAws({
    nodes: createScriptedNodes({
      describe: () => ({ phase }),
      onRunner: (config) => runners.connect(config),
    }),
  });
});
afterEach(() => {
  phase = "ready";
  aws.intercept = () => undefined;
});
afterAll(() => aws.close());

function createProject(env = {}) {
  const repository = createRepository({ "noisegate.yml": CONFIG });
  const startEc2Command = (...args) =>
    startCli(["ec2", ...args], {
      cwd: repository.root,
      env: { ...aws.env, ...env, TMPDIR: createTempDirectory() },
    });
  return { repository, begin: startEc2Command, ec2: (...args) => startEc2Command(...args).ended };
}

test("the CLI checks the deployed stack, starts a cluster in the second zone, lists it and stops it twice", async () => {
  const { repository, ec2 } = createProject();
  const checked = await ec2("check");
  expect(checked, checked.stdout).toMatchObject({ code: 0, stdout: expect.stringContaining("al2023-ami") });

  const [fullSubnet] = aws.outputs.subnets.split(",");
  aws.intercept = ({ params }) =>
    params.get("NetworkInterface.1.SubnetId") === fullSubnet
      ? createEc2Error("InsufficientInstanceCapacity", 500)
      : undefined;
  const started = await ec2("start", "--run", "mine", "--output", "hosts", ...SSH_FROM);
  expect(started.code, started.stderr).toBe(0);
  expect(started.stderr).toMatch(/Each hour: 3 nodes.*\$2.00 is the dedicated-tenancy fee/);
  const file = started.stdout.trim();
  const { driver, nodes } = parseInventory(readFileSync(file, "utf8"), file);
  expect([driver, ...nodes].map(({ name }) => name)).toEqual(["driver", "server-0", "server-1"]);
  expect(statSync(driver.identityFile).mode & 0o777).toBe(0o600);
  expect(String(execFileSync("ssh-keygen", ["-y", "-f", driver.identityFile]))).toMatch(/^ssh-ed25519 /);
  expect(repository.git("status", "--short", "--untracked-files")).toBe("?? hosts/pair.json");
  expect(
    Object.fromEntries(aws.calls.findLast(({ operation }) => operation === "RunInstances").params),
  ).toMatchObject({
    "LaunchTemplate.LaunchTemplateId": aws.outputs.x86_64,
    "CpuOptions.CoreCount": "16",
    "CpuOptions.ThreadsPerCore": "1",
    "Placement.Tenancy": "dedicated",
  });

  expect((await ec2("list")).stdout).toMatch(/mine +pair +3 +c7i.8xlarge +us-east-1b/);
  for (const _ of ["first", "second"]) {
    expect(await ec2("stop", "--run", "mine")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/3 nodes.*about \$/),
    });
    expect(await aws.listRemainingResources()).toEqual([]);
  }
  expect((await ec2("list")).stdout).toBe("No cluster is live.\n");
});

test("with a token, the CLI registers the driver, opens no port, and removes the runner on stop", async () => {
  const github = await startGitHub();
  runners = serveRunners(github);
  const { ec2 } = createProject({ NOISEGATE_RUNNER_TOKEN: TOKEN, GITHUB_API_URL: github.apiUrl });
  const flags = ["--run", "ci", "--runners", "acme/db"];
  const { stdout, stderr } = await ec2("start", ...flags);
  expect(runners.all(), stderr).toMatchObject([{ status: "online", name: stdout.trim() }]);
  const { params } = aws.calls.findLast(({ operation }) => operation === "AuthorizeSecurityGroupIngress");
  expect(String(params)).not.toContain("CidrIp");
  await ec2("stop", ...flags);
  expect([...runners.all(), ...(await aws.listRemainingResources())]).toEqual([]);
});

test("Ctrl-C during the boot leaves nothing", async () => {
  phase = "tuning";
  const { child, ended } = createProject().begin("start", ...SSH_FROM);
  child.stderr.on("data", (text) => text.includes("pair: tuning") && child.kill("SIGINT"));
  expect(await ended).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Terminating 3 nodes[\s\S]*was cancelled/),
  });
  expect(await aws.listRemainingResources()).toEqual([]);
});

test("the template's own reaper terminates the nodes of a killed start, and no foreign instance", async () => {
  const foreign = await aws.ec2.runInstances({ ImageId: "ami-12c6146b", MinCount: 1, MaxCount: 1 });
  phase = "tuning";
  const { begin: startEc2Command, ec2 } = createProject();
  const { child, ended } = startEc2Command("start", "--run", "killed", ...SSH_FROM);
  child.stderr.on("data", (text) => text.includes("pair: tuning") && child.kill("SIGKILL"));
  await ended;

  const { Code, Environment } = Object.values(JSON.parse(aws.template).Resources).find(
    ({ Type }) => Type === "AWS::Lambda::Function",
  ).Properties;
  const index = join(createTempDirectory(), "index.js");
  writeFileSync(index, Code.ZipFile);
  const reapAfter = async (minutes: number) => {
    const script = `const now = Date.now; Date.now = () => now() + ${minutes * 60_000}; require(process.argv[1]).handler()`;
    const env = { ...aws.env, ...Environment.Variables, NODE_PATH: join(ROOT, "node_modules") };
    await promisify(execFile)(process.execPath, ["-e", script, index], { env });
    return (await aws.listRemainingResources()).filter((thing) => !/^(runs\/|ticket)/.test(thing));
  };
  expect((await reapAfter(110)).filter((thing) => thing.startsWith("i-"))).toHaveLength(3);
  expect(await reapAfter(121)).toEqual([]);
  const { Reservations } = await aws.ec2.describeInstances({
    InstanceIds: [foreign.Instances[0].InstanceId],
  });
  expect(Reservations[0].Instances[0].State.Name).toBe("running");
  await ec2("stop", "--run", "killed");
  expect(await aws.listRemainingResources()).toEqual([]);
});

test("invalid input is reported before any AWS call", async () => {
  const { ec2 } = createProject();
  const before = aws.calls.length;
  expect((await ec2("start", "--ssh-from", "everywhere")).stderr).toContain(
    "--ssh-from takes an IPv4 address",
  );
  expect((await ec2("start", "--cluster", "pear", ...SSH_FROM)).stderr).toMatch(
    /No cluster is named "pear".*pair/,
  );
  expect(aws.calls).toHaveLength(before);
  expect((await ec2("list", "--stack", "Other")).stderr).toContain("There is no stack Other in us-east-1");
});
