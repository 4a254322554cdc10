import { beforeEach, describe, expect, test } from "vitest";
import { start } from "../../src/ec2/start.ts";
import { stop } from "../../src/ec2/stop.ts";
import { createAwsError } from "../support/aws/account.ts";
import { HOST_KEY, readUserData } from "../support/aws/boot-files.ts";
import {
  awaitWithFakeTimers,
  createClusterRequests,
  createFakeEnvironment,
  GITHUB_TOKEN,
  useVirtualTime,
} from "../support/aws/fake-environment.ts";

beforeEach(useVirtualTime);

const READY = `ready\n${HOST_KEY}\n`;

function beginStart(environment, clusters = createClusterRequests(), options = {}) {
  const steps = [];
  const client = environment.client(options);
  const started = awaitWithFakeTimers(
    start({ ...client, run: "run", clusters, onStep: (text) => steps.push(text), ...options }),
  );
  return { ...client, steps, started };
}

async function getLaunchRequest(ec2, more = {}) {
  const environment = createFakeEnvironment();
  await beginStart(environment, createClusterRequests({ main: { server: 2 } }, ec2, more)).started;
  return environment.account.instances[0].request;
}

describe("the launch", () => {
  test("is one request for a whole dedicated cluster in a placement group, with one thread a core", async () => {
    const request = await getLaunchRequest({});
    expect(request).toMatchObject({
      LaunchTemplate: { LaunchTemplateId: "lt-x86" },
      InstanceType: "c7i.8xlarge",
      MinCount: 3,
      MaxCount: 3,
      CpuOptions: { CoreCount: 16, ThreadsPerCore: 1 },
      Placement: { Tenancy: "dedicated", GroupName: expect.stringMatching(/^noisegate-/) },
    });
    expect(request.BlockDeviceMappings.map(({ Ebs }) => Ebs)).toMatchObject([
      { VolumeType: "gp3", Encrypted: true, DeleteOnTermination: true },
      { VolumeType: "io2", Iops: 5000, Encrypted: true, DeleteOnTermination: true },
    ]);
    expect(request.IamInstanceProfile).toBeUndefined();
  });

  test("lets tenancy, the placement group and the thread limit be switched off", async () => {
    const request = await getLaunchRequest(
      { tenancy: "shared", placementGroup: false },
      { tuning: { noSmt: false } },
    );
    expect(request.Placement).toEqual({ Tenancy: "default" });
    expect(request.CpuOptions).toBeUndefined();
  });

  test.each([
    ["c7g.8xlarge", "lt-arm", "ami-a64"],
    ["c7i.metal-24xl", "lt-x86", "ami-86"],
  ])("omits CpuOptions for %s", async (type, LaunchTemplateId, ImageId) => {
    const request = await getLaunchRequest({ instanceTypes: type });
    expect(request).toMatchObject({ LaunchTemplate: { LaunchTemplateId }, ImageId, CpuOptions: undefined });
  });

  test("takes the user's image, with its own root device, and the user's zone", async () => {
    const request = await getLaunchRequest({ image: "ami-0c", zones: "us-east-1b" });
    expect(request.BlockDeviceMappings[0]).toMatchObject({
      DeviceName: "/dev/sda1",
      Ebs: { DeleteOnTermination: true },
    });
    expect(request.NetworkInterfaces[0].SubnetId).toBe("subnet-us-east-1b");
  });

  test("tries each zone, then the next type, on insufficient capacity", async () => {
    const environment = createFakeEnvironment();
    environment.account.hasCapacity = (type, zone) => type === "c6i.8xlarge" && zone === "us-east-1b";
    const { started, steps } = beginStart(environment);
    expect((await started).clusters[0]).toMatchObject({ instanceType: "c6i.8xlarge", zone: "us-east-1b" });
    expect(steps.flatMap((step) => /3 x (.*)/.exec(step)?.[1] ?? [])).toEqual([
      "c7i.8xlarge in us-east-1a",
      "c7i.8xlarge in us-east-1b",
      "c6i.8xlarge in us-east-1a",
      "c6i.8xlarge in us-east-1b",
    ]);
  });

  test("relaunches the whole cluster if EC2 terminates one node for insufficient capacity", async () => {
    const environment = createFakeEnvironment();
    environment.account.boot = ({ AmiLaunchIndex, Placement }) =>
      AmiLaunchIndex === 1 && Placement.AvailabilityZone === "us-east-1a"
        ? { ms: 2000, ended: "Server.InsufficientInstanceCapacity" }
        : { ms: 9000, status: READY };
    await beginStart(environment).started;
    expect(environment.account.live().map(({ Placement }) => Placement.AvailabilityZone)).toEqual(
      Array(3).fill("us-east-1b"),
    );
  });

  test("terminates a running cluster if another has no capacity in any zone", async () => {
    const environment = createFakeEnvironment();
    environment.account.hasCapacity = (type) => type === "c7i.8xlarge";
    const clusters = [
      ...createClusterRequests(),
      ...createClusterRequests({ arm: { server: 1 } }, { instanceTypes: "c7g.8xlarge" }),
    ];
    await expect(beginStart(environment, clusters).started).rejects.toThrow(
      /insufficient capacity for arm.*\n {2}c7g.8xlarge in us-east-1a/,
    );
    expect(environment.listRemainingResources()).toEqual([]);
  });
});

