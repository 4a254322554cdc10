import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { createStoredFiles, loadHistory, readAllFiles } from "../../src/commands/history/archive.ts";
import { openProject } from "../../src/commands/history/project.ts";
import { openBucketStore } from "../../src/ec2/history-store.ts";
import { startAws } from "../support/aws/moto.ts";
import { startCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createRepository } from "../support/repository.ts";
import { createMetric, createTestResult } from "../support/results.ts";
import { createNightlyRunEntry } from "../support/simulated-history.ts";

/** A clone whose remote is a separate git server, as on GitHub, so that killing a writer does not stop it. */
async function createServedRepository() {
  const served = createTempDirectory();
  const runGit = (...args) => execFileSync("git", args, { cwd: served, encoding: "utf8", stdio: "pipe" });
  runGit("init", "--bare", "--initial-branch=main");
  runGit("config", "uploadpack.allowFilter", "true");
  runGit("config", "uploadpackfilter.tree.maxDepth", "0");
  const daemon = [
    "daemon",
    "--inetd",
    "--export-all",
    "--enable=receive-pack",
    "--log-destination=none",
    served,
  ];
  let sent = 0;
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const child = spawn("git", daemon, { stdio: ["pipe", "pipe", "ignore"] });
    child.stdout.on("data", ({ length }) => {
      sent += length;
    });
    socket.on("error", () => child.stdin.end()).pipe(child.stdin.on("error", () => {}));
    child.stdout.pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const repository = createRepository({ "README.md": "" });
  repository.git("remote", "add", "origin", `git://127.0.0.1:${server.address().port}${served}`);
  return { cwd: repository.root, store: "branch:perf", repository, git: runGit, bytesSent: () => sent };
}

const STORES = {
  directory: async () => ({ cwd: createTempDirectory(), store: "history" }),
  branch: createServedRepository,
  async bucket() {
    const aws = await startAws();
    onTestFinished(aws.close);
    for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    return { cwd: createTempDirectory(), store: `s3://${aws.outputs.bucket}` };
  },
};

test.each(Object.keys(STORES))(
  "20 writers race for a %s, some are killed, and no finished result is lost",
  async (kind) => {
    const { cwd, store } = await STORES[kind]();
    const inputs = createTempDirectory();
    const startWriter = (writer: number, count: number) => {
      const names = Array.from({ length: count }, (_, index) => `writer ${writer} result ${index}`);
      for (const name of names)
        writeFileSync(
          join(inputs, name),
          JSON.stringify(createTestResult("pass", [createMetric(name, "pass")])),
        );
      const args = ["history", "record", "--store", store, ...names.map((name) => join(inputs, name))];
      return { names, ...startCli(args, { cwd, env: { TMPDIR: inputs } }) };
    };
    // The writers to be killed have many more files, so that they are killed mid-write.
    const victims = Array.from({ length: 6 }, (_, writer) => startWriter(writer, 40));
    const others = Array.from({ length: 14 }, (_, writer) => startWriter(6 + writer, 1));
    const alive = [...victims];
    for (const { ended } of others) ended.then(() => alive.pop()?.child.kill("SIGKILL"));
    const writers = await Promise.all(
      [...victims, ...others].map(async ({ names, ended }) => ({ names, ...(await ended) })),
    );
    expect(writers.filter(({ code }) => code !== 0 && code !== null)).toEqual([]);
    expect(writers.some(({ code }) => code === null)).toBe(true);

    const files = await readAllFiles((await openProject({ cwd, openBucket: openBucketStore, store })).store);
    const listNames = (directory) =>
      files
        .filter(({ path }) => path.startsWith(`v1/${directory}/`))
        .map(({ bytes }) => JSON.parse(gunzipSync(bytes)).metrics[0].name);
    const finished = writers.filter(({ code }) => code === 0).flatMap(({ names }) => names);
    expect(listNames("entries")).toEqual(expect.arrayContaining(finished));
    expect(listNames("results")).toEqual(expect.arrayContaining(listNames("entries")));
    expect((await startWriter(6, 1).ended).code).toBe(0);
    expect(
      await readAllFiles((await openProject({ cwd, openBucket: openBucketStore, store })).store),
    ).toHaveLength(files.length);
  },
);

