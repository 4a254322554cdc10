import { runSimulation } from "@cloud-copilot/iam-simulate";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { checkSetUp } from "../../../src/ec2/check.ts";
import { listClusters } from "../../../src/ec2/list.ts";
import { reapExpiredResources } from "../../../src/ec2/reaper.ts";
import { start } from "../../../src/ec2/start.ts";
import { stop } from "../../../src/ec2/stop.ts";
import {
  awaitWithFakeTimers,
  createClusterRequests,
  createFakeEnvironment,
  useVirtualTime,
} from "../../support/aws/fake-environment.ts";
import { ARN, createAuthorizer, resolveTemplate } from "../../support/aws/iam.ts";
import { ACCOUNT, SIX_ZONES, synthesizeTemplate } from "../../support/aws/template.ts";

let resources = null;
let outputs = null;
beforeAll(() => {
  const volumeKeyArn = `arn:aws:kms:us-east-1:${ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab`;
  ({ resources, outputs } = resolveTemplate(
    synthesizeTemplate({ ...SIX_ZONES.context, volumeKeyArn }, SIX_ZONES.env),
  ));
});

const findResource = (prefix: string) =>
  Object.entries(resources).find(([id]) => id.startsWith(`Noisegate${prefix}`))[1];
const POLICIES = {
  role: () => findResource("Clusters").PolicyDocument,
  history: () => findResource("HistoryRoleDefaultPolicy").PolicyDocument,
  reaper: () => findResource("ReaperRole").Policies[0].PolicyDocument,
};

async function simulateRequest(request, policies) {
  // A public parameter's ARN has no account, which the simulator cannot read.
  const withAccount = (value) =>
    JSON.parse(JSON.stringify(value).replaceAll("::parameter/", ":000000000000:parameter/"));
  const response = await runSimulation(
    withAccount({
      request,
      identityPolicies: [],
      serviceControlPolicies: [],
      resourceControlPolicies: [],
      ...policies,
    }),
    {},
  );
  if (response.resultType === "error") throw new Error(JSON.stringify([request, response.errors]));
  return response.overallResult === "Allowed";
}

/** Returns the actions and resources that the policy denies. */
async function listDeniedActions(who, checks) {
  const refusals = [];
  for (const { action, resource, context = {} } of checks) {
    const request = {
      principal: `arn:aws:sts::${ACCOUNT}:assumed-role/${who}/session`,
      action,
      resource: { resource, accountId: ACCOUNT },
      contextVariables: context,
    };
    if (!(await simulateRequest(request, { identityPolicies: [{ name: who, policy: POLICIES[who]() }] }))) {
      refusals.push(`${action} ${resource.replace(/^arn:([^:]*:){4}/, "").split("/")[0]}`);
    }
  }
  return refusals;
}

/** A fake environment with the template's resource IDs, whose clients record the IAM request of each call. */
function createRecordingEnvironment() {
  useVirtualTime();
  const { bucket, subnets, x86_64, arm64 } = outputs;
  const environment = createFakeEnvironment({
    outputs: { bucket, x86_64, arm64, subnets: subnets.split(",").slice(0, 2).join() },
  });
  const listChecks = createAuthorizer(environment.account);
  const recordChecks = () => {
    const checks = new Map();
    const interceptCall = (call, perform) => {
      for (const check of call.github ? [] : listChecks(call)) checks.set(JSON.stringify(check), check);
      return perform();
    };
    return { ...environment.client({ around: interceptCall }), checks: () => [...checks.values()] };
  };
  return { environment, watch: recordChecks, listChecks };
}

