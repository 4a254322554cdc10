import { expect, test } from "vitest";
import { findMergedAcceptance } from "../../src/github/acceptance.ts";
import { connectGitHubClient } from "../../src/github/client.ts";
import { findEarlierRun } from "../../src/github/earlier-run.ts";
import { servePullRequest } from "../support/github/pull-requests.ts";
import { startGitHub, TOKEN } from "../support/github/server.ts";

const [HEAD, MERGED, LATER] = ["a", "b", "c"].map((digit) => digit.repeat(40));
const LABEL = "noisegate: accept";
const TIME = "2027-01-01T10:00:00Z";

async function setUp() {
  const server = await startGitHub();
  const pull = servePullRequest(server, { number: 2, head: HEAD });
  return {
    pull,
    github: connectGitHubClient({ token: TOKEN, apiUrl: server.apiUrl, owner: "acme", repo: "db" }),
  };
}

test("an earlier result stands only if a run of this commit and branch left it", async () => {
  const { pull, github } = await setUp();
  const pull_request = { head: { ref: "changes", repo: { id: 7 } }, base: { ref: "main", repo: { id: 7 } } };
  const findRun = () => findEarlierRun(github, { commit: HEAD, payload: { pull_request } }, "result");
  const finished = { conclusion: "failure", artifacts: ["result"] };
  pull.addRun(LATER, TIME, 7, { ...finished, id: 1 });
  pull.addRun(HEAD, TIME, 8, { ...finished, id: 2 });
  pull.addRun(HEAD, TIME, 7, { ...finished, id: 3, conclusion: "cancelled" });
  pull.addRun(HEAD, TIME, 7, { ...finished, id: 4, artifacts: ["coverage"] });
  pull.addRun(HEAD, TIME, 7, { ...finished, id: 5, head_branch: "copy" });
  expect(await findRun()).toBeUndefined();
  for (const id of [7, 8]) pull.addRun(HEAD, TIME, 7, { ...finished, id });
  expect(await findRun()).toBe(8);
  pull.addRun(HEAD, TIME, 7, { ...finished, id: 9, conclusion: null });
  expect(await findRun()).toBe(9);
});

test("an acceptance covers the push that merges its pull request, and no later push or other branch", async () => {
  const { pull, github } = await setUp();
  pull.merged = { commit: MERGED, into: "main" };
  pull.permissions.octocat = "write";
  pull.addRun(HEAD, TIME);
  const findPushAcceptance = async (ids, ref = "refs/heads/main") => {
    const context = { event: "push", sha: ids.at(-1), ref, payload: { commits: ids.map((id) => ({ id })) } };
    return (await findMergedAcceptance(github, context, LABEL)).acceptance;
  };
  expect(await findPushAcceptance([MERGED])).toBeUndefined();
  pull.addLabel(LABEL, "octocat", "2027-01-01T11:00:00Z");
  expect(await findPushAcceptance([MERGED, LATER])).toEqual({ by: "octocat", label: LABEL, commit: HEAD });
  expect(await findPushAcceptance([LATER])).toBeUndefined();
  expect(await findPushAcceptance([MERGED], "refs/heads/release")).toBeUndefined();
});
