import { mkdir, readdir, stat, statfs } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { removeDirectory } from "../../util/directories.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { tryLockFile } from "../../util/file-lock.ts";
import { hashText } from "../../util/hash.ts";
import { isInsideDirectory, resolveLinks } from "../../util/paths.ts";
import { waitForAll } from "../../util/promises.ts";

const MAX_RUN_LOGS = 10;
const MAX_UNUSED_DAYS = 14;
const LOCK_POLL_INTERVAL_MS = 250;
/** Less free space counts as a full disk. It is above zero because the failed write may have freed some. */
const MIN_FREE_BYTES = 1e6;
/** The subdirectories of a workspace that persist between runs. */
const PERSISTENT_DIRECTORIES = ["runs", "builds", "cargo"];

/** The directory, outside the work tree, where one repository's sides are built and measured. One run locks it at a time. */
export interface Workspace {
  readonly directory: string;
  /** The directory for this run's logs and samples. */
  readonly logs: string;
  /** Has `release` leave the checkouts in place, as the option `keep` does. */
  keepCheckouts(): void;
  release(): Promise<void>;
}

export interface WorkspaceOptions {
  readonly logs?: string;
  /** Leaves the checkouts in place until the next run. */
  readonly keep?: boolean;
  readonly signal?: AbortSignal;
  /** Called once if another run holds the lock. */
  onWait(): void;
}

export function getCacheDirectory(): string {
  return resolve(
    process.env.NOISEGATE_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "noisegate"),
  );
}

export async function isCacheFull(): Promise<boolean> {
  const disk = await statfs(getCacheDirectory()).catch(() => undefined);
  return disk !== undefined && disk.blocks > 0 && disk.bavail * disk.bsize < MIN_FREE_BYTES;
}

export async function openWorkspace(root: string, options: WorkspaceOptions): Promise<Workspace> {
  const cache = getCacheDirectory();
  if (isInsideDirectory(root, await resolveLinks(cache))) {
    throw new UserError(`${cache} is inside the work tree. Set NOISEGATE_CACHE to a directory outside it.`);
  }
  const directory = join(cache, `repo-${hashText(root, 12)}`);
  const runsDirectory = join(directory, "runs");
  const throwUnwritable = (error: unknown): never => {
    throw new UserError(
      `Cannot work in ${cache}: ${getErrorMessage(error)}. Set NOISEGATE_CACHE to a writable directory.`,
    );
  };
  const removeTemporaryFiles = async (): Promise<void> => {
    const names = (await readdir(directory)).filter((name) => !PERSISTENT_DIRECTORIES.includes(name));
    await Promise.all(names.map((name) => removeDirectory(join(directory, name))));
  };

  await mkdir(cache, { recursive: true }).catch(throwUnwritable);
  await using resources = new AsyncDisposableStack();
  resources.use(await waitForLock(directory, options));
  await mkdir(runsDirectory, { recursive: true }).catch(throwUnwritable);
  await waitForAll([
    removeTemporaryFiles(),
    pruneOldEntries(runsDirectory, MAX_RUN_LOGS - 1),
    removeUnusedWorkspaces(cache),
  ]);
  const logs = resolve(options.logs ?? join(runsDirectory, new Date().toISOString().replaceAll(":", "")));
  await mkdir(logs, { recursive: true });
  let keepsCheckouts = options.keep;
  resources.defer(() => (keepsCheckouts ? undefined : removeTemporaryFiles()));
  const keepCheckouts = (): void => {
    keepsCheckouts = true;
  };
  const held = resources.move();
  return { directory, logs, keepCheckouts, release: () => held.disposeAsync() };
}

/** The lock file lies beside the workspace, so that removing the workspace does not delete it. */
function tryLockWorkspace(directory: string): Promise<AsyncDisposable | undefined> {
  const path = join(dirname(directory), `.${basename(directory)}.lock`);
  return tryLockFile(path).catch((error) => {
    throw new UserError(
      `Cannot lock ${path}: ${getErrorMessage(error)}. Install flock (util-linux), and set NOISEGATE_CACHE to a writable directory.`,
    );
  });
}

/** Concurrent runs would also disturb each other's measurements, so the second one waits. */
async function waitForLock(
  directory: string,
  { signal, onWait }: WorkspaceOptions,
): Promise<AsyncDisposable> {
  for (let attempt = 0; ; attempt++) {
    const lock = await tryLockWorkspace(directory);
    if (lock) return lock;
    if (attempt === 0) onWait();
    await sleep(LOCK_POLL_INTERVAL_MS, undefined, { signal });
  }
}

/** Removes all but the `count` most recently modified entries of `parent`. */
export async function pruneOldEntries(parent: string, count: number): Promise<void> {
  const entries = await listNewestFirst(parent);
  await Promise.all(entries.slice(count).map(({ path }) => removeDirectory(path)));
}

/** Skips a locked workspace, such as the caller's or that of a suspended run. */
async function removeUnusedWorkspaces(cache: string): Promise<void> {
  for (const { path, ageDays } of await listNewestFirst(cache)) {
    if (ageDays <= MAX_UNUSED_DAYS || !/\/repo-[0-9a-f]{12}$/.test(path)) continue;
    await using lock = await tryLockWorkspace(path);
    if (lock) await removeDirectory(path);
  }
}

/** Omits an entry that another repository's run removes during the listing. */
async function listNewestFirst(parent: string): Promise<{ path: string; ageDays: number }[]> {
  const entries = await Promise.all(
    (await readdir(parent)).map(async (name) => {
      const path = join(parent, name);
      const stats = await stat(path).catch(() => undefined);
      return stats ? [{ path, ageDays: (Date.now() - stats.mtimeMs) / 86_400_000 }] : [];
    }),
  );
  return entries.flat().sort((a, b) => a.ageDays - b.ageDays);
}