test("the role is allowed every call of start, stop, list and check, and needs every action that it has", async () => {
  const { environment, watch: recordChecks } = createRecordingEnvironment();
  const client = recordChecks();
  const clusters = [
    ...createClusterRequests(),
    ...createClusterRequests({ arm: {} }, { instanceTypes: "c7g.8xlarge", volume: { type: "gp3" } }),
  ];
  await awaitWithFakeTimers(checkSetUp({ ...client, clusters }));
  await awaitWithFakeTimers(start({ ...client, run: "run", clusters, sshFrom: "203.0.113.7/32" }));
  await awaitWithFakeTimers(listClusters(client.aws, "Noisegate"));
  await awaitWithFakeTimers(stop({ ...client, run: "run" }));
  environment.account.boot = () => ({ ms: Number.POSITIVE_INFINITY });
  const stuck = start({
    ...client,
    run: "stuck",
    clusters: createClusterRequests(undefined, { bootTimeout: "5s" }),
  });
  await expect(awaitWithFakeTimers(stuck)).rejects.toThrow("Kernel panic");
  vi.useRealTimers();

  expect(await listDeniedActions("role", client.checks())).toEqual([]);
  const granted = POLICIES.role().Statement.flatMap(({ Action }) => Action);
  const used = new Set(client.checks().map(({ action }) => action));
  // EC2 calls KMS on the role's behalf.
  expect(granted.filter((action) => !used.has(action) && !action.startsWith("kms:"))).toEqual([]);
});

test("the reaper is allowed every call that it makes, and cannot launch", async () => {
  const { watch: recordChecks } = createRecordingEnvironment();
  const [starter, reaper] = [recordChecks(), recordChecks()];
  await awaitWithFakeTimers(start({ ...starter, run: "run", clusters: createClusterRequests() }));
  vi.advanceTimersByTime(3 * 3600_000);
  expect(await awaitWithFakeTimers(reapExpiredResources(reaper.aws.ec2, "Noisegate", 480))).toHaveLength(3);
  vi.useRealTimers();
  expect(await listDeniedActions("reaper", reaper.checks())).toEqual([]);
  expect(await listDeniedActions("reaper", starter.checks())).toContain("ec2:RunInstances instance");
});

test("the role's policy is within IAM's size limit", () => {
  expect(JSON.stringify(POLICIES.role()).length).toBeLessThan(6144);
});

