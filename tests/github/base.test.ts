import { expect, test } from "vitest";
import { findBase, requireMeasurable } from "../../src/github/base.ts";
import { createOrigin } from "../support/github/workflow.ts";
import { createTempDirectory } from "../support/paths.ts";

/**
 * `master` has the commits `first`, `fork` and `tip`. The branch starts at `fork`, and adds `early` and
 * `head`.
 */
function createHistory() {
  const origin = createOrigin();
  const [first, fork] = [origin.commit({ a: "1" }), origin.commit({ a: "2" })];
  const tip = origin.commit({ a: "3" });
  origin.git("switch", "--create", "changes", fork);
  const [early, head] = [origin.commit({ b: "1" }), origin.commit({ b: "2" })];
  const merge = origin.merge(head);
  const findEventBase = (event, ref, sha, payload = {}, checkedOut = sha, isGated = undefined) =>
    findBase(
      {
        event,
        ref,
        sha,
        payload: { repository: { default_branch: "master" }, ...payload },
        temporaryDirectory: createTempDirectory(),
      },
      origin.checkOut(checkedOut),
      undefined,
      isGated,
    );
  return { origin, first, fork, tip, early, head, merge, baseOf: findEventBase };
}

test("a pull request's merge commit goes with its first parent, and its head with the merge base", async () => {
  const { fork, tip, head, merge, baseOf: findEventBase } = createHistory();
  const payload = { pull_request: { head: { sha: head }, base: { ref: "master" } } };
  expect(await findEventBase("pull_request", "", merge, payload)).toBe(tip);
  expect(await findEventBase("pull_request", "", merge, payload, head)).toBe(fork);
  await expect(findEventBase("pull_request", "", merge, payload, tip)).rejects.toThrow(
    "not this event's commit",
  );
});

test("a merge commit into the previous base branch is compared with the new one", async () => {
  const { origin, fork, early, head, baseOf: findEventBase } = createHistory();
  origin.git("branch", "stack", early);
  const pull_request = { head: { sha: head }, base: { ref: "master", sha: early } };
  const payload = { pull_request, changes: { base: {} } };
  expect(await findEventBase("pull_request", "", origin.merge(head, "stack"), payload)).toBe(fork);
});

test("a merge group is compared with the last gated commit", async () => {
  const { origin, fork, early, head, baseOf: findEventBase } = createHistory();
  const entry = origin.commit({ b: "3" });
  const payload = { merge_group: { base_sha: head, base_ref: "refs/heads/master" } };
  const getBase = (gated) =>
    findEventBase("merge_group", "", entry, payload, entry, async (commit) => gated.includes(commit));
  expect([await getBase([head, early]), await getBase([early]), await getBase([])]).toEqual([
    head,
    early,
    fork,
  ]);
});

test("a push to the default branch is measured whole, unless it was forced or the first", async () => {
  const { first, fork, tip, early, baseOf: findEventBase } = createHistory();
  const ref = "refs/heads/master";
  expect(await findEventBase("push", ref, tip, { before: first })).toBe(first);
  expect(await findEventBase("push", ref, tip, { before: early, forced: true })).toBe(fork);
  await expect(findEventBase("push", ref, first, { before: "0".repeat(40) })).rejects.toThrow("first commit");
});

test("a push to another branch is measured from where it left the default one", async () => {
  const { fork, early, head, baseOf: findEventBase } = createHistory();
  expect(await findEventBase("push", "refs/heads/changes", head, { before: early })).toBe(fork);
});

test("a manual run never compares a commit with itself", async () => {
  const { fork, tip, baseOf: findEventBase } = createHistory();
  expect(await findEventBase("workflow_dispatch", "refs/heads/master", tip)).toBe(fork);
  expect(await findEventBase("workflow_dispatch", "refs/tags/v1", tip)).toBe(fork);
});

test.each(["pull_request_target", "workflow_run"])("%s cannot measure", (event) => {
  expect(() => requireMeasurable({ event })).toThrow("command: publish");
});
