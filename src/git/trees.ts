import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { convertSettingsToEnvironment, ignoreNotFound, splitRecords } from "./git.ts";
import type { Repository } from "./repository.ts";
import { getHeadCommit } from "./revisions.ts";

/** Fixed, so that the same files give the same commit. */
const SNAPSHOT_IDENTITY: NodeJS.ProcessEnv = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((part) => [
    [`GIT_${part}_NAME`, "Noisegate"],
    [`GIT_${part}_EMAIL`, "noisegate@localhost"],
    [`GIT_${part}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

export function getTree(repository: Repository, commit: string): Promise<string> {
  return repository.runInStore(["rev-parse", `${commit}^{tree}`]);
}

/** Writes a tree object of the work tree's staged, unstaged and untracked files, submodules included and ignored files excluded. */
export async function snapshotWorkTree(repository: Repository): Promise<string> {
  const index = getTemporaryIndexPath(repository);
  const userIndex = await repository.runInWorkTree([
    "rev-parse",
    "--path-format=absolute",
    "--git-path",
    "index",
  ]);
  // Git compares file timestamps with the index's mtime to detect a change made just after the index was written.
  if (existsSync(userIndex)) await cp(userIndex, index, { preserveTimestamps: true });
  const lfsStorage = await ignoreNotFound(repository.runInWorkTree(["config", "lfs.storage"]));
  const env = {
    ...convertSettingsToEnvironment([
      ["core.splitIndex", "false"],
      ["core.safecrlf", "false"],
      // Git LFS keeps a copy of each file that it cleans, and installs its hooks. Git would run the user's.
      ["lfs.storage", resolve(repository.store, lfsStorage ?? "lfs")],
      ["core.hooksPath", join(repository.store, "hooks")],
    ]),
    GIT_INDEX_FILE: index,
    GIT_OBJECT_DIRECTORY: join(repository.store, "objects"),
  };
  await clearIndexFlags(repository, env);
  await repository.runInWorkTree(["add", "--all"], { env }).catch((error) => {
    throw new UserError(
      `Cannot snapshot the work tree: ${getErrorMessage(error)}\nFix the file that git names, or add it to .gitignore.`,
    );
  });
  const tree = await repository.runInWorkTree(["write-tree"], { env });
  const changed: string[] = [];
  for (const path of (await repository.listGitlinks(tree)).keys()) {
    const submodule = await repository.openSubmodule(path);
    if (!submodule) continue;
    const [head, files] = await Promise.all([getHeadCommit(submodule), snapshotWorkTree(submodule)]);
    if (files === (await getTree(submodule, head))) continue;
    const args = ["commit-tree", "--no-gpg-sign", "-p", head, "-m", "Uncommitted changes", files];
    changed.push(`160000 ${await submodule.runInStore(args, { env: SNAPSHOT_IDENTITY })}\t${path}`);
  }
  return withEntries(repository, tree, changed);
}

/** Git ignores edits to files flagged assume-unchanged or skip-worktree. Files that a sparse checkout omits keep their flag. */
async function clearIndexFlags(repository: Repository, env: NodeJS.ProcessEnv): Promise<void> {
  const flagged = splitRecords(await repository.runInWorkTree(["ls-files", "-v", "-z"], { env }))
    .filter((entry) => /^[hsS]/.test(entry))
    .filter((entry) => entry.startsWith("h") || existsSync(join(repository.root, entry.slice(2))));
  if (flagged.length === 0) return;
  const input = flagged.map((entry) => `${entry.slice(2)}\0`).join("");
  for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) {
    await repository.runInWorkTree(["update-index", flag, "-z", "--stdin"], { env, input });
  }
}

/** Whether `workTree`, a snapshot, differs from HEAD in more than untracked files. */
export async function hasTrackedChanges(repository: Repository, workTree: string): Promise<boolean> {
  const head = await getHeadCommit(repository);
  const changed = await repository.runInStore(["diff-tree", "-r", "-z", "--name-only", head, workTree]);
  const untracked = new Set(
    splitRecords(await repository.runInWorkTree(["ls-files", "-z", "--others", "--exclude-standard"])),
  );
  return splitRecords(changed).some((path) => !untracked.has(path));
}

/** Writes a copy of `tree` with `entries` applied. They have the format of `git update-index --index-info`, where mode 000000 removes a path. */
export async function withEntries(
  repository: Repository,
  tree: string,
  entries: readonly string[],
): Promise<string> {
  if (entries.length === 0) return tree;
  const env = { GIT_INDEX_FILE: getTemporaryIndexPath(repository) };
  await repository.runInStore(["read-tree", tree], { env });
  await repository.runInStore(["update-index", "-z", "--index-info"], {
    env,
    input: `${entries.join("\0")}\0`,
  });
  return repository.runInStore(["write-tree"], { env });
}

function getTemporaryIndexPath(repository: Repository): string {
  return join(repository.store, `index-${randomUUID()}`);
}
