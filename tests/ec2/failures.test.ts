import { beforeEach, expect, test, vi } from "vitest";
import { reapExpiredResources } from "../../src/ec2/reaper.ts";
import { start } from "../../src/ec2/start.ts";
import { stop } from "../../src/ec2/stop.ts";
import { createAwsError } from "../support/aws/account.ts";
import {
  awaitWithFakeTimers,
  createClusterRequests,
  createFakeEnvironment,
  useVirtualTime,
} from "../support/aws/fake-environment.ts";

beforeEach(useVirtualTime);

const NEVER = new Promise(() => {});
const ours = createClusterRequests({ main: { server: 1 } }, { maxMinutes: 20, bootTimeout: "1m" });
const theirs = createClusterRequests({ main: {} });

const createErrorResponse = ({ github }, code, status, headers = {}) =>
  github ? { status, headers, body: { message: code } } : Promise.reject(createAwsError(code, status));

/** The fault to inject into one call. With `survives`, the start must still succeed. */
const FAULTS = {
  throttling: {
    survives: true,
    inject: ({ call }) => createErrorResponse(call, "RequestLimitExceeded", 429, { "retry-after": "1" }),
  },
  "a 5xx": { survives: true, inject: ({ call }) => createErrorResponse(call, "InternalError", 500) },
  "a 5xx after the call took effect": {
    survives: true,
    inject: ({ call, perform }) => {
      perform();
      return createErrorResponse(call, "InternalError", 500);
    },
  },
  "a result that is not yet visible": {
    survives: true,
    inject({ perform, environment }) {
      environment.account.lag = 15_000;
      return perform();
    },
  },
  "no capacity from then on": {
    inject({ perform, environment }) {
      environment.account.hasCapacity = () => false;
      return perform();
    },
  },
  "a 409": { inject: ({ call }) => createErrorResponse(call, "ConditionalRequestConflict", 409) },
  "a node that from then on never comes up": {
    inject({ perform, environment }) {
      const never = { ms: Number.POSITIVE_INFINITY };
      environment.account.boot = () => never;
      for (const node of environment.account.instances.slice(1)) node.boot = never;
      return perform();
    },
  },
  "a cancel": {
    inject({ perform, cancel }) {
      cancel.abort(new Error("Cancelled"));
      return perform();
    },
  },
  "a kill": {
    inject({ perform, kill, environment }) {
      // The worst case is a crash just after creating a resource that EC2 does not list yet.
      environment.account.lag = 15_000;
      kill();
      perform();
      return NEVER;
    },
  },
};

/** Starts a run alongside another, injecting a fault into the API call with index `callIndex`. */
async function startWithFault(callIndex: number, fault) {
  vi.clearAllTimers();
  const environment = createFakeEnvironment();
  environment.account.lag = 0;
  environment.account.boot = ((boot) => (node) => ({
    ...boot(node),
    ms: node.request.MaxCount > 1 ? 2500 : 0,
  }))(environment.account.boot);
  const bystander = environment.client();
  await awaitWithFakeTimers(start({ ...bystander, run: "theirs", clusters: theirs }));
  environment.account.lag = 300;
  const snapshotOtherRun = () => [
    environment.listRemainingResources("theirs"),
    structuredClone(environment.github.all()[0]),
  ];
  const before = snapshotOtherRun();

  const cancel = new AbortController();
  let index = 0;
  let dead = false;
  let kill = null;
  const killed = new Promise((resolve) => {
    kill = () => {
      dead = true;
      resolve("killed");
    };
  });
  const client = environment.client({
    retried: (call) => call.index === callIndex,
    around(call, perform) {
      if (dead) return NEVER;
      return index++ === callIndex ? fault.inject({ call, perform, environment, cancel, kill }) : perform();
    },
  });
  const starting = start({ ...client, run: "ours", clusters: ours, signal: cancel.signal });
  const outcome = await awaitWithFakeTimers(
    Promise.race([
      killed,
      starting.then(
        () => "ready",
        (error) => error.message,
      ),
    ]),
  );
  const location = `call ${callIndex}, ${client.calls[callIndex]?.operation}: ${outcome}`;
  return {
    environment,
    bystander,
    outcome,
    location,
    wasInjected: index > callIndex,
    before,
    snapshotOtherRun,
  };
}

/** Runs `check` with `fault` injected at each call index, until a start ends before that index. */
async function injectAtEachCall(fault, check) {
  let callIndex = 0;
  for (; ; callIndex++) {
    const run = await startWithFault(callIndex, fault);
    if (!run.wasInjected) break;
    await check(run);
    expect(run.snapshotOtherRun(), run.location).toEqual(run.before);
  }
  expect(callIndex).toBeGreaterThan(30);
}

test.each(Object.entries(FAULTS))(
  "after %s at any call of the start, stop deletes every resource",
  (_, fault) =>
    injectAtEachCall(fault, async ({ environment, bystander, outcome, location }) => {
      if (fault.survives) {
        expect(outcome, location).toBe("ready");
        expect([environment.account.instances.length, environment.github.all().length], location).toEqual([
          3, 2,
        ]);
      }
      // A start that failed without being killed has already cleaned up.
      if (outcome === "ready" || outcome === "killed")
        await awaitWithFakeTimers(stop({ ...bystander, run: "ours" }));
      expect(
        [...environment.listRemainingResources("ours"), ...environment.github.all().slice(1)],
        location,
      ).toEqual([]);
    }),
);

test("after a kill at any call of the start, the reaper alone leaves no instance or group", () =>
  injectAtEachCall(FAULTS["a kill"], async ({ environment, bystander, location }) => {
    for (const minutes of [21, 5]) {
      vi.advanceTimersByTime(minutes * 60_000);
      await awaitWithFakeTimers(reapExpiredResources(bystander.aws.ec2, "Noisegate", 480));
    }
    // The bucket's lifecycle rule deletes objects, and a ticket expires at the deadline.
    expect(
      environment.listRemainingResources("ours").filter((thing) => !/^(runs\/|ticket)/.test(thing)),
      location,
    ).toEqual([]);
  }));
