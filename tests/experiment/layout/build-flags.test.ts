import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { createCompilerAlignmentPrefix } from "../../../src/experiment/layout/c-alignment.ts";
import { mergeLinkerFlags } from "../../../src/experiment/layout/go-linker-flags.ts";
import { createRustAlignmentPrefix } from "../../../src/experiment/layout/rust-alignment.ts";
import { createTempDirectory } from "../../support/paths.ts";

/** A directory with the program `name`, which prints its name and arguments. */
function createEchoProgram(name) {
  const directory = createTempDirectory();
  writeFileSync(join(directory, name), `#!/bin/sh\necho ${name} "$@"\n`, { mode: 0o755 });
  return directory;
}

function runShell(script, env) {
  return execFileSync("sh", ["-c", script], { env, encoding: "utf8" }).trim();
}

test.each([
  ["", []],
  ["-tags=fast -ldflags=-s", ["-ldflags=-funcalign=64 -s"]],
  ["'-ldflags=-X main.version=1' -race", ["-ldflags=-funcalign=64 -X main.version=1"]],
  [
    '"--ldflags=all=-X a.b=c" -ldflags=-funcalign=32',
    ["-ldflags=all=-funcalign=64 -X a.b=c", "-ldflags=-funcalign=64 -funcalign=32"],
  ],
])("keeps the linker flags of GOFLAGS=%s", (goflags, expected) => {
  expect(mergeLinkerFlags(goflags, ["-funcalign=64"])).toEqual(["-ldflags=-funcalign=64", ...expected]);
});

test("adds alignment to a C++ compiler's own arguments, only for a harness", async () => {
  const PATH = `${createEchoProgram("g++-99")}:/usr/bin:/bin`;
  const compileTask = async (task) => {
    const config = parseConfig(JSON.stringify({ tasks: { task } }), "noisegate.yml");
    const prefix = await createCompilerAlignmentPrefix(
      config,
      PATH,
      join(createTempDirectory(), "it's here"),
    );
    return runShell(`${prefix}g++-99 -O2 a.cc`, { PATH });
  };
  expect(await compileTask({ harness: "google-benchmark", programs: "a" })).toBe(
    "g++-99 -falign-functions=64 -O2 a.cc",
  );
  expect(await compileTask({ run: "./a" })).toBe("g++-99 -O2 a.cc");
});

test("adds alignment to rustc's arguments, through the user's own wrapper", async () => {
  const PATH = `${createEchoProgram("rustc")}:${createEchoProgram("sccache")}:/usr/bin:/bin`;
  const script = `${await createRustAlignmentPrefix(createTempDirectory())}"$RUSTC_WRAPPER" rustc -O`;
  const expected = "rustc -O -Cllvm-args=-align-all-functions=6";
  expect(runShell(script, { PATH })).toBe(expected);
  expect(runShell(script, { PATH, RUSTC_WRAPPER: "sccache" })).toBe(`sccache ${expected}`);
});
