import { expect, test } from "vitest";
import { getUntrustedReason } from "../../src/github/context.ts";

const createPullRequestContext = (repo, login = "octocat") => ({
  payload: { pull_request: { user: { login }, head: { repo }, base: { repo: { id: 1 } } } },
});

test("only a pull request from the same repository is trusted", () => {
  expect(getUntrustedReason(createPullRequestContext({ id: 1 }))).toBeUndefined();
  expect(getUntrustedReason(createPullRequestContext({ id: 2 }))).toContain("fork");
  expect(getUntrustedReason(createPullRequestContext(null))).toContain("fork");
  expect(getUntrustedReason(createPullRequestContext({ id: 1 }, "dependabot[bot]"))).toContain("Dependabot");
});

test("a manual run is trusted for a commit, branch or tag, and not for a pull request's moving ref", () => {
  const refs = ["a".repeat(40), "topic", "refs/tags/v1", "", "refs/pull/7/head", "REFS/PULL/7/merge"];
  expect(refs.filter((ref) => getUntrustedReason({ payload: {} }, ref))).toEqual(refs.slice(-2));
});
