import { expect, test } from "vitest";
import { findAcceptance } from "../../src/github/acceptance.ts";
import { connectGitHubClient } from "../../src/github/client.ts";
import { createPushHeadFinder } from "../../src/github/labelled-head.ts";
import { servePullRequest } from "../support/github/pull-requests.ts";
import { startGitHub, TOKEN } from "../support/github/server.ts";

const [FIRST, SECOND] = ["a".repeat(40), "b".repeat(40)];
const LABEL = "noisegate: accept";
const formatTime = (minute) => `2027-01-01T10:${minute}:00Z`;

/** The first commit is pushed at 10:10, and labelled at 10:20. */
async function createLabelledPullRequest(login, headAt = undefined) {
  const server = await startGitHub();
  const pull = servePullRequest(server, { number: 2, head: FIRST, owner: "forker" });
  pull.permissions.maintainer = "write";
  pull.addRun(FIRST, formatTime(10));
  pull.addLabel(LABEL, login, formatTime(20));
  const github = connectGitHubClient({ token: TOKEN, apiUrl: server.apiUrl, owner: "o", repo: "r" });
  const findLabelAcceptance = (commit, payload = {}) =>
    findAcceptance(github, { commit, payload }, { pull: 2, label: LABEL, findHead: headAt });
  return { pull, find: findLabelAcceptance };
}

test("a maintainer's label accepts the commit that it was put on", async () => {
  const { find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  expect(await findLabelAcceptance(FIRST)).toEqual({
    acceptance: { by: "maintainer", label: LABEL, commit: FIRST },
  });
});

test("it does not accept a later commit until it is added again", async () => {
  const { pull, find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  pull.head = SECOND;
  pull.addRun(SECOND, formatTime(30));
  expect(await findLabelAcceptance(SECOND)).toEqual({
    refusal: expect.stringContaining("not put on commit `bbbbbbb`"),
  });
  pull.addLabel(LABEL, "maintainer", formatTime(40));
  expect((await findLabelAcceptance(SECOND)).acceptance.commit).toBe(SECOND);
});

test("another label's event does not renew it", async () => {
  const { find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  const payload = {
    action: "labeled",
    label: { name: "docs" },
    sender: { login: "maintainer" },
    pull_request: { head: { sha: SECOND } },
  };
  expect((await findLabelAcceptance(SECOND, payload)).acceptance).toBeUndefined();
});

test("it does not accept a commit that was forced back after a push without a run", async () => {
  const { pull, find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  pull.events.push({ event: "head_ref_force_pushed", created_at: formatTime(25) });
  expect((await findLabelAcceptance(FIRST)).acceptance).toBeUndefined();
});

test("a run from another fork's branch of the same name proves nothing", async () => {
  const { pull, find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  pull.addRun(SECOND, formatTime(15), 99);
  expect((await findLabelAcceptance(SECOND)).acceptance).toBeUndefined();
});

test("a label from someone without write access does not count", async () => {
  const { find: findLabelAcceptance } = await createLabelledPullRequest("triager");
  expect(await findLabelAcceptance(FIRST)).toEqual({
    refusal: expect.stringContaining("`triager` added it"),
  });
});

test("removing the label withdraws it", async () => {
  const { pull, find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  pull.labels = [];
  expect(await findLabelAcceptance(FIRST)).toEqual({});
});

test("it carries into the merge queue", async () => {
  const { find: findLabelAcceptance } = await createLabelledPullRequest("maintainer");
  expect((await findLabelAcceptance("c".repeat(40), { merge_group: {} })).acceptance.commit).toBe(FIRST);
});

test("with no workflow runs, the pushes to the branch prove the commit, and one in the label's second does not count", async () => {
  const { pull, find: findLabelAcceptance } = await createLabelledPullRequest(
    "maintainer",
    createPushHeadFinder,
  );
  pull.runs = [];
  expect((await findLabelAcceptance(FIRST)).acceptance).toBeUndefined();
  pull.pushes = [
    { after: SECOND, timestamp: formatTime(20) },
    { after: FIRST, timestamp: formatTime(10) },
  ];
  expect((await findLabelAcceptance(FIRST)).acceptance.commit).toBe(FIRST);
  expect((await findLabelAcceptance(SECOND)).acceptance).toBeUndefined();
});
