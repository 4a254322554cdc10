import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { writeFakeActions } from "./actions/fake-actions.ts";
import { TOKEN } from "./github/server.ts";
import {
  filterReachableLabels,
  findExcessPermissions,
  getJobPermissions,
  isTriggered,
} from "./github/workflow-rules.ts";
import { createTempDirectory, TOOLS } from "./paths.ts";
import { copyProject, RELEASED_AS } from "./release.ts";

/** Releases this project in a local repository, for `runWorkflow`. Make it in `beforeAll`, and `remove` it in `afterAll`. */
export async function releaseForAct() {
  const project = copyProject();
  await project.release();
  const tag = project.git("tag", "--list", "v[0-9]");
  const files = project.unpack(tag);
  const directory = join(files, ".github/workflows");
  const workflows = readdirSync(directory).map((name) => readFileSync(join(directory, name), "utf8"));
  const pins = [...workflows.join("\n").matchAll(/uses: ([\w-]+\/[\w-]+)[\w/-]*@([0-9a-f]{40})/g)];
  const fakeActions = join(files, "../fake-actions");
  writeFakeActions(fakeActions);
  const repositories = new Map(
    project
      .git("tag", "--list")
      .split("\n")
      .map((name) => [`${RELEASED_AS}@${name}`, files]),
  );
  for (const [, name, commit] of pins) {
    if (!repositories.has(`${name}@${commit}`))
      repositories.set(
        `${name}@${commit}`,
        name === RELEASED_AS ? project.unpack(commit) : join(fakeActions, name),
      );
  }
  return {
    repositories,
    /** A caller workflow of the release, parsed, so that a test can add inputs. */
    caller: (name: string) => parse(readFileSync(join(files, "workflows/github", name), "utf8")),
    /** Runs the released CLI in `cwd`, and rejects unless it exits with 0. */
    runCli: (cwd: string, ...args: string[]) =>
      promisify(execFile)(process.execPath, [join(files, "dist/cli.js"), ...args], { cwd }),
    remove: project.remove,
  };
}

/** The artifacts and caches that the runs of one repository share. */
export function createStore() {
  const directory = createTempDirectory();
  const listNames = (...path) =>
    existsSync(join(directory, ...path)) ? readdirSync(join(directory, ...path)) : [];
  return {
    directory,
    artifacts: (runId: number) => listNames("runs", `${runId}`),
    read: (runId: number, artifact: string, file: string) =>
      readFileSync(join(directory, "runs", `${runId}`, artifact, file), "utf8"),
    caches: () => listNames("caches"),
  };
}

/**
 * Runs a caller under act, on this machine and with no network. It needs the install groups `workflows` and `action`.
 * `origin` is the path of the repository that jobs check out; `github` is from `startGitHub`.
 *
 * act skips a job whose label is not in `labels`, and still exits 0, so assert on all of `jobs`: it has the result of
 * each job that really ran, by name. `getJobLog(job)` gives what one printed, though act can lose the last
 * lines of a step that fails. It adds the rules in github/workflow-rules.ts.
 */