test("adding to a branch downloads no earlier file, keeps the branch's other files, and leaves the clone alone", async () => {
  const { cwd, store: place, repository, git, bytesSent } = await createServedRepository();
  git("fetch", cwd, "main:perf");
  const { store } = await openProject({ cwd, openBucket: openBucketStore, store: place });
  const large = {
    path: "v1/results/2026/01/large.json.gz",
    bytes: crypto.getRandomValues(new Uint8Array(60_000)),
  };
  await store.add([large, ...createStoredFiles(createNightlyRunEntry(0, { "load/a": 1 }))]);
  const before = { bytes: bytesSent(), clone: repository.git("count-objects", "-v") };
  await store.add(createStoredFiles(createNightlyRunEntry(1, { "load/a": 2 })));
  expect((await loadHistory(store)).nights).toHaveLength(2);
  expect(bytesSent() - before.bytes).toBeLessThan(20_000);
  expect(git("ls-tree", "--name-only", "perf")).toBe("README.md\nv1\n");
  expect(repository.git("count-objects", "-v")).toBe(before.clone);
  git("fsck", "--strict");
});

test("adding to a branch downloads no more after years than after ten nightly runs", async () => {
  const measureBytesSent = async (count: number) => {
    const { cwd, store: place, git, bytesSent } = await createServedRepository();
    const { store } = await openProject({ cwd, openBucket: openBucketStore, store: place });
    const createRunFiles = (day: number) =>
      createStoredFiles(createNightlyRunEntry(day, { "load/a": day }, { commit: "a".repeat(40) }));
    await store.add(
      Array.from({ length: count }, (_, before) => createRunFiles(before < 10 ? before : -6 * before)).flat(),
    );
    git("repack", "-adb");
    const before = bytesSent();
    await store.add(createRunFiles(10));
    const bytes = bytesSent() - before;
    expect((await loadHistory(store)).nights).toHaveLength(count + 1);
    return bytes;
  };
  expect(await measureBytesSent(150)).toBeLessThan((await measureBytesSent(10)) + 500);
});

test.each(["true", "false"])(
  "a branch takes any file name and keeps a file that exists, where allowFilter is %s",
  async (allowed) => {
    const { cwd, store: place, git } = await createServedRepository();
    git("config", "uploadpack.allowFilter", allowed);
    const { store } = await openProject({ cwd, openBucket: openBucketStore, store: place });
    const [first, odd] = ["v1/a/first", 'v1/a/é "b"\\\nc'];
    await store.add([{ path: first, bytes: Buffer.from("old") }]);
    await store.add([first, odd].map((path) => ({ path, bytes: Buffer.from("new\r\n") })));
    expect([first, odd].map((path) => git("show", `perf:${path}`))).toEqual(["old", "new\r\n"]);
  },
);

test("a remote that refuses the push gives its reason", async () => {
  const { cwd, store, git } = await createServedRepository();
  git("config", "receive.hideRefs", "refs/heads/perf");
  const project = await openProject({ cwd, openBucket: openBucketStore, store });
  await expect(project.store.add(createStoredFiles(createNightlyRunEntry(0, {})))).rejects.toThrow(
    /deny updating a hidden ref/,
  );
});

test.each(["v1/entries/2026/02", "file"])(
  "a branch whose remote cannot read %s is an error",
  async (target) => {
    const { cwd, store: location, git } = await createServedRepository();
    const { store } = await openProject({ cwd, openBucket: openBucketStore, store: location });
    const files = [0, 40].flatMap((day) => createStoredFiles(createNightlyRunEntry(day, { "load/a": day })));
    await store.add(files);
    const objectId = git("rev-parse", `perf:${target === "file" ? files[1].path : target}`).trim();
    const gitDirectory = git("rev-parse", "--absolute-git-dir").trim();
    rmSync(join(gitDirectory, "objects", objectId.slice(0, 2), objectId.slice(2)));
    await expect(loadHistory(store)).rejects.toThrow(/git (fetch|read-tree) failed/);
  },
);

test("a bucket that cannot be listed is an error", async () => {
  const { cwd, store: location } = await STORES.bucket();
  const { store } = await openProject({ cwd, openBucket: openBucketStore, store: `${location}-absent` });
  await expect(loadHistory(store)).rejects.toMatchObject({ name: "NoSuchBucket" });
});
