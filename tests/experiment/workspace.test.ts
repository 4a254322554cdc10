import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { openWorkspace } from "../../src/experiment/build/workspace.ts";
import { tryLockFile } from "../../src/util/file-lock.ts";
import { createTempDirectory, ROOT } from "../support/paths.ts";

beforeEach(() => void vi.stubEnv("NOISEGATE_CACHE", createTempDirectory()));
afterEach(() => vi.unstubAllEnvs());

const options = { onWait() {} };

test("a suspended process keeps its lock, and a killed one loses it at once", async () => {
  const path = join(createTempDirectory(), "lock");
  const script = `const { tryLockFile } = await import(process.argv[1]);
    globalThis.lock = await tryLockFile(process.argv[2]); console.log("locked"); process.stdin.resume();`;
  const child = spawn(process.execPath, ["-e", script, join(ROOT, "src/util/file-lock.ts"), path]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  child.kill("SIGSTOP");
  utimesSync(path, 0, 0);
  expect(await tryLockFile(path)).toBeUndefined();
  child.kill("SIGKILL");
  await once(child, "exit");
  await using lock = await tryLockFile(path);
  expect(lock).toBeDefined();
});

test("a second run waits until the first releases the workspace", async () => {
  const first = await openWorkspace("/project", options);
  const waiting = Promise.withResolvers();
  const opening = openWorkspace("/project", { onWait: waiting.resolve });
  await waiting.promise;
  await first.release();
  const second = await opening;
  expect(second.directory).toBe(first.directory);
  await second.release();
});

test("an old workspace is removed only while no run holds it", async () => {
  const old = await openWorkspace("/old", options);
  const existsAfterAnotherRun = async () => {
    utimesSync(old.directory, 0, 0);
    await (await openWorkspace("/other", options)).release();
    return existsSync(old.directory);
  };
  expect(await existsAfterAnotherRun()).toBe(true);
  await old.release();
  expect(await existsAfterAnotherRun()).toBe(false);
});

test("a cache that a symbolic link puts inside the work tree is refused", async () => {
  const [root, link] = [createTempDirectory(), join(createTempDirectory(), "link")];
  symlinkSync(root, link);
  vi.stubEnv("NOISEGATE_CACHE", join(link, "cache"));
  await expect(openWorkspace(root, options)).rejects.toThrow("inside the work tree");
  expect(existsSync(join(root, "cache"))).toBe(false);
});