export async function runWorkflow({
  release,
  caller,
  github,
  origin,
  event,
  payload,
  sha,
  ref,
  store = createStore(),
  runId = 100,
  labels = ["ubuntu-latest"],
  isPrivate = true,
  secrets = {},
  vars = {},
  env = {},
}) {
  const home = createTempDirectory();
  mkdirSync(join(home, "work"));
  if (!isTriggered(caller, event, payload)) return { code: 0, jobs: {}, log: "The event is not a trigger" };
  const { uses, permissions } = Object.values(caller.jobs).find((job) => job.uses);
  const called = loadCalledWorkflow(uses, { release, origin, sha, workDirectory: join(home, "work") });
  expect(findExcessPermissions(called, permissions)).toEqual([]);
  const reachableLabels = filterReachableLabels(labels, uses, payload.repository.owner.login);
  writeFileSync(join(home, "caller.yml"), stringify(caller));
  writeFileSync(join(home, "event.json"), JSON.stringify(payload));
  const jobEnv = {
    // A path that ends in /v3 means Enterprise Server, where all owners share one enterprise.
    GITHUB_API_URL: github.apiUrl.replace(/\/v3$/, ""),
    GITHUB_SERVER_URL: "https://github.invalid",
    GITHUB_REPOSITORY: payload.repository.full_name,
    GITHUB_REPOSITORY_OWNER: payload.repository.owner.login,
    GITHUB_RUN_ID: runId,
    GITHUB_RUN_ATTEMPT: 1,
    GITHUB_REF: ref,
    SHA_REF: sha,
    NOISEGATE_PROFILE: process.env.NOISEGATE_PROFILE,
    FAKE_ORIGIN: origin,
    FAKE_STORE: store.directory,
    FAKE_PRIVATE: isPrivate || "",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ENDPOINT_URL: "http://127.0.0.1:9",
    ...env,
  };
  const formatFlagPairs = (flag, entries) =>
    [...entries].flatMap(([name, value]) => [flag, `${name}=${value}`]);
  const args = [
    [event, "--json", "--workflows", join(home, "caller.yml"), "--eventpath", join(home, "event.json")],
    ["--action-offline-mode", "--no-skip-checkout", "--container-daemon-socket", "-"],
    ["--no-cache-server", "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"],
    reachableLabels.flatMap((label) => ["--platform", `${label}=-self-hosted`]),
    formatFlagPairs("--local-repository", release.repositories),
    formatFlagPairs("--secret", Object.entries({ GITHUB_TOKEN: TOKEN, ...secrets })),
    formatFlagPairs("--var", Object.entries(vars)),
    formatFlagPairs("--env", Object.entries(jobEnv)),
  ].flat();
  const child = spawn(join(TOOLS, "workflows/bin/act"), args, {
    cwd: join(home, "work"),
    stdio: ["ignore", "pipe", "pipe"],
    env: {
      PATH: `${join(TOOLS, "node24/bin")}:${process.env.PATH}`,
      HOME: home,
      ACT_DISABLE_VERSION_CHECK: "1",
      // With this set, act does not look for a Docker socket.
      DOCKER_HOST: `unix://${join(home, "no-docker")}`,
    },
  });
  onTestFinished(() => void child.kill());
  const [[code], ...outputs] = await Promise.all([
    once(child, "close"),
    text(child.stdout),
    text(child.stderr),
  ]);
  const lines = outputs
    .join("\n")
    .split("\n")
    .filter(Boolean)
    .map((line) => (line.startsWith('{"') ? JSON.parse(line) : { msg: line }))
    .filter(({ msg }) => !msg.startsWith("LocalRepositoryCache"))
    .map(({ jobID, matrix, ...line }) => ({
      ...line,
      name: [jobID, ...Object.values(matrix ?? {}).slice(0, 1)].join(" "),
    }));
  const formatLogLines = (some) => some.map(({ name, msg }) => `[${name}] ${msg.trimEnd()}`).join("\n");
  for (const [jobId, { steps }] of Object.entries(called.jobs)) {
    if (!lines.some(({ name, jobResult }) => name === jobId && jobResult)) continue;
    const granted = getJobPermissions(called, jobId, permissions);
    const commands = steps.map((step) => step.with?.command);
    if (commands.includes("stop")) expect(granted["id-token"], jobId).toBe("write");
    if (commands.includes("watch")) expect(granted.actions, jobId).toBe("read");
  }
  return {
    code,
    jobs: Object.fromEntries(lines.flatMap(({ name, jobResult }) => (jobResult ? [[name, jobResult]] : []))),
    log: formatLogLines(lines),
    getJobLog: (job: string) => formatLogLines(lines.filter(({ name }) => name === job)),
  };
}

/** Parses the workflow that `uses` names. A local one is taken from `sha`, and written where act reads it. */
function loadCalledWorkflow(uses: string, { release, origin, sha, workDirectory }) {
  if (!uses.startsWith("./")) {
    const [, repository, path, ref] = /^([^/]+\/[^/]+)\/(.+)@(.+)$/.exec(uses);
    return parse(readFileSync(join(release.repositories.get(`${repository}@${ref}`), path), "utf8"));
  }
  const content = execFileSync("git", ["show", `${sha}:${uses}`], { cwd: origin, encoding: "utf8" });
  mkdirSync(dirname(join(workDirectory, uses)), { recursive: true });
  writeFileSync(join(workDirectory, uses), content);
  return parse(content);
}
