import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { checkPerfAccess, enablePerfOnHostedRunner } from "../../src/system/perf-access.ts";
import { createSystemFiles } from "../../src/system/system-files.ts";
import { createFakeHost } from "./fake-host.ts";

const HOSTED_RUNNER = { GITHUB_ACTIONS: "true", RUNNER_ENVIRONMENT: "github-hosted" };
const RUNNING_KERNEL_PERF = "/usr/lib/linux-tools/running/perf";

function createUbuntuHost(programs, files = {}) {
  const host = createFakeHost({ "/proc/sys/kernel/perf_event_paranoid": 4, ...files });
  for (const path of ["/usr/bin/sudo", "/usr/bin/perf", ...programs])
    host.link(path, join(import.meta.dirname, "fixtures/fake-perf-host.sh"));
  return { ...host, checkAccess: () => checkPerfAccess(createSystemFiles(host.root)) };
}

beforeEach(() => {
  vi.stubEnv("PATH", "/usr/local/bin:/usr/bin:/bin");
  return () => vi.unstubAllEnvs();
});

test.each([
  ["the running kernel's perf", [RUNNING_KERNEL_PERF], "forbidden", ["sysctl"]],
  [
    "a perf that the wrapper misses",
    ["/usr/lib/linux-azure-6.14-tools-6.14.0-1/perf"],
    "missing",
    ["sysctl", "ln"],
  ],
  ["no perf", [], "missing", ["sysctl", "apt-get", "apt-get", "ln"]],
])("enables perf once on a hosted runner with %s", async (_, programs, initialState, expectedCalls) => {
  const host = createUbuntuHost(programs);
  expect((await host.checkAccess()).state).toBe(initialState);
  await enablePerfOnHostedRunner(HOSTED_RUNNER, host.root);
  await enablePerfOnHostedRunner(HOSTED_RUNNER, host.root);
  expect(await host.checkAccess()).toEqual({ state: "ready" });
  expect(host.calls().map((call) => call.split(" ")[2])).toEqual(expectedCalls);
});

test.each([
  ["a developer's machine", {}],
  ["a self-hosted runner", { ...HOSTED_RUNNER, RUNNER_ENVIRONMENT: "self-hosted" }],
  ["a machine that runs act", { ...HOSTED_RUNNER, ACT: "true" }],
])("changes nothing on %s, and gives the remedy", async (_, env) => {
  const host = createUbuntuHost([RUNNING_KERNEL_PERF]);
  await enablePerfOnHostedRunner(env, host.root);
  expect(host.calls()).toEqual([]);
  expect((await host.checkAccess()).reason).toContain("sudo sysctl kernel.perf_event_paranoid=2");
});

test("a sudo that needs a password leaves perf forbidden, without an error", async () => {
  const host = createUbuntuHost([RUNNING_KERNEL_PERF], { "/needs-password": "" });
  await enablePerfOnHostedRunner(HOSTED_RUNNER, host.root);
  expect((await host.checkAccess()).state).toBe("forbidden");
});
