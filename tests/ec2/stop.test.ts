import { beforeEach, describe, expect, test, vi } from "vitest";
import { checkSetUp } from "../../src/ec2/check.ts";
import { listClusters } from "../../src/ec2/list.ts";
import { reapExpiredResources } from "../../src/ec2/reaper.ts";
import { renderClusterList, renderSetupChecks } from "../../src/ec2/render.ts";
import { withClusters } from "../../src/ec2/ssh-clusters.ts";
import { start } from "../../src/ec2/start.ts";
import { stop } from "../../src/ec2/stop.ts";
import { describeCost } from "../../src/result/describe-cost.ts";
import { createAwsError } from "../support/aws/account.ts";
import {
  awaitWithFakeTimers,
  createClusterRequests,
  createFakeEnvironment,
  useVirtualTime,
} from "../support/aws/fake-environment.ts";
import { RUNNER_ROUTES } from "../support/github/runners.ts";
import { FAULTS } from "../support/github/server.ts";

beforeEach(useVirtualTime);

const MINUTE = 60_000;
const createFailingClientOptions = (operation, code) => ({
  around: (call, perform) =>
    call.operation === operation ? Promise.reject(createAwsError(code)) : perform(),
});

async function startRun(clusters = createClusterRequests(), options = {}) {
  const environment = createFakeEnvironment();
  await awaitWithFakeTimers(start({ ...environment.client(options), run: "run", clusters }));
  return environment;
}

describe("stop", () => {
  test("needs only the run name, deletes every resource, and returns the same cost when repeated", async () => {
    const environment = await startRun();
    vi.setSystemTime(Number(environment.account.instances[0].LaunchTime) + 30 * MINUTE);
    const cost = await awaitWithFakeTimers(stop({ ...environment.client(), run: "run" }));
    expect([...environment.listRemainingResources(), ...environment.github.all()]).toEqual([]);
    // Half an hour of the fee, and of three nodes: $1.50, an address, and $355.70 a month of volumes.
    expect(cost.usd).toBeCloseTo(1 + 1.5 * (1.5 + 0.005 + 355.7 / 730), 2);
    expect(describeCost(cost)).toMatch(
      /^3 nodes, 90 instance-minutes, about \$3.99, of which \$1.00 .* Price List API/,
    );
    vi.advanceTimersByTime(10 * MINUTE);
    expect(await awaitWithFakeTimers(stop({ ...environment.client(), run: "run" }))).toEqual(cost);
  });

  test("reports an unknown cost if the Price List API failed", async () => {
    const environment = await startRun(
      createClusterRequests(),
      createFailingClientOptions("GetProducts", "AccessDeniedException"),
    );
    expect(describeCost(await awaitWithFakeTimers(stop({ ...environment.client(), run: "run" })))).toMatch(
      /cost unknown/,
    );
  });

  test("tolerates UnauthorizedOperation for a group that is already deleted", async () => {
    const environment = await startRun();
    const interceptCall = async ({ operation }, perform) => {
      const answer = await perform();
      if (operation === "DeletePlacementGroup") throw createAwsError("UnauthorizedOperation");
      return answer;
    };
    await awaitWithFakeTimers(stop({ ...environment.client({ around: interceptCall }), run: "run" }));
    expect(environment.listRemainingResources()).toEqual([]);
  });

  test("does not affect a run whose name has the same prefix", async () => {
    const environment = await startRun();
    const before = [environment.listRemainingResources(), environment.github.all()];
    expect(await awaitWithFakeTimers(stop({ ...environment.client(), run: "ru" }))).toBeUndefined();
    expect([environment.listRemainingResources(), environment.github.all()]).toEqual(before);
  });

  test.each(["DescribeStacks", "GetObject", "DescribeSecurityGroups"])(
    "terminates the nodes even if %s fails, and then throws",
    async (operation) => {
      const environment = await startRun();
      const stopping = stop({
        ...environment.client(createFailingClientOptions(operation, "Broken")),
        run: "run",
      });
      await expect(awaitWithFakeTimers(stopping)).rejects.toThrow("Broken");
      expect([...environment.account.live(), ...environment.github.all()]).toEqual([]);
    },
  );

  test("keeps the run's queue ticket if its nodes cannot be terminated", async () => {
    const environment = await startRun();
    const stopping = stop({
      ...environment.client(createFailingClientOptions("TerminateInstances", "Broken")),
      run: "run",
    });
    await expect(awaitWithFakeTimers(stopping)).rejects.toThrow("Broken");
    expect(environment.listRemainingResources()).toContain("ticket run");
  });

  test("names a runner that GitHub still counts as busy", async () => {
    const environment = await startRun();
    environment.github.all()[0].busy = true;
    const steps = [];
    await awaitWithFakeTimers(
      stop({ ...environment.client(), run: "run", onStep: (text) => steps.push(text) }),
    );
    expect(steps.at(-1)).toMatch(/still counts noisegate-.* as busy/);
  });

  test("runs after the withClusters callback throws", async () => {
    const environment = createFakeEnvironment();
    const { aws, stack } = environment.client();
    const work = withClusters({ aws, stack, clusters: createClusterRequests(), sshFrom: "203.0.113.7" }, () =>
      Promise.reject(new Error("The build failed")),
    );
    await expect(awaitWithFakeTimers(work)).rejects.toThrow("The build failed");
    expect(environment.account.instances).toHaveLength(3);
    expect(environment.listRemainingResources()).toEqual([]);
  });
});