describe("a ready run", () => {
  test("has one runner per cluster, each with one unique label, registered after every node was ready", async () => {
    const environment = createFakeEnvironment();
    environment.account.boot = ({ request }) => ({ ms: request.MaxCount * 20_000, status: READY });
    let registeredAt = 0;
    const interceptCall = (call, perform) => {
      if (call.operation.includes("jitconfig")) registeredAt ||= Date.now();
      return perform();
    };
    const began = Date.now();
    const { clusters } = await beginStart(
      environment,
      createClusterRequests({ small: { a: 1 }, large: { a: 2, b: 1 } }),
      { around: interceptCall },
    ).started;
    expect(registeredAt - began).toBeGreaterThan(80_000);
    expect(new Set(clusters.map(({ label }) => label)).size).toBe(2);
    expect(environment.github.all()).toMatchObject(
      clusters.map(({ label }) => ({ status: "online", labels: [{ name: label }] })),
    );
    expect(clusters[1].nodes.map(({ name }) => name)).toEqual(["driver", "a-0", "a-1", "b-0"]);
    expect(clusters[0].privateKey).not.toBe(clusters[1].privateKey);
  });

  test("allows ingress only from the same cluster, and SSH from the requested range", async () => {
    const environment = createFakeEnvironment();
    await beginStart(environment, createClusterRequests({ one: { a: 1 }, two: { a: 1 } })).started;
    await beginStart(environment, createClusterRequests(), {
      run: "laptop",
      sshFrom: "203.0.113.7/32",
      runners: undefined,
    }).started;
    const createSelfIngressRule = ({ GroupId }) => ({ IpProtocol: "-1", UserIdGroupPairs: [{ GroupId }] });
    const [one, two, laptop] = environment.account.securityGroups;
    expect([one.rules, two.rules]).toEqual([[createSelfIngressRule(one)], [createSelfIngressRule(two)]]);
    expect(laptop.rules).toEqual([
      createSelfIngressRule(laptop),
      { IpProtocol: "tcp", FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: "203.0.113.7/32" }] },
    ]);
  });

  test("has no secret in user data, tags or its log, and no object left for its presigned URLs", async () => {
    const environment = createFakeEnvironment();
    const { started, steps } = beginStart(environment);
    const [{ privateKey }] = (await started).clusters;
    const { request } = environment.account.instances[0];
    const shown = [
      readUserData(request.UserData).text,
      JSON.stringify(request.TagSpecifications),
      ...steps,
    ].join();
    for (const secret of [
      GITHUB_TOKEN,
      privateKey.split("\n")[2],
      environment.github.all()[0].jitConfig.slice(0, 40),
    ]) {
      expect(shown).not.toContain(secret);
    }
    expect(steps.join()).not.toContain("X-Amz");
    expect([...environment.account.objects.keys()]).toEqual(["queue/tickets.json"]);
  });

  test("uses private addresses in a stack without public ones", async () => {
    const { clusters } = await beginStart(createFakeEnvironment({ outputs: { publicAddresses: "false" } }))
      .started;
    expect(clusters[0].nodes[0].address).toMatch(/^10\./);
  });

  test("is ready with 15 nodes at most 1.2 times as late as with one, and polling adds under 5 s", async () => {
    const measureTimeToReady = async (roles) => {
      const environment = createFakeEnvironment();
      environment.account.boot = ({ AmiLaunchIndex }) => ({
        ms: 90_300 + ((AmiLaunchIndex * 7919) % 9000),
        status: READY,
      });
      // Every call has the latency of a slow call to the real service.
      const interceptCall = (_call, perform) =>
        new Promise((resolve) => setTimeout(resolve, 200)).then(perform);
      const began = Date.now();
      await beginStart(environment, createClusterRequests({ main: roles }), { around: interceptCall })
        .started;
      const lastBoot = Math.max(
        ...environment.account.instances.map(({ LaunchTime, boot }) => +LaunchTime + boot.ms),
      );
      return { whole: Date.now() - began, afterLastBoot: Date.now() - lastBoot };
    };
    const [one, fifteen] = [await measureTimeToReady({}), await measureTimeToReady({ server: 14 })];
    expect(fifteen.whole / one.whole).toBeLessThanOrEqual(1.2);
    expect(Math.max(one.afterLastBoot, fifteen.afterLastBoot)).toBeLessThan(5000);
  });
});

