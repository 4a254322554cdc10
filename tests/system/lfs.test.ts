import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { readRepositoryState } from "../git/state.ts";
import { TOOLS } from "../support/paths.ts";
import { createRepository, SCRIPTED } from "../support/repository.ts";

beforeEach(() => {
  vi.stubEnv("PATH", `${join(TOOLS, "lfs/bin")}:${process.env.PATH}`);
  vi.stubEnv("no_proxy", "127.0.0.1");
});
afterEach(() => vi.unstubAllEnvs());

/** `cost` and `video` are LFS files, on a server that refuses every request as it does without credentials. */
async function createPrivateRepository(...installFlags: string[]) {
  const server = createServer((_, response) => response.writeHead(401).end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const project = createRepository({ "noisegate.yml": { tasks: { load: SCRIPTED } } });
  project.git("lfs", "install", "--local", ...installFlags);
  project.git("config", "lfs.url", `http://127.0.0.1:${server.address().port}/lfs`);
  project.git("lfs", "track", "cost", "video");
  project.commit({ cost: "100", video: "frames" });
  /** Removes the LFS object of a committed file, and returns its pointer. */
  const removeObject = (path: string) => {
    const pointer = `${project.git("show", `HEAD:${path}`)}\n`;
    const oid = /sha256:(\w+)/.exec(pointer)[1];
    rmSync(join(project.root, ".git/lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid));
    return pointer;
  };
  return { ...project, removeObject };
}

test.each([[[]], [["--skip-smudge"]]])(
  "an uncommitted LFS file is measured, and leaves no object or hook in the repository (%j)",
  async (installFlags) => {
    const project = await createPrivateRepository(...installFlags);
    project.write({ cost: "130" });
    rmSync(join(project.root, ".git/hooks"), { recursive: true });
    const before = readRepositoryState(project.root);
    const { result } = await project.run();
    expect(result.metrics).toMatchObject([{ base: 100, patch: 130, verdict: "regression" }]);
    expect(readRepositoryState(project.root)).toBe(before);
  },
);

test("an unavailable LFS file that the patch does not change stays a pointer, and is listed", async () => {
  const project = await createPrivateRepository();
  project.write({ video: project.removeObject("video"), cost: "130" });
  const { result } = await project.run();
  expect(result.metrics).toMatchObject([{ base: 100, patch: 130, verdict: "regression" }]);
  expect(result.notes.join()).toContain("the same pointer files: video.");
});

test("a changed LFS file whose base version is unavailable is an error that cannot be accepted as a broken base", async () => {
  const project = await createPrivateRepository();
  project.removeObject("video");
  project.write({ video: "other frames" });
  const { code, result } = await project.run();
  expect(code).toBe(2);
  expect(result.error.message).toContain("not available for the base: video. Run `git lfs fetch");
  expect(result.error.side).toBeUndefined();
});
