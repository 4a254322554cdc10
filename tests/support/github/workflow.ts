import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { parse } from "yaml";
import { createTempDirectory, ROOT, TOOLS } from "../paths.ts";
import { TOKEN } from "./server.ts";

const manifest = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));

/** Reads a recorded GitHub payload, whose commits a test then replaces. */
export function readRecordedPayload(event: string, action?: string) {
  const events = JSON.parse(readFileSync(join(TOOLS, "github-events.json"), "utf8"));
  return events.find(({ name }) => name === event).examples.find((example) => example.action === action);
}

/** Starts the bundled action as the runner does, under Node 24. Steps of one job share `temporaryDirectory`. */
export function startAction({
  github,
  event,
  payload,
  sha,
  cwd,
  ref = "",
  inputs = {},
  runId = 100,
  temporaryDirectory = createTempDirectory(),
  env = {},
}) {
  const directory = createTempDirectory();
  const files = { GITHUB_EVENT_PATH: JSON.stringify(payload), GITHUB_OUTPUT: "", GITHUB_STEP_SUMMARY: "" };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  const given = Object.entries(manifest.inputs).map(([name, input]) => [
    `INPUT_${name.toUpperCase()}`,
    inputs[name] ?? (name === "token" ? TOKEN : (input.default ?? "")),
  ]);
  const child = spawn(join(TOOLS, manifest.runs.using, "bin/node"), [join(ROOT, manifest.runs.main)], {
    cwd,
    stdio: ["ignore", "pipe", "pipe"],
    env: {
      PATH: process.env.PATH,
      HOME: directory,
      NOISEGATE_PROFILE: process.env.NOISEGATE_PROFILE,
      CI: "true",
      GITHUB_ACTIONS: "true",
      GITHUB_API_URL: github.apiUrl,
      GITHUB_SERVER_URL: "https://github.invalid",
      GITHUB_REPOSITORY: payload.repository.full_name,
      GITHUB_EVENT_NAME: event,
      GITHUB_SHA: sha,
      GITHUB_REF: ref,
      GITHUB_RUN_ID: `${runId}`,
      GITHUB_RUN_ATTEMPT: "1",
      RUNNER_TEMP: temporaryDirectory,
      ...Object.fromEntries(Object.keys(files).map((name) => [name, join(directory, name)])),
      ...Object.fromEntries(given),
      ...env,
    },
  });
  const readStepFile = (name) => readFileSync(join(directory, name), "utf8");
  const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
    ([[code], stdout, stderr]) => {
      const outputs = [...readStepFile("GITHUB_OUTPUT").matchAll(/^(.+)<<(.+)\n([\s\S]*?)\n\2$/gm)];
      return {
        code,
        log: stdout + stderr,
        summary: readStepFile("GITHUB_STEP_SUMMARY"),
        outputs: Object.fromEntries(outputs.map(([, name, , value]) => [name, value])),
      };
    },
  );
  return { child, ended };
}

/** A local repository on `master`, which serves as the GitHub remote. */
export function createOrigin() {
  const root = createTempDirectory();
  const runGitIn = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
      cwd,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  const runGit = (...args) => runGitIn(root, ...args);
  runGit("init", "--initial-branch=master");
  return {
    root,
    git: runGit,
    commit(files: Record<string, string>) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(root, name)), { recursive: true });
        writeFileSync(join(root, name), content);
      }
      runGit("add", "--all");
      runGit("commit", "--allow-empty", "--message=Change");
      return runGit("rev-parse", "HEAD");
    },
    /** The test merge that GitHub makes for a pull request. */
    merge(head: string, baseBranch = "master") {
      const branch = runGit("branch", "--show-current");
      runGit("switch", "--detach", baseBranch);
      runGit("merge", "--no-ff", "--message=Merge", head);
      runGit("update-ref", "refs/pull/2/merge", "HEAD");
      runGit("switch", branch);
      return runGit("rev-parse", "refs/pull/2/merge");
    },
    /** One commit and no history, as `actions/checkout` leaves it. */
    checkOut(commit: string) {
      const cwd = join(createTempDirectory(), "checkout");
      mkdirSync(cwd);
      runGitIn(cwd, "init");
      runGitIn(cwd, "remote", "add", "origin", `file://${root}`);
      runGitIn(cwd, "fetch", "--depth=1", "origin", commit);
      runGitIn(cwd, "switch", "--detach", commit);
      return cwd;
    },
  };
}
