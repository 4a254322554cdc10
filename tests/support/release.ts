import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "./paths.ts";
import { GIT_IDENTITY } from "./repository.ts";

export const RELEASED_AS = "acme/noisegate";

/** The current work tree, committed in a temporary repository with a bare remote. Call `remove` when done. */
export function copyProject() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "noisegate-release-")));
  const [root, remote] = [join(directory, "project"), join(directory, "remote.git")];
  const unpacked = mkdtempSync(join(tmpdir(), "noisegate-unpacked-"));
  const env = { ...process.env, ...GIT_IDENTITY };
  const runGitIn = (cwd, ...args) =>
    execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
  const runGit = (...args) => runGitIn(root, ...args);
  const files = runGitIn(
    ROOT,
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    ":!tests",
  ).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(root, file));
  runGit("init", "--quiet", "--initial-branch=main");
  runGit("add", "--all");
  runGit("commit", "--quiet", "--message=Copy");
  runGit("init", "--quiet", "--bare", remote);
  runGit("remote", "add", "origin", `git@github.invalid:${RELEASED_AS}.git`);
  runGit("remote", "set-url", "--push", "origin", remote);
  // Above the work tree, where Node finds it and git does not.
  symlinkSync(realpathSync(join(ROOT, "node_modules")), join(directory, "node_modules"));
  return {
    root,
    remote,
    git: runGit,
    /** Runs the release command. */
    release: (...args) =>
      promisify(execFile)("npm", ["run", "--silent", "release", "--", ...args], { cwd: root, env }),
    /**
     * A directory with the files of a tag or commit, as GitHub gives them to a runner: nothing is installed
     * above it.
     */
    unpack(revision: string) {
      const target = join(unpacked, revision);
      mkdirSync(target);
      runGit("archive", "--output", `${target}.tar`, revision);
      execFileSync("tar", ["-xf", `${target}.tar`, "-C", target]);
      return target;
    },
    remove() {
      for (const path of [directory, unpacked]) rmSync(path, { recursive: true, force: true });
    },
  };
}