describe("a node that fails", () => {
  test.each([
    [
      { ms: 3000, status: "failed while running ec2.setup\n\nNo match for argument: gccc\n" },
      /main\/server-1 \(i-\d+\) failed while running ec2.setup.\nThe end of its log:\n {2}No match for argument: gccc/,
    ],
    [
      { ms: 3000, status: "tuning\n\n== tuning\n" },
      /server-1 .* is still at "tuning", and ec2.bootTimeout has expired/,
    ],
    [
      { ms: Number.POSITIVE_INFINITY },
      /server-1 .* never reported.*\nThe end of its console:\n {2}Kernel panic/,
    ],
    [
      { ms: 3000, ended: "Client.VolumeLimitExceeded" },
      /server-1 .* was terminated by EC2 \(Client.VolumeLimitExceeded\)/,
    ],
  ])("is named with its cause, is not replaced, and leaves no resources: %j", async (boot, message) => {
    const environment = createFakeEnvironment();
    environment.account.boot = ({ AmiLaunchIndex }) =>
      AmiLaunchIndex === 2 ? boot : { ms: 1000, status: READY };
    await expect(
      beginStart(environment, createClusterRequests(undefined, { bootTimeout: "1m" })).started,
    ).rejects.toThrow(message);
    expect(environment.account.instances).toHaveLength(3);
    expect([...environment.listRemainingResources(), ...environment.github.all()]).toEqual([]);
  });

  test("to come online as a runner fails the start", async () => {
    const environment = createFakeEnvironment();
    const interceptCall = (call, perform) =>
      call.operation.startsWith("GET") && call.input.params.runner_id
        ? { body: { status: "offline" } }
        : perform();
    await expect(
      beginStart(environment, createClusterRequests(), { around: interceptCall }).started,
    ).rejects.toThrow("did not come online as a runner");
    expect([...environment.listRemainingResources(), ...environment.github.all()]).toEqual([]);
  });
});

