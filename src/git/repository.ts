import { existsSync } from "node:fs";
import { copyFile, mkdir, realpath, rm, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { isInsideDirectory } from "../util/paths.ts";
import {
  convertSettingsToEnvironment,
  type GitOptions,
  ignoreNotFound,
  readSettings,
  runGit,
  splitRecords,
} from "./git.ts";

/** The keys of the git settings that control access to remotes and the conversion of blobs to files. */
const INHERITED_SETTINGS =
  "^(remote|http|url|credential|filter|lfs|protocol)\\.|^core\\.(sshcommand|autocrlf|eol)$";

export async function findRoot(cwd: string): Promise<string> {
  try {
    return await runGit(["rev-parse", "--show-toplevel"], { cwd });
  } catch (error) {
    throw new UserError(
      `Run Noisegate inside a git work tree, with git installed. ${getErrorMessage(error)}`,
    );
  }
}

/** The path of the existing `file` relative to `root`. The absolute path `file` may reach `root` through a symbolic link. */
export async function getRootRelativePath(root: string, file: string): Promise<string> {
  const components = file.split("/");
  // Links inside the repository stay in the path, since each commit has its own.
  for (let count = 2; count <= components.length; count++) {
    const realPath = await realpath(components.slice(0, count).join("/"));
    if (isInsideDirectory(root, realPath)) return relative(root, join(realPath, ...components.slice(count)));
  }
  return relative(root, file);
}

/**
 * The user's repository, which is only read, and a private bare repository (the store) that shares its objects as alternates.
 * Fetched commits and snapshots go to the store, so the user's git state does not change.
 */
export class Repository {
  private readonly submodules = new Map<string, Promise<Repository>>();

  readonly root: string;
  readonly store: string;
  /** Variables that give a command in the store or a checkout the user's remotes, credentials and filters. */
  readonly settings: NodeJS.ProcessEnv;
  readonly objectFormat: string;
  private readonly signal: AbortSignal | undefined;

  private constructor(
    root: string,
    store: string,
    settings: NodeJS.ProcessEnv,
    objectFormat: string,
    signal?: AbortSignal,
  ) {
    this.root = root;
    this.store = store;
    this.settings = settings;
    this.objectFormat = objectFormat;
    this.signal = signal;
  }

  /** Replaces whatever is at `store`. */
  static async open(root: string, store: string, signal?: AbortSignal): Promise<Repository> {
    const [revParseOutput, settings] = await Promise.all([
      runGit(["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-object-format"], {
        cwd: root,
      }),
      readSettings(root, INHERITED_SETTINGS),
      rm(store, { recursive: true, force: true }),
    ]);
    const [gitDirectory = "", objectFormat = ""] = revParseOutput.split("\n");
    const repository = new Repository(
      root,
      store,
      convertSettingsToEnvironment(settings),
      objectFormat,
      signal,
    );
    await repository.initWithAlternates(store, gitDirectory, ["--bare", store]);
    return repository;
  }

  /** Initializes an empty repository with the objects (as alternates) and the shallow boundary of `sourceGitDirectory`. */
  async initWithAlternates(
    gitDirectory: string,
    sourceGitDirectory: string,
    initArgs: readonly string[],
  ): Promise<void> {
    await this.runInWorkTree([
      "init",
      "--quiet",
      "--template=",
      `--object-format=${this.objectFormat}`,
      ...initArgs,
    ]);
    await mkdir(join(gitDirectory, "objects/info"), { recursive: true });
    await writeFile(
      join(gitDirectory, "objects/info/alternates"),
      `${join(sourceGitDirectory, "objects")}\n`,
    );
    if (existsSync(join(sourceGitDirectory, "shallow")))
      await copyFile(join(sourceGitDirectory, "shallow"), join(gitDirectory, "shallow"));
  }

  /** Runs git in the user's work tree. The command must not write there. */
  runInWorkTree(args: readonly string[], options: Partial<GitOptions> = {}): Promise<string> {
    return runGit(args, { cwd: this.root, signal: this.signal, ...options });
  }

  runInStore(args: readonly string[], options: Partial<GitOptions> = {}): Promise<string> {
    const env = { ...this.settings, GIT_DIR: this.store, ...options.env };
    return runGit(args, { cwd: this.store, signal: this.signal, ...options, env });
  }

  /** Opens the submodule at `path`, or returns undefined if the user has not checked it out. */
  async openSubmodule(path: string): Promise<Repository | undefined> {
    const root = join(this.root, path);
    if (!existsSync(join(root, ".git"))) return undefined;
    const opened =
      this.submodules.get(path) ??
      Repository.open(root, join(this.store, "modules", encodeURIComponent(path)), this.signal);
    this.submodules.set(path, opened);
    return opened;
  }

  /** Reads the file at `path` in `treeish`, following symbolic links within that tree. Undefined if it does not exist. */
  async readFileAt(treeish: string, path: string): Promise<string | undefined> {
    const name = `${treeish}:${path}`;
    const objectInfo = await this.runInStore(["cat-file", "--batch-check", "--follow-symlinks"], {
      input: `${name}\n`,
    });
    // A broken link or a failed fetch must not be mistaken for a missing file.
    const blob =
      /^(\w+) blob /.exec(objectInfo)?.[1] ??
      (await ignoreNotFound(this.runInStore(["rev-parse", "--verify", "--quiet", name])));
    return blob && this.runInStore(["cat-file", "blob", blob]);
  }

  /** Maps the path of each submodule in `tree` to its commit. */
  async listGitlinks(tree: string): Promise<Map<string, string>> {
    const entries = splitRecords(await this.runInStore(["ls-tree", "-r", "-d", "-z", tree]));
    return new Map(
      entries.flatMap((entry) => {
        const [, commit, path] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
        return commit && path ? [[path, commit]] : [];
      }),
    );
  }
}
