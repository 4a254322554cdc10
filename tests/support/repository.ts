import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import type { Result } from "../../src/result/result.ts";
import { startCli } from "./cli.ts";
import { createTempDirectory } from "./paths.ts";

/** Text, or an object to write as YAML. */
export type Files = Record<string, string | object>;

export const GIT_IDENTITY = {
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/**
 * Creates a real repository with `files` committed on main. Its commands get `$OUT`, a directory outside both
 * sides.
 */
export function createRepository(files: Files) {
  const repository = openTestRepository(join(createTempDirectory(), "project"));
  mkdirSync(repository.root);
  repository.git("init", "--quiet", "--initial-branch=main");
  repository.commit(files);
  return repository;
}

export function openTestRepository(root: string) {
  const out = createTempDirectory();
  const env = { NOISEGATE_CACHE: createTempDirectory(), OUT: out };
  const runGit = (...args: string[]) =>
    execFileSync("git", args, {
      cwd: root,
      encoding: "utf8",
      env: { ...process.env, ...GIT_IDENTITY },
      stdio: "pipe",
    }).trim();
  const writeFiles = (files: Files) => {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), typeof content === "string" ? content : stringify(content));
    }
  };
  const commitFiles = (files: Files, message = "Change") => {
    writeFiles(files);
    runGit("add", "--all");
    runGit("commit", "--quiet", "--allow-empty", "--message", message);
    return runGit("rev-parse", "HEAD");
  };
  /** Starts `noisegate run`. */
  const startRun = (args: string[] = [], moreEnv: NodeJS.ProcessEnv = {}) => {
    const json = join(createTempDirectory(), "result.json");
    const { child, ended } = startCli(["run", "--json", json, ...args], {
      cwd: root,
      env: { ...env, ...moreEnv },
    });
    const readJson = () => (existsSync(json) ? JSON.parse(readFileSync(json, "utf8")) : undefined) as Result;
    return { child, ended: ended.then((exit) => ({ ...exit, result: readJson() })) };
  };
  const runGate = (...parameters: Parameters<typeof startRun>) => startRun(...parameters).ended;
  /** The lines that commands have appended to `$OUT/<name>`. */
  const readOutputLines = (name: string) =>
    existsSync(join(out, name)) ? readFileSync(join(out, name), "utf8").split("\n").filter(Boolean) : [];
  return {
    root,
    out,
    env,
    git: runGit,
    write: writeFiles,
    commit: commitFiles,
    start: startRun,
    run: runGate,
    lines: readOutputLines,
  };
}

/** A command that reports, as the metric `cost`, the value of a shell expression. */
export function createReportCommand(expression: string) {
  return `echo "[{\\"name\\": \\"cost\\", \\"value\\": ${expression}, \\"unit\\": \\"ms\\"}]"`;
}

/** A task whose metric is the number in the file `cost`, so that its verdict does not depend on the machine. */
export const SCRIPTED = { run: createReportCommand("$(cat cost)"), format: "json" };

/** Config keys for exactly one round, however long it takes: under `inconclusive: pass`, the budget aborts none. */
export const ONE_ROUND = { budget: "1ms", inconclusive: "pass" };
