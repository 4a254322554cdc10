import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { resolveRevisions, resolveSources, type SourceOptions } from "../../src/experiment/build/sources.ts";
import { checkOut } from "../../src/git/checkout.ts";
import { Repository } from "../../src/git/repository.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createRepository, openTestRepository } from "../support/repository.ts";
import { readRepositoryState } from "./state.ts";

async function checkOutSides(
  root: string,
  options: SourceOptions = {},
  workloads: string[] = [],
  policy = workloads,
) {
  const directory = createTempDirectory();
  const repository = await Repository.open(root, join(directory, "store"));
  const notes: string[] = [];
  const addNote = (text: string) => notes.push(text);
  const revisions = await resolveRevisions(repository, options, addNote);
  const sources = await resolveSources(repository, revisions, { patch: workloads, policy }, addNote);
  const files: Record<string, Record<string, string>> = {};
  for (const [side, source] of Object.entries(sources)) {
    const cwd = join(directory, side);
    await checkOut(repository, source, cwd, source.toClone);
    const find = [".", "-name", ".git*", "-prune", "-o", "-type", "f", "-printf", "%P\\n"];
    const paths = execFileSync("find", find, { cwd, encoding: "utf8" }).split("\n").filter(Boolean);
    files[side] = Object.fromEntries(paths.map((path) => [path, readFileSync(join(cwd, path), "utf8")]));
  }
  return { base: files.base, patch: files.patch, sources, notes, directory };
}

function cloneRepository(origin: { root: string }, ...flags: string[]) {
  const root = join(createTempDirectory(), "clone é");
  execFileSync("git", ["clone", "--quiet", ...flags, `file://${origin.root}`, root], { stdio: "pipe" });
  return openTestRepository(root);
}

function createRepositoryWithSubmodule() {
  const library = createRepository({ "lib.txt": "1" });
  const project = createRepository({ a: "1" });
  project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib");
  project.commit({});
  return project;
}

test("the patch holds staged, unstaged and new files but no ignored ones, and the repository is untouched", async () => {
  const project = createRepository({ staged: "1", edited: "1", deleted: "1", ".gitignore": "ignored" });
  project.write({ staged: "2" });
  project.git("add", "staged");
  project.write({ edited: "2", "new dir/né w": "2", ignored: "2" });
  rmSync(join(project.root, "deleted"));
  const before = readRepositoryState(project.root);
  const { base, patch, sources } = await checkOutSides(project.root);
  expect(base).toEqual({ staged: "1", edited: "1", deleted: "1" });
  expect(patch).toEqual({ staged: "2", edited: "2", "new dir/né w": "2" });
  expect(sources.patch.info.dirty).toBe(true);
  expect(readRepositoryState(project.root)).toBe(before);
});

test("the default base is the merge base, and a named one is taken as it is", async () => {
  const project = createRepository({ a: "fork" });
  project.git("tag", "--annotate", "v1", "--message", "v1");
  project.git("branch", "feature");
  project.commit({ a: "main moved on" });
  project.git("switch", "feature");
  project.commit({ a: "feature" });
  const { base, directory } = await checkOutSides(project.root);
  expect(base).toEqual({ a: "fork" });
  expect(openTestRepository(join(directory, "patch")).git("describe")).toMatch(/^v1-1-g/);
  expect((await checkOutSides(project.root, { base: "main" })).base).toEqual({ a: "main moved on" });
  expect((await checkOutSides(project.root, { base: "HEAD", patch: "v1" })).patch).toEqual({ a: "fork" });
  await expect(checkOutSides(project.root, { base: "mian" })).rejects.toThrow('"mian" names no commit');
});

test("a shallow clone of one branch gets its base from the remote, and stays as it was", async () => {
  const origin = createRepository({ a: "fork" });
  origin.git("switch", "--create", "feature");
  const earlier = origin.commit({ a: "earlier" });
  origin.commit({ a: "pushed" });
  origin.git("switch", "main");
  origin.commit({ a: "main moved on" });
  const clone = cloneRepository(origin, "--depth=1", "--branch=feature");
  clone.commit({ a: "not pushed" });
  const before = readRepositoryState(clone.root);
  expect((await checkOutSides(clone.root)).base).toEqual({ a: "fork" });
  expect((await checkOutSides(clone.root, { base: "HEAD~2" })).base).toEqual({ a: "earlier" });
  expect((await checkOutSides(clone.root, { base: earlier })).base).toEqual({ a: "earlier" });
  expect((await checkOutSides(clone.root, { base: "origin/main" })).base).toEqual({ a: "main moved on" });
  await expect(checkOutSides(clone.root, { base: "HEAD~9" })).rejects.toThrow("does not go that far back");
  expect(readRepositoryState(clone.root)).toBe(before);
});

test("a clone without blobs fetches those of the base", async () => {
  const origin = createRepository({ a: "old" });
  origin.commit({ a: "new" });
  origin.git("config", "uploadpack.allowFilter", "true");
  const clone = cloneRepository(origin, "--filter=blob:none");
  const before = readRepositoryState(clone.root);
  expect((await checkOutSides(clone.root, { base: "HEAD^" })).base).toEqual({ a: "old" });
  expect(readRepositoryState(clone.root)).toBe(before);
});

test("a linked work tree is measured, not the main one", async () => {
  const project = createRepository({ a: "1" });
  const linked = openTestRepository(join(createTempDirectory(), "linked"));
  project.git("worktree", "add", linked.root);
  linked.write({ a: "2" });
  expect(await checkOutSides(linked.root)).toMatchObject({ base: { a: "1" }, patch: { a: "2" } });
});

