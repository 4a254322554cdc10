import { readFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { onTestFinished, vi } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { connectAws } from "../../../src/ec2/aws.ts";
import { clusterRequests } from "../../../src/ec2/requests.ts";
import { connectGitHubClient } from "../../../src/github/client.ts";
import { Runners } from "../../../src/github/runners.ts";
import { serveRunners } from "../github/runners.ts";
import { createAccount } from "./account.ts";

const realImmediate = setImmediate;
export const GITHUB_TOKEN = "ghs_secretOfTheStartJob";

/**
 * Replaces this test's timers with fake ones. `awaitWithFakeTimers` advances them whenever the work is idle.
 */
export function useVirtualTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  const timers = process.getBuiltinModule("node:timers/promises");
  const sleep = vi.spyOn(timers, "setTimeout").mockImplementation(
    (ms, value, { signal } = {}) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const rejectOnAbort = () => reject(signal.reason);
        signal?.addEventListener("abort", rejectOnAbort);
        setTimeout(() => {
          signal?.removeEventListener("abort", rejectOnAbort);
          resolve(value);
        }, ms);
      }),
  );
  // Node does not list a pending readFile among its active resources, so virtual time would advance during one.
  const readFile = vi
    .spyOn(process.getBuiltinModule("node:fs/promises"), "readFile")
    .mockImplementation(async (path, options) => readFileSync(path, options));
  syncBuiltinESMExports();
  onTestFinished(() => {
    readFile.mockRestore();
    sleep.mockRestore();
    syncBuiltinESMExports();
    vi.useRealTimers();
    vi.unstubAllGlobals();
  });
}

export async function awaitWithFakeTimers(work) {
  let done = false;
  const watched = Promise.resolve(work).finally(() => {
    done = true;
  });
  watched.catch(() => {});
  for (;;) {
    await new Promise((resolve) => realImmediate(resolve));
    if (done) return watched;
    // Reading a file takes no virtual time.
    if (!process.getActiveResourcesInfo().some((kind) => /^(FSReq|CloseReq)/.test(kind)))
      vi.advanceTimersToNextTimer();
  }
}

/** The clusters of a config with these roles, and these lines under `ec2`. */
export function createClusterRequests(
  clusters: Record<string, object> = { main: { server: 2 } },
  ec2 = {},
  more = {},
) {
  const config = {
    ec2,
    clusters: Object.fromEntries(Object.entries(clusters).map(([name, roles]) => [name, { roles }])),
    tasks: { load: { run: "true" } },
    ...more,
  };
  const patch = parseConfig(JSON.stringify(config), "noisegate.yml");
  return clusterRequests({ patch, policy: patch }, { clusters: Object.keys(clusters) });
}

/** An in-memory AWS account and GitHub for the real clients. It makes no network requests. */
export function createFakeEnvironment(options = {}) {
  const routes = [];
  const github = serveRunners({
    route(route, handler) {
      routes.push({
        route,
        handler,
        pattern: new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
      });
    },
  });
  const account = createAccount({ ...options, onRunner: github.connect });
  const callers = [];
  vi.stubGlobal("fetch", async (address, { method, body }) => {
    const url = new URL(address);
    const line = `${method} ${url.pathname}`;
    const { route, handler, pattern } = routes.find((one) => one.pattern.test(line));
    const request = { params: pattern.exec(line).groups, body: body && JSON.parse(body) };
    const answer = await callers[Number(url.port) - 1](
      { operation: route, input: request, github: true },
      () => {
        account.advance();
        return handler(request);
      },
    );
    const { status = 200, headers } = answer;
    const response = new Response(JSON.stringify(answer.body), {
      status,
      headers: { "content-type": "application/json", ...headers },
    });
    return Object.defineProperty(response, "url", { value: address });
  });

  /**
   * The clients of one process. `around(call, perform)` sees each call, and may fail it. Those for which
   * `retried(call)` holds go through the SDK's own retries; the rest skip its middleware, which is slow.
   */
  function createClient({ around = (_call, perform) => perform(), retried = (_call) => false } = {}) {
    const calls = [];
    const interceptCall = async (call, perform) => {
      calls.push(call);
      return around(call, perform);
    };
    // A real session token is long, and every presigned URL includes it.
    const getCredentials = async () => ({
      accessKeyId: "ASIAX",
      secretAccessKey: "secret",
      sessionToken: "t/".repeat(900),
    });
    const aws = connectAws({ region: "us-east-1", credentials: getCredentials });
    for (const service of Object.values(aws).filter((one) => one.send)) {
      const sendRequest = (name, input) => {
        const operation = name.replace(/Command$/, "");
        return interceptCall({ operation, input }, () => account.handle(operation, input));
      };
      service.middlewareStack.add(
        (_next, { commandName }) =>
          async ({ input }) => ({
            output: { ...(await sendRequest(commandName, input)), $metadata: {} },
            response: {},
          }),
        { step: "deserialize", priority: "high" },
      );
      const send = service.send.bind(service);
      service.send = (command) =>
        retried({ index: calls.length })
          ? send(command)
          : sendRequest(command.constructor.name, command.input);
    }
    const apiUrl = `http://127.0.0.1:${callers.push(interceptCall)}`;
    let connection = null;
    const runners = new Runners(async () => {
      connection ??= connectGitHubClient({ token: GITHUB_TOKEN, apiUrl, owner: "acme", repo: "db" });
      return connection;
    });
    return { aws, runners, calls, stack: "Noisegate" };
  }

  /** Lists the remaining resources of `run`, or of every run. */
  function listRemainingResources(run = "") {
    const belongsToRun = ({ Tags }) =>
      Tags.some(({ Key, Value }) => Key === "noisegate:run" && Value.startsWith(run));
    const tickets = JSON.parse(account.objects.get("queue/tickets.json") ?? "[]");
    return [
      ...account
        .live()
        .filter(belongsToRun)
        .map(({ InstanceId }) => InstanceId),
      ...account.securityGroups.filter(belongsToRun).map(({ GroupId }) => GroupId),
      ...account.placementGroups.filter(belongsToRun).map(({ GroupName }) => `placement group ${GroupName}`),
      ...[...account.objects.keys()].filter((key) => key.startsWith(`runs/${run}`)),
      ...tickets.filter((ticket) => ticket.run.startsWith(run)).map((ticket) => `ticket ${ticket.run}`),
    ];
  }

  return { account, github, client: createClient, listRemainingResources };
}
