import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { redirectCommand } from "../../src/agent/redirection.ts";
import { createTempDirectory } from "../support/paths.ts";

let root: string;
let checkout: string;

beforeEach(() => {
  [root, checkout] = [createTempDirectory(), createTempDirectory()];
  for (const path of [
    `${root}/src`,
    `${checkout}/src`,
    `${root}/corpus`,
    `${root}/data`,
    `${checkout}/data`,
  ]) {
    mkdirSync(path);
  }
});

function redirectToCheckout(command, env = {}, tools = []) {
  return redirectCommand({ command, env }, checkout, {
    workTreePaths: [root],
    sharedDirectories: ["data"],
    tools,
  });
}

const expandPlaceholders = (text) => text.replaceAll("ROOT", root).replaceAll("OWN", checkout);

test.each([
  ["ROOT", "OWN"],
  ["ROOT/src/", "OWN/src/"],
  ["-IROOT/src -DX=ROOT/not-built-yet", "-IOWN/src -DX=OWN/not-built-yet"],
  ["ROOT/src/*.js", "OWN/src/*.js"],
  ["ROOT/corpus ROOT/corpus/*.bin ROOT/data", "ROOT/corpus ROOT/corpus/*.bin ROOT/data"],
  ["ROOT-data /mntROOT ROOT/../sibling", "ROOT-data /mntROOT ROOT/../sibling"],
])("%s becomes %s in a variable and in a command", (text, expected) => {
  expect(redirectToCheckout(expandPlaceholders(text), { VALUE: expandPlaceholders(text) })).toEqual({
    command: expandPlaceholders(expected),
    env: { VALUE: expandPlaceholders(expected) },
  });
});

test("a search path tries the checkout first, and a container's path is unchanged", () => {
  const command = `docker run -v .:${root} image`;
  expect(redirectToCheckout(command, { HOME: root, LD_LIBRARY_PATH: `/lib::${root}/corpus` })).toEqual({
    command,
    env: { HOME: root, LD_LIBRARY_PATH: `/lib::${checkout}/corpus:${root}/corpus` },
  });
});

test.each(["/shared/target", "../target"])(
  "CARGO_TARGET_DIR=%s moves into the checkout",
  (CARGO_TARGET_DIR) => {
    expect(redirectToCheckout("", { CARGO_TARGET_DIR }).env).toEqual({
      CARGO_TARGET_DIR: join(checkout, "target"),
    });
  },
);

test("GOBIN moves into the checkout, in commands and on PATH too", () => {
  const bin = join(checkout, ".noisegate-side/bin");
  expect(
    redirectToCheckout("/shared/bin/app", { GOBIN: "/shared/bin", PATH: "/bin" }, ["go-install"]),
  ).toEqual({
    command: `${bin}/app`,
    env: { GOBIN: bin, PATH: `${bin}:/bin` },
  });
});