test("each side gets its own state of a submodule, uncommitted changes included", async () => {
  const project = createRepositoryWithSubmodule();
  openTestRepository(join(project.root, "lib")).commit({ "lib.txt": "2" });
  project.write({ "lib/more.txt": "3" });
  const before = readRepositoryState(project.root);
  const { base, patch } = await checkOutSides(project.root);
  expect(base).toEqual({ a: "1", "lib/lib.txt": "1" });
  expect(patch).toEqual({ a: "1", "lib/lib.txt": "2", "lib/more.txt": "3" });
  expect(readRepositoryState(project.root)).toBe(before);
});

test("a submodule that the patch removed is cloned for the base", async () => {
  const project = createRepositoryWithSubmodule();
  project.git("config", "protocol.file.allow", "always");
  project.git("rm", "lib");
  expect(await checkOutSides(project.root)).toMatchObject({ base: { "lib/lib.txt": "1" } });
});

test("a change to a submodule that is not checked out is refused, not measured as no change", async () => {
  const origin = createRepositoryWithSubmodule();
  openTestRepository(join(origin.root, "lib")).commit({ "lib.txt": "2" });
  origin.commit({});
  await expect(checkOutSides(cloneRepository(origin).root, { base: "HEAD^" })).rejects.toThrow(
    "submodule lib",
  );
});

test("both sides take the workload files from the patch", async () => {
  const project = createRepository({ code: "1", "bench/kept": "1", "bench/dropped": "1" });
  project.write({ code: "2", "bench/kept": "2", "bench/added": "2" });
  rmSync(join(project.root, "bench/dropped"));
  const { base, notes } = await checkOutSides(project.root, {}, ["bench"]);
  expect(base).toEqual({ code: "1", "bench/kept": "2", "bench/added": "2" });
  expect(notes.join()).toMatch(/changes workload files.*bench\/added/);
  await expect(checkOutSides(project.root, {}, ["bnech/*"])).rejects.toThrow("matches no file");
});

test.each(["--assume-unchanged", "--skip-worktree"])(
  "an edit to a file marked %s is measured",
  async (flag) => {
    const project = createRepository({ a: "1" });
    project.git("update-index", flag, "a");
    project.write({ a: "22" });
    expect((await checkOutSides(project.root)).patch).toEqual({ a: "22" });
  },
);

test("files that a sparse checkout omits stay in the patch", async () => {
  const project = createRepository({ a: "1", "far/b": "1" });
  project.git("sparse-checkout", "set", "near");
  expect((await checkOutSides(project.root)).patch).toEqual({ a: "1", "far/b": "1" });
});

test("during a merge of the default branch, its changes are not taken for the patch's", async () => {
  const project = createRepository({ a: "1" });
  project.git("branch", "topic");
  project.commit({ a: "2" });
  project.git("switch", "topic");
  project.commit({ b: "1" });
  project.git("merge", "--no-commit", "main");
  expect(await checkOutSides(project.root)).toMatchObject({ base: { a: "2" }, patch: { a: "2", b: "1" } });
});

test("a link by absolute path into the work tree leads to each side's own file", async () => {
  const project = createRepository({ "src/code": "1" });
  symlinkSync(join(project.root, "src"), join(project.root, "link"));
  project.commit({});
  project.write({ "src/code": "2" });
  const { directory } = await checkOutSides(project.root);
  const readThroughLink = (side: string) => readFileSync(join(directory, side, "link/code"), "utf8");
  expect([readThroughLink("base"), readThroughLink("patch")]).toEqual(["1", "2"]);
});

test("the user's hooks do not run", async () => {
  const project = createRepository({ a: "1" });
  project.write({ a: "2", ".git/hooks/post-index-change": "#!/bin/sh\ntouch hook-ran\n" });
  chmodSync(join(project.root, ".git/hooks/post-index-change"), 0o755);
  const before = readRepositoryState(project.root);
  await checkOutSides(project.root);
  expect(readRepositoryState(project.root)).toBe(before);
});

test("a relative link keeps its target when the process runs inside the work tree", async () => {
  const project = createRepository({ code: "root", "src/code": "nested" });
  symlinkSync("code", join(project.root, "src/link"));
  project.commit({});
  const spy = vi.spyOn(process, "cwd").mockReturnValue(project.root);
  const { directory } = await checkOutSides(project.root, { base: "HEAD" }).finally(() => spy.mockRestore());
  expect(readFileSync(join(directory, "patch/src/link"), "utf8")).toBe("nested");
});

test.each([
  ["widens", ["bench", "code", "plugin"]],
  ["narrows", []],
])("a patch that %s `workloads` does not change what the base takes from it", async (_, workloads) => {
  const project = createRepository({ code: "1", bench: "1" });
  project.write({ code: "2", bench: "2", plugin: "2" });
  const { base } = await checkOutSides(project.root, {}, workloads, ["bench"]);
  expect(base).toEqual({ code: "1", bench: "2" });
});

test("a workload that the patch renames is still a workload", async () => {
  const project = createRepository({ code: "1", "bench/load": "run the load" });
  project.git("mv", "bench", "benchmarks");
  project.write({ code: "2" });
  const { base, notes } = await checkOutSides(project.root, {}, ["benchmarks", "code"], ["bench"]);
  expect(base).toEqual({ code: "1", "benchmarks/load": "run the load" });
  expect(notes.join()).toContain("does not get its version of: code.");
});