describe("the reaper", () => {
  test("waits for the deadline", async () => {
    const environment = await startRun(createClusterRequests(undefined, { maxMinutes: 30 }));
    const advanceAndReap = (minutes) => {
      vi.advanceTimersByTime(minutes * MINUTE);
      return awaitWithFakeTimers(reapExpiredResources(environment.client().aws.ec2, "Noisegate", 480));
    };
    expect(await advanceAndReap(29)).toEqual([]);
    expect(await advanceAndReap(1)).toHaveLength(3);
  });

  test("terminates a node at maxMinutes regardless of its deadline tag, and ignores other stacks", async () => {
    const environment = await startRun(createClusterRequests({ one: {}, two: {}, three: {} }));
    const [forged, broken, foreign] = environment.account.instances;
    const setTag = (instance, key, Value) =>
      Object.assign(
        instance.Tags.find(({ Key }) => Key === key),
        { Value },
      );
    setTag(forged, "noisegate:deadline", "2999-01-01T00:00:00Z");
    setTag(broken, "noisegate:deadline", "soon");
    setTag(foreign, "noisegate:stack", "Other");
    vi.advanceTimersByTime(480 * MINUTE);
    await awaitWithFakeTimers(reapExpiredResources(environment.client().aws.ec2, "Noisegate", 480));
    expect(environment.account.live()).toEqual([foreign]);
  });
});

describe("the cap on live nodes", () => {
  test("is enforced for concurrent starts", async () => {
    const environment = createFakeEnvironment({ maxNodes: 7 });
    let maxLiveCount = 0;
    const interceptCall = async (_call, perform) => {
      await new Promise((resolve) => setTimeout(resolve, 50));
      maxLiveCount = Math.max(maxLiveCount, environment.account.live().length);
      return perform();
    };
    const runs = ["a", "b", "c", "d", "e"].map(async (run) => {
      const client = { ...environment.client({ around: interceptCall }), run };
      await start({ ...client, clusters: createClusterRequests() });
      await stop(client);
    });
    await awaitWithFakeTimers(Promise.all(runs));
    expect([maxLiveCount, environment.account.instances.length]).toEqual([6, 15]);
    expect(environment.listRemainingResources()).toEqual([]);
  });

  test("admits runs in FIFO order, lists the queue, and times out after queueTimeout", async () => {
    const environment = createFakeEnvironment({ maxNodes: 4 });
    const beginStart = (run, roles, queueTimeout) =>
      start({
        ...environment.client(),
        run,
        clusters: createClusterRequests({ main: roles }, { queueTimeout }),
      });
    await awaitWithFakeTimers(beginStart("live", { a: 2 }, "1m"));
    const large = beginStart("large", { a: 3 }, "5m").catch((error) => error.message);
    await awaitWithFakeTimers(new Promise((resolve) => setTimeout(resolve, 1000)));
    const listing = renderClusterList(
      await awaitWithFakeTimers(listClusters(environment.client().aws, "Noisegate")),
    );
    expect(listing).toMatch(
      /live +main +3 +c7i.8xlarge +us-east-1a .*\$0\.\d\d\nlive holds 3 of 4 nodes.\nlarge waits for 4/,
    );
    await expect(awaitWithFakeTimers(beginStart("small", {}, "1m"))).rejects.toThrow(
      "7 nodes are live or ahead in the queue",
    );
    expect(await awaitWithFakeTimers(large)).toMatch(/Timed out waiting for capacity for 4 nodes/);
    expect(environment.account.live()).toHaveLength(3);
  });

  test("releases the capacity of a run that was never stopped, at its deadline", async () => {
    const environment = createFakeEnvironment({ maxNodes: 3 });
    const clusters = createClusterRequests(undefined, { maxMinutes: 20 });
    const { deadline } = await awaitWithFakeTimers(start({ ...environment.client(), run: "lost", clusters }));
    await awaitWithFakeTimers(start({ ...environment.client(), run: "next", clusters }));
    expect(Number(environment.account.instances[3].LaunchTime)).toBeGreaterThanOrEqual(Number(deadline));
  });
});

describe("the check of an account", () => {
  const runSetupCheck = async (environment, options = {}) =>
    renderSetupChecks(
      await awaitWithFakeTimers(
        checkSetUp({ ...environment.client(options), clusters: createClusterRequests() }),
      ),
    );

  test("passes on a valid account, and leaves no resources", async () => {
    const environment = createFakeEnvironment();
    const report = await runSetupCheck(environment);
    expect(report).not.toContain("FAILED");
    expect(report).toMatch(
      /permissions +ok.*\neach hour +ok +3 nodes, 180 instance-minutes, about \$7.98, of which \$2.00/,
    );
    expect([
      ...environment.account.instances,
      ...environment.listRemainingResources(),
      ...environment.github.all(),
    ]).toEqual([]);
  });

  test("names a token that may read runners, and not register them", async () => {
    const interceptCall = ({ operation }, perform) =>
      operation === RUNNER_ROUTES.register ? FAULTS.forbidden : perform();
    expect(await runSetupCheck(createFakeEnvironment(), { around: interceptCall })).toMatch(
      /runners +FAILED +.*Administration: read and write/,
    );
  });

  test("reports an insufficient quota and a missing permission", async () => {
    const environment = createFakeEnvironment();
    environment.account.quota = 5;
    const report = await runSetupCheck(
      environment,
      createFailingClientOptions("RunInstances", "UnauthorizedOperation"),
    );
    expect(report).toMatch(/vCPU quota +FAILED +a run needs 96, and the account may have 5 .*L-1216C47A/);
    expect(report).toMatch(/permissions +FAILED +UnauthorizedOperation/);
    expect(environment.listRemainingResources()).toEqual([]);
  });
});
