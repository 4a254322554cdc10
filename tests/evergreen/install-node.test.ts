import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import installNode from "../../src/evergreen/install-node.sh?raw";
import { createTempDirectory } from "../support/paths.ts";

test.each([
  ["has libatomic", "true", "v26.0.0 0"],
  ["lacks libatomic", 'test -f "$LD_LIBRARY_PATH/libatomic.so.1"', "v26.0.0 1"],
])("Node 22 is replaced on a host that %s", (_, loaderCheck, expectedOutput) => {
  const [home, source] = [createTempDirectory(), createTempDirectory()];
  writeFileSync(join(home, "node"), "#!/bin/sh\necho v22.0.0\n", { mode: 0o755 });
  writeFileSync(join(source, "node-26"), `#!/bin/sh\n${loaderCheck} && echo v26.0.0\n`, { mode: 0o755 });
  writeFileSync(join(source, "libatomic.so.1"), "");
  const options = { env: { HOME: home, PATH: `${home}:/usr/bin:/bin` }, encoding: "utf8" };
  const input = execFileSync("tar", ["-cf", "-", "node-26", "libatomic.so.1"], { cwd: source });
  expect(
    spawnSync("bash", ["-c", installNode, "install-node", "node-26"], { ...options, input }).status,
  ).toBe(0);
  const script = ". ~/.profile; echo $(node --version) $(env | grep -c ^LD_LIBRARY_PATH=)";
  expect(execFileSync("bash", ["-c", script], options).trim()).toBe(expectedOutput);
});
