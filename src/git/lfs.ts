import { existsSync } from "node:fs";
import { lstat, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { convertSettingsToEnvironment, splitRecords } from "./git.ts";
import type { Repository } from "./repository.ts";

/** A file that a checkout holds as a Git LFS pointer, because its content is not available. */
export interface LfsPointer {
  readonly path: string;
  readonly oid: string;
}

/** From the Git LFS specification. */
const MAX_POINTER_BYTES = 1024;
const POINTER =
  /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(?:.*\r?\n)*?oid sha256:([0-9a-f]{64})/;

/** The environment for git commands that write into `checkout`. An object that cannot be downloaded stays a pointer. */
export function getCheckoutEnvironment(repository: Repository, checkout: string): NodeJS.ProcessEnv {
  return {
    ...convertSettingsToEnvironment([["lfs.skipDownloadErrors", "true"]], repository.settings),
    GIT_WORK_TREE: checkout,
    GIT_INDEX_FILE: join(checkout, ".git/index"),
  };
}

/**
 * Returns the pointers that remain in `checkout`. A user who has turned off smudging and fetches files with
 * `git lfs pull` first gets the content of each file that is not a pointer in the work tree.
 */
export async function resolveLfsPointers(repository: Repository, checkout: string): Promise<LfsPointer[]> {
  const env = getCheckoutEnvironment(repository, checkout);
  const listed = await repository.runInStore(["ls-files", "-z", "--", ":(attr:filter=lfs)"], {
    cwd: checkout,
    env,
  });
  const pointers = await findPointers(checkout, splitRecords(listed));
  const paths = pointers.map(({ path }) => path);
  const unfetched = new Set((await findPointers(repository.root, paths)).map(({ path }) => path));
  const pulled = paths.filter((path) => !unfetched.has(path) && existsSync(join(repository.root, path)));
  if (pulled.length === 0) return pointers;

  const smudging = convertSettingsToEnvironment(
    [
      ["filter.lfs.process", "git-lfs filter-process"],
      ["lfs.fetchInclude", ""],
      ["lfs.fetchExclude", ""],
    ],
    env,
  );
  // Git does not rewrite a file that matches the index.
  for (const path of pulled) await rm(join(checkout, path));
  await repository.runInStore(["checkout-index", "--index", "-z", "--stdin"], {
    cwd: checkout,
    env: { ...smudging, GIT_LFS_SKIP_SMUDGE: "0" },
    input: `${pulled.join("\0")}\0`,
  });
  return findPointers(checkout, paths);
}

async function findPointers(directory: string, paths: readonly string[]): Promise<LfsPointer[]> {
  const pointers: LfsPointer[] = [];
  for (const path of paths) {
    const file = join(directory, path);
    const stats = await lstat(file).catch(() => undefined);
    if (!stats?.isFile() || stats.size >= MAX_POINTER_BYTES) continue;
    const oid = POINTER.exec(await readFile(file, "utf8"))?.[1];
    if (oid) pointers.push({ path, oid });
  }
  return pointers;
}
