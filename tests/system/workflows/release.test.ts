import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { copyProject, RELEASED_AS } from "../../support/release.ts";

test("a release tags the bundles under the remote's name, leaves main alone, and pushes only when asked", async () => {
  const { root, remote, git, release, unpack, remove } = copyProject();
  onTestFinished(remove);
  const setVersion = (version: string, more = {}) => {
    const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    writeFileSync(join(root, "package.json"), JSON.stringify({ ...manifest, version, ...more }));
    git("commit", "--all", "--message", version);
  };
  const listPublishedRefs = () =>
    git("ls-remote", "--refs", remote)
      .split("\n")
      .filter(Boolean)
      .map((line) => line.split("\t")[1]);
  setVersion("2.1.0");
  const main = git("rev-parse", "main");

  writeFileSync(join(root, "draft"), "");
  await expect(release()).rejects.toThrow("Commit or stash");
  rmSync(join(root, "draft"));
  await release();
  expect([git("rev-parse", "HEAD"), git("status", "--porcelain"), git("ls-files", "dist")]).toEqual([
    main,
    "",
    "",
  ]);
  expect(listPublishedRefs()).toEqual([]);

  const files = unpack("v2");
  const readReleaseFile = (path: string) => readFileSync(join(files, path), "utf8");
  expect(execFileSync(join(files, "dist/cli.js"), ["--version"], { encoding: "utf8" })).toBe("2.1.0\n");
  expect(readReleaseFile("dist/THIRD-PARTY-NOTICES.txt")).toMatch(/^zod [\d.]+ \(MIT\)\n\nMIT License/m);
  expect(readReleaseFile("workflows/github/noisegate.yml")).toContain(
    `${RELEASED_AS}/.github/workflows/gate.yml@v2`,
  );
  const built = git("rev-parse", "v2~");
  expect(readReleaseFile(".github/workflows/gate.yml")).toContain(`uses: ${RELEASED_AS}@${built} # v2.1.0`);
  expect(git("diff", "--name-only", built, "v2", "--", "dist", "action.yml")).toBe("");
  expect(git("grep", "-l", "OWNER/noisegate", "v2", "--", ":!src").split("\n")).toEqual([
    "v2:docs/releasing.md",
    "v2:scripts/release.ts",
  ]);

  await release("--push");
  expect(listPublishedRefs()).toEqual(["refs/tags/v2", "refs/tags/v2.1.0"]);
  git("commit", "--allow-empty", "--message", "More");
  await expect(release()).rejects.toThrow("Raise the version");

  for (const [version, followed] of [
    ["2.10.0", "2.10.0"],
    ["2.9.1", "2.10.0"],
    ["2.11.0-rc.1", "2.10.0"],
  ]) {
    // Reuse the bundles of the first release.
    setVersion(version, { scripts: { release: "node scripts/release.ts", build: "true" } });
    await release("--push");
    expect(git("--git-dir", remote, "log", "-1", "--format=%s", "v2")).toBe(`Release v${followed}`);
  }
});
