import { existsSync } from "node:fs";
import { readlink, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { isInsideDirectory } from "../util/paths.ts";
import { splitRecords } from "./git.ts";
import { getCheckoutEnvironment, type LfsPointer, resolveLfsPointers } from "./lfs.ts";
import type { Repository } from "./repository.ts";
import { resolveCommit } from "./revisions.ts";
import { getTree } from "./trees.ts";

export interface Source {
  readonly commit: string;
  /** The tree object to check out. It differs from the commit's if uncommitted changes or workloads are overlaid. */
  readonly tree: string;
}

/**
 * Writes `tree` into an empty `directory`, as a separate repository so that builds can ask git for a version.
 * A submodule that the user has not checked out stays empty, unless it is in `toClone`.
 * Returns the Git LFS files whose content is not available.
 */
export async function checkOut(
  repository: Repository,
  { commit, tree }: Source,
  directory: string,
  toClone: readonly string[] = [],
): Promise<LfsPointer[]> {
  const gitDirectory = join(directory, ".git");
  await repository.initWithAlternates(gitDirectory, repository.store, [directory]);
  const tags = await repository.runInWorkTree([
    "for-each-ref",
    "--format=%(objectname) %(refname)",
    "refs/tags",
  ]);
  if (tags) await writeFile(join(gitDirectory, "packed-refs"), `${tags}\n`);
  await writeFile(join(gitDirectory, "HEAD"), `${commit}\n`);
  await repository.runInStore(["read-tree", "-u", "--reset", "--no-recurse-submodules", tree], {
    cwd: directory,
    env: getCheckoutEnvironment(repository, directory),
  });
  const pointers = await resolveLfsPointers(repository, directory);
  await redirectLinks(repository, tree, directory);
  for (const [path, submoduleCommit] of await repository.listGitlinks(tree)) {
    const submodule = await repository.openSubmodule(path);
    if (submodule) {
      await resolveCommit(submodule, submoduleCommit);
      const nested = await checkOut(
        submodule,
        { commit: submoduleCommit, tree: await getTree(submodule, submoduleCommit) },
        join(directory, path),
      );
      pointers.push(...nested.map((pointer) => ({ ...pointer, path: join(path, pointer.path) })));
    } else if (toClone.includes(path)) {
      await repository.runInWorkTree(["submodule", "update", "--init", "--recursive", "--", path], {
        cwd: directory,
        env: repository.settings,
      });
    }
  }
  return pointers;
}

/** Restores the tracked files of `checkout` that match `pathspecs`, which need not match any. */
export async function restoreFiles(
  repository: Repository,
  checkout: string,
  pathspecs: readonly string[],
): Promise<void> {
  if (pathspecs.length === 0) return;
  const options = { cwd: checkout, env: getCheckoutEnvironment(repository, checkout) };
  const input = await repository.runInStore(["ls-files", "-z", "--", ...pathspecs], options);
  await repository.runInStore(["checkout-index", "--force", "--index", "-z", "--stdin"], {
    ...options,
    input,
  });
  await resolveLfsPointers(repository, checkout);
}

/** Retargets absolute symbolic links into the work tree, which would give both sides the patch's version of a file. */
async function redirectLinks(repository: Repository, tree: string, directory: string): Promise<void> {
  for (const entry of splitRecords(await repository.runInStore(["ls-tree", "-r", "-z", tree]))) {
    if (!entry.startsWith("120000 ")) continue;
    const link = join(directory, entry.slice(entry.indexOf("\t") + 1));
    // Under core.symlinks=false, a link is checked out as a regular file.
    const target = await readlink(link).catch(() => "");
    if (!isAbsolute(target) || !isInsideDirectory(repository.root, target)) continue;
    const localTarget = join(directory, relative(repository.root, target));
    if (!existsSync(localTarget)) continue;
    await rm(link);
    await symlink(relative(dirname(link), localTarget) || ".", link);
  }
}
