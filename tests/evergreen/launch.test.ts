import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { VERSION } from "../../src/util/version.ts";
import { PLUGIN } from "../support/evergreen/evergreen.ts";
import { createTempDirectory } from "../support/paths.ts";

const RELEASE = `node-v26.0.0-linux-${process.arch}`;

function writeScript(path: string, script: string) {
  mkdirSync(join(path, ".."), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** A host whose Node is too old, and a mirror on disk whose Node is this one. */
function createHost() {
  const [workdir, old, mirror, temporary] = [
    createTempDirectory(),
    createTempDirectory(),
    createTempDirectory(),
    createTempDirectory(),
  ];
  writeScript(join(old, "node"), "echo v24.11.0");
  const cwd = join(mirror, "latest-v26.x");
  writeScript(join(cwd, RELEASE, "bin/node"), `exec ${process.execPath} "$@"`);
  execFileSync("bash", ["-c", `tar -czf ${RELEASE}.tar.gz ${RELEASE} && sha256sum *.gz > SHASUMS256.txt`], {
    cwd,
  });
  const runLauncher = (more = {}) => {
    const env = {
      PATH: `${old}:${process.env.PATH}`,
      TMPDIR: temporary,
      noisegate_node_mirror: `file://${mirror}`,
      ...more,
    };
    return spawnSync("bash", [join(PLUGIN, "launch.sh"), "--version"], {
      cwd: workdir,
      env,
      encoding: "utf8",
    });
  };
  return { launch: runLauncher, releases: cwd, temporary };
}

test("a host without a recent Node downloads one, once, and the CLI leaves no temporary file", () => {
  const { launch, releases, temporary } = createHost();
  expect(launch().stdout).toMatch(new RegExp(`Downloading.*\n${VERSION}\n`));
  rmSync(releases, { recursive: true });
  expect(launch().stdout).toBe(`${VERSION}\n`);
  expect(readdirSync(temporary)).toEqual([]);
});

test("a download with the wrong checksum is not run", () => {
  const { launch, releases } = createHost();
  writeFileSync(join(releases, "SHASUMS256.txt"), `${"0".repeat(64)}  ${RELEASE}.tar.gz\n`);
  for (const _ of ["first", "again"])
    expect(launch()).toMatchObject({ status: 2, stderr: expect.stringContaining("wrong checksum") });
});

test("the Node that is named is the one used, and one that does not run is an error", () => {
  const { launch } = createHost();
  expect(launch({ noisegate_node: process.execPath }).stdout).toBe(`${VERSION}\n`);
  expect(launch({ noisegate_node: "/no/node" })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("/no/node does not run here"),
  });
});

test("a Node that lacks a shared library fails with the loader's error and the package to install", () => {
  const node = join(createTempDirectory(), "node");
  writeScript(node, "echo 'libatomic.so.1: cannot open shared object file' >&2; exit 127");
  expect(createHost().launch({ noisegate_node: node })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/libatomic.so.1: cannot open.*libatomic1/),
  });
});

test("a noisegate_bucket_region that differs from the functions' literal region fails immediately", () => {
  const runLauncher = (region) =>
    createHost().launch({ noisegate_node: process.execPath, noisegate_bucket_region: region });
  expect(runLauncher("us-east-1").status).toBe(0);
  expect(runLauncher("eu-west-1")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/functions.yml is us-east-1.*Change it to eu-west-1/),
  });
});
