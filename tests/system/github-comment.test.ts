import { expect, test } from "vitest";
import { publishCheckRun } from "../../src/github/check-run.ts";
import { connectGitHubClient, isForbidden } from "../../src/github/client.ts";
import { publishComment } from "../../src/github/comment.ts";
import { BOT, servePullRequest } from "../support/github/pull-requests.ts";
import { FAULTS, startGitHub, TOKEN } from "../support/github/server.ts";

const HEAD = "a".repeat(40);
const CREATE = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
const UPDATE = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}";

async function setUp(signal?: AbortSignal) {
  const server = await startGitHub();
  const pull = servePullRequest(server, { number: 2, head: HEAD });
  const github = connectGitHubClient({ token: TOKEN, apiUrl: server.apiUrl, owner: "o", repo: "r", signal });
  const createContext = (id, attempt = 1) => ({
    commit: HEAD,
    run: { id, attempt },
    runUrl: "https://github.invalid/run",
  });
  return {
    server,
    pull,
    post: (id, text, { attempt = 1, name = "Noisegate" } = {}) =>
      publishComment(github, createContext(id, attempt), { pull: 2, name, render: () => text }),
    check: (id, green) =>
      publishCheckRun(github, createContext(id), { name: "Noisegate", title: "t", green, render: () => "s" }),
    texts: () => pull.comments.map((comment) => comment.body.split("\n").at(-1)),
  };
}

test("finds its comment on a later page, and leaves another user's copy of it alone", async () => {
  const { pull, post, texts } = await setUp();
  await post(1, "first");
  const [own] = pull.comments.splice(0);
  pull.addComment({ login: "copycat", id: 9 }, own.body.replace("run 1.1", "run 999.1"));
  pull.addComment(BOT, `Another action quotes it:\n${own.body}`);
  for (let count = 0; count < 230; count++) pull.addComment({ login: "reviewer", id: 8 }, "chat");
  pull.comments.push(own);
  expect(await post(2, "second")).toBe(own.html_url);
  expect(texts()).toEqual(["first", "first", ...Array(230).fill("chat"), "second"]);
});

test("gates with different names keep a comment each", async () => {
  const { post, texts } = await setUp();
  await post(1, "x86", { name: "Noisegate" });
  await post(1, "arm", { name: "Noisegate --> arm" });
  await post(2, "x86 again", { name: "Noisegate" });
  expect(texts()).toEqual(["x86 again", "arm"]);
});

test("an older run, attempt or commit never overwrites a newer one", async () => {
  const { pull, post, texts } = await setUp();
  await post(10, "attempt 1");
  await post(10, "attempt 2", { attempt: 2 });
  expect(await post(9, "older run", { attempt: 3 })).toBeUndefined();
  expect(await post(10, "older attempt")).toBeUndefined();
  pull.head = "b".repeat(40);
  expect(await post(11, "older commit")).toBeUndefined();
  expect(texts()).toEqual(["attempt 2"]);
});

test("a run that waited out a rate limit does not overwrite what a newer one wrote meanwhile", async () => {
  const { server, post, texts } = await setUp();
  await post(1, "first");
  server.fail(UPDATE, FAULTS.secondaryRateLimit, { meanwhile: () => post(3, "newest") });
  await post(2, "delayed");
  expect(texts()).toEqual(["newest"]);
});

test("runs that race to create the comment leave one, with the newer text", async () => {
  const { post, texts } = await setUp();
  await Promise.all([post(1, "older"), post(2, "newer")]);
  expect(texts()).toEqual(["newer"]);
});

test("waits for the primary rate limit to reset", async () => {
  const { server, post, texts } = await setUp();
  server.fail("POST /graphql", FAULTS.rateLimit(0));
  await post(1, "posted");
  expect(texts()).toEqual(["posted"]);
});

test("gives up at once on a rate limit that lasts an hour, and does not call it a missing permission", async () => {
  const { server, post } = await setUp();
  server.fail(CREATE, FAULTS.rateLimit(3600));
  const error = await post(1, "text").catch((thrown) => thrown);
  expect(error.message).toContain("rate limit");
  expect(isForbidden(error)).toBe(false);
});

test("a cancel ends the wait for a rate limit", async () => {
  const cancel = new AbortController();
  const { server, post } = await setUp(cancel.signal);
  server.fail(CREATE, FAULTS.rateLimit(800), { meanwhile: () => setTimeout(() => cancel.abort(), 200) });
  await expect(post(1, "text")).rejects.toThrow(/abort/i);
});

test("a write that took effect before the server failed is not made twice", async () => {
  const { server, post, texts } = await setUp();
  server.fail(CREATE, FAULTS.badGateway, { afterEffect: true });
  await post(1, "once");
  expect(texts()).toEqual(["once"]);
  expect(server.requests.filter((request) => request.route === CREATE)).toHaveLength(1);
});

test("an older run's check run does not replace a newer one's on the same commit", async () => {
  const { pull, check } = await setUp();
  expect(await check(5, false)).toBe(true);
  expect(await check(4, true)).toBe(false);
  expect(pull.checkRuns.map((run) => run.conclusion)).toEqual(["failure"]);
});
