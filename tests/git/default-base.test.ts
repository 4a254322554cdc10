import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { resolveRevisions } from "../../src/experiment/build/sources.ts";
import { findTargetBranch } from "../../src/git/ci-revisions.ts";
import { Repository } from "../../src/git/repository.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";

afterEach(() => vi.unstubAllEnvs());

async function findBase(root: string, env = {}) {
  vi.unstubAllEnvs();
  for (const [name, value] of Object.entries({ CI: "", ...env })) vi.stubEnv(name, value);
  const repository = await Repository.open(root, join(createTempDirectory(), "store"));
  return (await resolveRevisions(repository, {}, () => {})).sides.base.commit;
}

function cloneShallowly(origin: { root: string }) {
  const root = join(createTempDirectory(), "clone");
  execFileSync("git", ["clone", "--quiet", "--depth=1", `file://${origin.root}`, root]);
  return root;
}

describe("a patch that is already on the default branch", () => {
  test("is compared with its parent, unless it has uncommitted changes", async () => {
    const project = createRepository({ code: "1" });
    const parent = project.commit({ code: "2" });
    const head = project.commit({ code: "3" });
    expect(await findBase(project.root)).toBe(parent);
    expect(await findBase(cloneShallowly(project))).toBe(parent);
    project.write({ code: "4" });
    expect(await findBase(project.root)).toBe(head);
  });

  test("is compared in CI with the commit before the push, and refused if that is unknown", async () => {
    const project = createRepository({ code: "1" });
    const before = project.commit({ code: "2" });
    project.commit({ code: "slow" });
    project.commit({ README: "harmless" });
    project.write({ "build.log": "untracked" });
    const event = join(createTempDirectory(), "event.json");
    writeFileSync(event, JSON.stringify({ before }));
    const push = { CI: "true", GITHUB_EVENT_NAME: "push", GITHUB_EVENT_PATH: event };
    expect(await findBase(project.root, push)).toBe(before);
    expect(await findBase(project.root, { CI: "true", CI_COMMIT_BEFORE_SHA: before })).toBe(before);
    const unknown = { CI: "true", CI_COMMIT_BEFORE_SHA: "0".repeat(40) };
    await expect(findBase(project.root, unknown)).rejects.toThrow("--base HEAD^");
  });

  test("is compared in CI with the first parent of a merge commit", async () => {
    const project = createRepository({ code: "1" });
    const before = project.commit({ code: "2" });
    project.git("switch", "--create", "topic");
    project.commit({ code: "3" });
    project.git("switch", "main");
    project.git("merge", "--no-ff", "--message=Merge", "topic");
    expect(await findBase(project.root, { CI: "true" })).toBe(before);
  });

  test("is refused in CI if it is the first commit", async () => {
    await expect(findBase(createRepository({ code: "1" }).root, { CI: "true" })).rejects.toThrow(
      "first commit",
    );
  });
});

test("a stacked pull request is compared with its target branch, which a shallow clone fetches", async () => {
  const origin = createRepository({ code: "1" });
  origin.git("switch", "--create", "parent");
  const target = origin.commit({ code: "2" });
  origin.git("switch", "--create", "child");
  origin.commit({ README: "1" });
  origin.commit({ README: "2" });
  const root = cloneShallowly(origin);
  expect(await findBase(root, { CI: "true", GITHUB_BASE_REF: "parent" })).toBe(target);
  await expect(findBase(root, { CHANGE_TARGET: "deleted" })).rejects.toThrow("CHANGE_TARGET");
});

test.each([
  [{ GITHUB_BASE_REF: "" }, undefined],
  [{ GITHUB_REF: "refs/heads/gh-readonly-queue/release/2/pr-7-0a1b2c" }, "release/2"],
  [{ CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "release/2" }, "release/2"],
  [{ SYSTEM_PULLREQUEST_TARGETBRANCH: "refs/heads/release/2" }, "release/2"],
  [{ TRAVIS_BRANCH: "release/2", TRAVIS_PULL_REQUEST: "7" }, "release/2"],
  [{ TRAVIS_BRANCH: "topic", TRAVIS_PULL_REQUEST: "false" }, undefined],
])("the target branch in %j is %s", (env, expected) => {
  expect(findTargetBranch(env)?.revision).toBe(expected);
});