describe("a start is rejected before it creates resources", () => {
  test.each([
    [{ maxNodes: 2 }, {}, "needs 3 nodes, drivers included, and ec2.maxNodes is 2"],
    [{ maxNodes: 99 }, { server: 20 }, "the stack allows 20 at once"],
    [{ maxMinutes: 600 }, {}, "ec2.maxMinutes is 600, and the stack allows 480"],
    [{ instanceTypes: "p5.48xlarge" }, {}, "The stack does not allow p5.48xlarge"],
    [{ instanceTypes: ["c7i.8xlarge", "c7g.8xlarge"] }, {}, "mixes architectures"],
    [{ instanceTypes: "t3.large" }, {}, "t3.large cannot be in a cluster placement group"],
    [{ zones: "eu-west-1a" }, {}, "The stack has us-east-1a, us-east-1b"],
    [{ image: "ami-404" }, {}, "The image ami-404 is not available"],
    [{ image: "/noisegate/missing" }, {}, "The image /noisegate/missing is not available"],
    [{ image: "ami-a64" }, {}, "is for arm64, and ec2.instanceTypes are x86_64"],
  ])("for %j", async (ec2, roles, message) => {
    const { started, calls } = beginStart(
      createFakeEnvironment(),
      createClusterRequests({ main: { server: 2, ...roles } }, ec2),
    );
    await expect(started).rejects.toThrow(message);
    expect(calls.filter(({ operation }) => !/^(Describe|Get)/i.test(operation))).toEqual([]);
  });

  test("for a missing stack, an old stack, a wildcard in the run's name, or a token without permissions", async () => {
    const environment = createFakeEnvironment();
    await expect(
      beginStart(environment, createClusterRequests(), { stack: "Other" }).started,
    ).rejects.toThrow("no stack Other in us-east-1");
    await expect(beginStart(environment, createClusterRequests(), { run: "*" }).started).rejects.toThrow(
      "cannot name a run",
    );
    await expect(awaitWithFakeTimers(stop({ ...environment.client(), run: "*" }))).rejects.toThrow(
      "cannot name a run",
    );
    const interceptCall = (call, perform) =>
      call.github ? { status: 403, body: { message: "No" } } : perform();
    await expect(
      beginStart(environment, createClusterRequests(), { around: interceptCall }).started,
    ).rejects.toThrow("Administration: read and write");
    expect(environment.listRemainingResources()).toEqual([]);
    await expect(beginStart(createFakeEnvironment({ outputs: { format: "0" } })).started).rejects.toThrow(
      "Deploy it again",
    );
  });

  test("for the name of a live run, which is not affected", async () => {
    const environment = createFakeEnvironment();
    await beginStart(environment).started;
    const before = environment.listRemainingResources();
    await expect(beginStart(environment).started).rejects.toThrow("The run run is live already");
    const interceptCall = (call, perform) =>
      call.operation === "GetObject" ? Promise.reject(createAwsError("Broken")) : perform();
    await expect(
      beginStart(environment, createClusterRequests(), { around: interceptCall }).started,
    ).rejects.toThrow("Broken");
    expect(environment.listRemainingResources()).toEqual(before);
  });

  test("for no cluster at all, or a corrupt queue", async () => {
    const environment = createFakeEnvironment();
    await expect(beginStart(environment, []).started).rejects.toThrow("at least one cluster");
    environment.account.objects.set("queue/tickets.json", "[{");
    await expect(beginStart(environment).started).rejects.toThrow(
      "s3://bucket/queue/tickets.json is corrupt. Delete it",
    );
    expect(environment.account.securityGroups).toEqual([]);
  });

  test("for a budget longer than maxMinutes, or a mistyped cluster", () => {
    expect(() => createClusterRequests(undefined, {}, { budget: "2h" })).toThrow("Raise ec2.maxMinutes");
    expect(() => createClusterRequests({ mian: {} }, {}, { clusters: { main: { roles: {} } } })).toThrow(
      /"mian".*main/,
    );
  });
});

test("a quota that EC2 enforces points to the check", async () => {
  const interceptCall = (call, perform) =>
    call.operation === "RunInstances" ? Promise.reject(createAwsError("VcpuLimitExceeded")) : perform();
  await expect(
    beginStart(createFakeEnvironment(), createClusterRequests(), { around: interceptCall }).started,
  ).rejects.toThrow(/ec2 check.*VcpuLimitExceeded/);
});