describe("the role is denied", () => {
  const createTagRemover = (key) => (request) => {
    for (const each of request.TagSpecifications) each.Tags = each.Tags.filter(({ Key }) => Key !== key);
  };
  const createRequestEdit = (changes) => (request) => Object.assign(request, changes);
  const createVolumeEdit = (changes) => (request) =>
    Object.assign(request.BlockDeviceMappings[1].Ebs, changes);
  test.each([
    ["of another type", createRequestEdit({ InstanceType: "p5.48xlarge" }), "ec2:RunInstances instance"],
    ["with no template", createRequestEdit({ LaunchTemplate: undefined }), "ec2:RunInstances instance"],
    [
      "from another template",
      createRequestEdit({ LaunchTemplate: { LaunchTemplateId: "lt-9" } }),
      "ec2:RunInstances instance",
    ],
    ["that passes a role", createRequestEdit({ IamInstanceProfile: { Name: "admin" } }), "iam:PassRole role"],
    [
      "without IMDSv2",
      createRequestEdit({ MetadataOptions: { HttpTokens: "optional" } }),
      "ec2:RunInstances instance",
    ],
    ["of an unmarked private image", createRequestEdit({ ImageId: "ami-0c" }), "ec2:RunInstances image"],
    ["without the stack's tag", createTagRemover("noisegate:stack"), "ec2:RunInstances instance"],
    ["without a deadline", createTagRemover("noisegate:deadline"), "ec2:RunInstances instance"],
    ["with a plain volume", createVolumeEdit({ Encrypted: false }), "ec2:RunInstances volume"],
    ["with a huge volume", createVolumeEdit({ Iops: 64_000 }), "ec2:RunInstances volume"],
    ["from a private snapshot", createVolumeEdit({ SnapshotId: "snap-9" }), "ec2:RunInstances snapshot"],
    [
      "in another subnet",
      (request) => Object.assign(request.NetworkInterfaces[0], { SubnetId: "subnet-9" }),
      "ec2:RunInstances subnet",
    ],
    [
      "in another group",
      (request) => Object.assign(request.NetworkInterfaces[0], { Groups: ["sg-9"] }),
      "ec2:RunInstances security-group",
    ],
  ])("a launch %s", async (_, change, refusal) => {
    const { environment, listChecks } = createRecordingEnvironment();
    await awaitWithFakeTimers(
      start({ ...environment.client(), run: "run", clusters: createClusterRequests({ main: {} }) }),
    );
    vi.useRealTimers();
    const input = structuredClone(environment.account.instances[0].request);
    change(input);
    expect(await listDeniedActions("role", listChecks({ operation: "RunInstances", input }))).toContain(
      refusal,
    );
  });

  test.each([
    ["ec2:TerminateInstances", "instance/i-9", {}],
    ["ec2:TerminateInstances", "instance/i-9", { "aws:ResourceTag/noisegate:stack": "Other" }],
    ["ec2:CreateTags", "instance/i-9", { "aws:RequestTag/noisegate:stack": "Noisegate" }],
    ["ec2:DeleteSecurityGroup", "security-group/sg-9", {}],
    ["ec2:AuthorizeSecurityGroupIngress", "security-group/sg-9", {}],
    ["ec2:GetConsoleOutput", "instance/i-9", {}],
  ])("%s on a foreign %s %j, and so is the reaper", async (action, resource, context) => {
    for (const who of ["role", "reaper"]) {
      expect(await listDeniedActions(who, [{ action, resource: ARN.ec2 + resource, context }])).toHaveLength(
        1,
      );
    }
  });

  test("writing history, which the history role may add to and not delete", async () => {
    const checks = ["GetObject", "PutObject", "DeleteObject"].map((verb) => ({
      action: `s3:${verb}`,
      resource: `arn:aws:s3:::${outputs.bucket}/history/results/1.json`,
    }));
    expect(await listDeniedActions("role", checks)).toEqual([
      "s3:PutObject bucket",
      "s3:DeleteObject bucket",
    ]);
    expect(await listDeniedActions("history", checks)).toEqual(["s3:DeleteObject bucket"]);
  });
});

test.each([
  ["repo:acme/db:pull_request", "4242", [true, false]],
  ["repo:acme@17/db@4242:pull_request", "4242", [true, false]],
  ["repo:acme/db:ref:refs/heads/main", "4242", [true, true]],
  ["repo:acme@17/db@4242:ref:refs/heads/main", "4242", [true, true]],
  ["repo:acme/db:ref:refs/heads/main-2", "4242", [true, false]],
  ["repo:acme/db:ref:refs/tags/main", "4242", [true, false]],
  ["repo:acme/other:ref:refs/heads/main", "9", [false, false]],
  // The repository was deleted, and another owner reused its name.
  ["repo:acme/db:ref:refs/heads/main", "9", [false, false]],
])(
  "a job with the subject %s of repository %s may assume the role and the history role: %j",
  async (sub, id, expected) => {
    const issuer = "token.actions.githubusercontent.com";
    const mayAssume = async (role) => {
      // The simulator drops `sub` and `aud` from a request, so their conditions move to keys that it keeps.
      const trust = JSON.stringify(findResource(role).AssumeRolePolicyDocument);
      const resourcePolicy = JSON.parse(trust.replace(':sub"', ':workflow"').replace(':aud"', ':actor"'));
      const request = {
        principal: `arn:aws:iam::${ACCOUNT}:oidc-provider/${issuer}`,
        action: "sts:AssumeRoleWithWebIdentity",
        resource: { resource: `arn:aws:iam::${ACCOUNT}:role/${role}`, accountId: ACCOUNT },
        contextVariables: {
          [`${issuer}:actor`]: "sts.amazonaws.com",
          [`${issuer}:repository_id`]: id,
          [`${issuer}:workflow`]: sub,
        },
      };
      return simulateRequest(request, { resourcePolicy });
    };
    expect([await mayAssume("Role"), await mayAssume("HistoryRole")]).toEqual(expected);
  },
);
