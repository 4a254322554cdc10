import { execFileSync } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ignoreNotFound, runGit, splitRecords } from "../src/git/git.ts";
import { getErrorMessage, UserError } from "../src/util/errors.ts";
import { VERSION } from "../src/util/version.ts";

const PLACEHOLDER = "OWNER/noisegate";
const PLACEHOLDER_REFS = /OWNER\/noisegate((?:\/[\w./-]+)?@v)\d+/g;
/** The paths in which `PLACEHOLDER` is replaced. docs/releasing.md documents the placeholder itself. */
const STAMPED = [".github", "README.md", "dist", "docs", "examples", "workflows", ":!docs/releasing.md"];
const MAJOR = VERSION.split(".")[0];
const [VERSION_TAG, MAJOR_TAG] = [`v${VERSION}`, `v${MAJOR}`];

const cwd = process.cwd();
const runInRepository = (...args: string[]): Promise<string> => runGit(args, { cwd });
const findCommit = (revision: string): Promise<string | undefined> =>
  ignoreNotFound(runInRepository("rev-parse", "--verify", "--quiet", `${revision}^{commit}`));

async function createRelease(options: { push: boolean; remote: string; repository?: string }): Promise<void> {
  if (await runInRepository("status", "--porcelain"))
    throw new UserError("Commit or stash your changes first.");
  if (!(await findCommit(`refs/tags/${VERSION_TAG}`))) {
    const repository = options.repository ?? (await getRemoteRepository(options.remote));
    if (!/^[\w.-]+\/[\w.-]+$/.test(repository)) throw new UserError("Write --repository as owner/name.");
    await runInRepository(
      "tag",
      "--annotate",
      "--message",
      `Noisegate ${VERSION}`,
      VERSION_TAG,
      await commitBuild(repository),
    );
  } else if ((await findCommit(`${VERSION_TAG}~2`)) !== (await findCommit("HEAD"))) {
    throw new UserError(
      `${VERSION_TAG} exists, and is of another commit. Raise the version in package.json.`,
    );
  }
  const tags = [VERSION_TAG];
  const refspecs = [`refs/tags/${VERSION_TAG}`];
  if (await isNewestOfMajor()) {
    await runInRepository("update-ref", `refs/tags/${MAJOR_TAG}`, `${VERSION_TAG}^{commit}`);
    tags.push(MAJOR_TAG);
    refspecs.push(`+refs/tags/${MAJOR_TAG}`);
  }
  if (options.push) await runInRepository("push", "--atomic", options.remote, ...refspecs);
  const next = options.push
    ? `and pushed to ${options.remote}`
    : "here only. To publish, run it again with --push";
  console.log(`Tagged ${tags.join(" and ")} ${next}.`);
}

async function getRemoteRepository(remote: string): Promise<string> {
  const url = (await ignoreNotFound(runInRepository("config", `remote.${remote}.url`))) ?? "";
  const repository = /^(?:(?:https?|ssh):\/\/[^/]+\/|[^/]+:)([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(url)?.[1];
  if (repository) return repository;
  throw new UserError(`The remote "${remote}" names no repository on GitHub. Give --repository owner/name.`);
}

/** Neither a pre-release nor a fix to an older minor version moves the tag that users follow. */
async function isNewestOfMajor(): Promise<boolean> {
  const tags = await runInRepository("tag", "--list", "--sort=-version:refname", `${MAJOR_TAG}.*`);
  return tags.split("\n").find((tag) => /^v\d+\.\d+\.\d+$/.test(tag)) === VERSION_TAG;
}

/**
 * Two commits on top of HEAD, made from a copy so that neither a branch nor the index changes. The first holds the bundles.
 * The second pins the reusable workflows to the first, since a commit cannot name itself.
 */
async function commitBuild(repository: string): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "noisegate-release-"));
  const env = {
    GIT_DIR: await runInRepository("rev-parse", "--absolute-git-dir"),
    GIT_INDEX_FILE: join(directory, "index"),
  };
  const runInCopy = (...args: string[]): Promise<string> =>
    runGit(args, { cwd: directory, env: { ...env, GIT_WORK_TREE: directory } });
  const createCommit = async (parent: string, message: string): Promise<string> => {
    await runInCopy("add", "--update");
    return runInCopy("commit-tree", "-p", parent, "-m", message, await runInCopy("write-tree"));
  };
  const rewriteFiles = async (
    paths: readonly string[],
    text: string,
    change: (content: string) => string,
  ): Promise<void> => {
    const files = await ignoreNotFound(
      runInCopy("grep", "-z", "-l", "--fixed-strings", text, "--", ...paths),
    );
    for (const file of splitRecords(files ?? "").map((name) => join(directory, name)))
      await writeFile(file, change(await readFile(file, "utf8")));
  };
  try {
    execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
    await runInCopy("read-tree", "HEAD");
    await runGit(["add", "--force", "dist"], { cwd, env });
    await runInCopy("checkout-index", "--all", "--index");
    await rewriteFiles(STAMPED, PLACEHOLDER, (content) =>
      content.replace(PLACEHOLDER_REFS, `${repository}$1${MAJOR}`).replaceAll(PLACEHOLDER, repository),
    );
    const built = await createCommit("HEAD", `Build ${VERSION_TAG}`);
    const floating = `uses: ${repository}@${MAJOR_TAG}`;
    await rewriteFiles([".github/workflows"], floating, (content) =>
      content.replaceAll(floating, `uses: ${repository}@${built} # ${VERSION_TAG}`),
    );
    return await createCommit(built, `Release ${VERSION_TAG}`);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

try {
  const options = {
    push: { type: "boolean", default: false },
    remote: { type: "string", default: "origin" },
    repository: { type: "string" },
  } as const;
  await createRelease(parseArgs({ options }).values);
} catch (error) {
  console.error(`release: ${getErrorMessage(error)}`);
  process.exitCode = 1;
}
