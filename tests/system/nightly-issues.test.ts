import { expect, test } from "vitest";
import { publishHistory } from "../../src/commands/history/publish.ts";
import { connectGitHubClient } from "../../src/github/client.ts";
import { NightlyIssues } from "../../src/github/nightly-issues.ts";
import { serveIssues } from "../support/github/issues.ts";
import { FAULTS, startGitHub, TOKEN } from "../support/github/server.ts";
import { createSimulatedProject } from "../support/simulated-history.ts";

async function createTrackedProject(metrics = { insert: 1, "@octocat | scan": 1 }) {
  const [simulation, server] = [await createSimulatedProject(metrics), await startGitHub()];
  const github = connectGitHubClient({
    token: TOKEN,
    apiUrl: server.apiUrl,
    owner: "example",
    repo: "store",
  });
  const runNightly = async (count: number) => {
    for (let runIndex = 0; runIndex < count; runIndex++) {
      await simulation.runNightly(1);
      await publishHistory(simulation.project, {
        issues: new NightlyIssues(github, simulation.project.location),
      });
    }
  };
  const served = serveIssues(server, () => simulation.machine.now + 3_600_000);
  await runNightly(5);
  return { simulation, server, runNightly, ...served };
}

test("a regression has one issue for all its metrics, updated as they recover, and closed when all have", async () => {
  const { simulation, runNightly, issues } = await createTrackedProject();
  const from = simulation.head;
  simulation.cost = { insert: 1.3, "@octocat | scan": 1.1 };
  await runNightly(4);
  expect(issues).toMatchObject([{ state: "open", title: "Regression in load/insert and 1 other metric" }]);
  expect(issues[0].body).toContain(`A commit in ${from}...`);
  expect(issues[0].body).not.toContain("@octocat");
  simulation.cost["@octocat | scan"] = 1;
  await runNightly(2);
  expect(issues).toMatchObject([{ state: "open", title: "Regression in load/insert", notes: [] }]);
  simulation.cost.insert = 1;
  await runNightly(4);
  expect(issues).toMatchObject([
    { state: "closed", state_reason: "completed", notes: [expect.stringContaining("recovered")] },
  ]);
});

test("a platform drop that recovers opens no issue", async () => {
  const { simulation, runNightly, issues } = await createTrackedProject();
  simulation.machine.speed = 0.7;
  await runNightly(9);
  simulation.machine.speed = 1;
  await runNightly(3);
  expect(issues).toEqual([]);
});

test("closing as not planned accepts the change, while closing without a fix reopens", async () => {
  const { simulation, runNightly, issues, change } = await createTrackedProject();
  simulation.cost.insert = 1.2;
  await runNightly(1);
  change(issues[0], { state: "closed", state_reason: "completed" });
  await runNightly(1);
  expect(issues[0].state).toBe("closed");
  await runNightly(1);
  expect(issues[0].state).toBe("open");

  change(issues[0], { state: "closed", state_reason: "not_planned" });
  await runNightly(4);
  expect(issues).toMatchObject([{ state: "closed", state_reason: "not_planned" }]);
  expect((await publishHistory(simulation.project, {})).alerts).toEqual([]);
});

test("a stranger's copy of an issue accepts nothing, and a create that seemed to fail is not repeated", async () => {
  const { simulation, server, runNightly, issues, open, change } = await createTrackedProject();
  server.fail("POST /repos/{owner}/{repo}/issues", FAULTS.badGateway, { afterEffect: true });
  simulation.cost.insert = 1.2;
  await runNightly(1);
  change(open({ title: "Copy", body: issues[0].body }, "stranger"), {
    state: "closed",
    state_reason: "not_planned",
  });
  await runNightly(1);
  expect(issues.map(({ state }) => state)).toEqual(["open", "closed"]);
});
