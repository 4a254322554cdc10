import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, TOOLS } from "../../support/paths.ts";

const BIN = join(TOOLS, "workflows/bin");
const listGitFiles = (...args) =>
  execFileSync("git", args, { cwd: ROOT, encoding: "utf8" }).split("\0").filter(Boolean);
const workflows = listGitFiles("ls-files", "-z", ".github/workflows", "workflows/github/*.yml");
const readProjectFile = (file: string) => readFileSync(join(ROOT, file), "utf8");
const SHELL_SHEBANG = /^#!.*\b(ba)?sh\b/;

function runLinter(tool: string, args: string[]) {
  // actionlint finds shellcheck on the path, and runs it over each `run` step.
  const env = { ...process.env, PATH: `${BIN}:${process.env.PATH}` };
  const { status, stdout, stderr, error } = spawnSync(join(BIN, tool), args, {
    cwd: ROOT,
    env,
    encoding: "utf8",
  });
  expect(status, error?.message ?? stdout + stderr).toBe(0);
}

test("actionlint finds nothing in any workflow or caller", () => {
  expect(workflows).toContain("workflows/github/noisegate.yml");
  runLinter("actionlint", workflows);
});

test("zizmor finds nothing in any workflow, caller or the action", () => {
  runLinter("zizmor", [
    "--offline",
    "--strict-collection",
    "--config",
    ".github/zizmor.yml",
    "action.yml",
    "workflows/setup-action/action.yml",
    ...workflows,
  ]);
});

test("shellcheck finds nothing in any shell script", () => {
  const scripts = listGitFiles("grep", "-z", "-l", "-I", "").filter(
    (file) => file.endsWith(".sh") || SHELL_SHEBANG.test(readProjectFile(file)),
  );
  expect(scripts).toContain(".ci/run");
  const hasShebang = (file: string) => readProjectFile(file).startsWith("#!");
  runLinter("shellcheck", ["--external-sources", ...scripts.filter(hasShebang)]);
  // The other scripts are passed to a shell as its command, so they have no shebang.
  runLinter("shellcheck", ["--shell=bash", ...scripts.filter((file) => !hasShebang(file))]);
});
