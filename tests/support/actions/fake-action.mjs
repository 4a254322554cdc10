// Fakes of GitHub's actions for act, which has no network. Each does to directories what the real one does
// to GitHub's services, for the inputs that act.ts declares.
import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, join, matchesGlob, resolve } from "node:path";

const { env } = process;
const getInput = (name) => env[`INPUT_${name.toUpperCase()}`] ?? "";
const setOutput = (name, value) => appendFileSync(env.GITHUB_OUTPUT, `${name}=${value}\n`);
const runGit = (...args) => execFileSync("git", args, { cwd: env.GITHUB_WORKSPACE, stdio: "pipe" });
const getArtifactsDirectory = (run) => join(env.FAKE_STORE, "runs", run || env.GITHUB_RUN_ID);
const caches = join(env.FAKE_STORE, "caches");
const listNames = (directory) => (existsSync(directory) ? readdirSync(directory) : []);

export function checkout() {
  const depth = getInput("fetch-depth") || "1";
  runGit("init");
  runGit("remote", "add", "origin", `file://${env.FAKE_ORIGIN}`);
  if (depth === "0") runGit("fetch", "origin");
  runGit(
    "fetch",
    ...(depth === "0" ? [] : [`--depth=${depth}`]),
    "origin",
    getInput("ref") || env.GITHUB_SHA,
  );
  runGit("switch", "--detach", "FETCH_HEAD");
  // Without credentials, a private repository is out of reach from here on.
  if (getInput("persist-credentials") === "false" && env.FAKE_PRIVATE)
    runGit("remote", "set-url", "origin", "file:///no/credentials");
}

export function uploadArtifact() {
  const [path, target] = [getInput("path"), join(getArtifactsDirectory(), getInput("name"))];
  if (!existsSync(path)) {
    if (getInput("if-no-files-found") === "error") throw new Error(`No files were found at ${path}`);
    return;
  }
  if (existsSync(target) && getInput("overwrite") !== "true") throw new Error("The artifact exists already");
  rmSync(target, { recursive: true, force: true });
  cpSync(path, statSync(path).isDirectory() ? target : join(target, basename(path)), { recursive: true });
}

export function downloadArtifact() {
  const directory = getArtifactsDirectory(getInput("github-token") && getInput("run-id"));
  const path = resolve(env.GITHUB_WORKSPACE, getInput("path"));
  const names = getInput("name")
    ? [getInput("name")]
    : listNames(directory).filter((name) => matchesGlob(name, getInput("pattern") || "*"));
  const isFlat = names.length === 1 || getInput("merge-multiple") === "true";
  for (const name of names)
    cpSync(join(directory, name), isFlat ? path : join(path, name), { recursive: true });
  setOutput("download-path", path);
}

export function cacheSave() {
  mkdirSync(caches, { recursive: true });
  const paths = globSync(getInput("path"));
  if (paths.length > 0) execFileSync("tar", ["-cPf", join(caches, getInput("key")), ...paths]);
}

export function cacheRestore() {
  const prefixes = [getInput("key"), ...getInput("restore-keys").split("\n")].filter(Boolean);
  const key = listNames(caches).find((name) => prefixes.some((prefix) => name.startsWith(prefix)));
  if (!key) return;
  execFileSync("tar", ["-xPf", join(caches, key)]);
  setOutput("cache-matched-key", key);
}
