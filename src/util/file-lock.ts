import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { text } from "node:stream/consumers";

/** The exit code of `flock -n` when another process holds the lock. */
const LOCK_CONFLICT = 1;

/**
 * Takes an exclusive flock(2) on `path`, or returns undefined if it is held. The kernel keeps the lock until it is
 * disposed or this process exits, however long the process is suspended. Never delete a lock file: a process that
 * opened it earlier would lock a different inode than one that opens it later.
 */
export async function tryLockFile(path: string): Promise<AsyncDisposable | undefined> {
  await using resources = new AsyncDisposableStack();
  const file = resources.use(await open(path, "a"));
  // Node has no flock(2). A lock belongs to the open file description, so it outlives the child that takes it.
  const child = spawn("flock", ["-n", "3"], { stdio: ["ignore", "ignore", "pipe", file.fd] });
  const [[exitCode], stderr] = await Promise.all([
    once(child, "close"),
    child.stderr ? text(child.stderr) : "",
  ]);
  if (exitCode === 0) return resources.move();
  if (exitCode === LOCK_CONFLICT && !stderr) return undefined;
  throw new Error(`flock failed on ${path}: ${stderr.trim() || `exit code ${exitCode}`}`);
}
