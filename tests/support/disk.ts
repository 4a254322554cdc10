import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { onTestFinished } from "vitest";

/** A temporary directory that supports direct I/O. `/tmp` is often a tmpfs, and `/var/tmp` is on a disk. */
export function createDiskDirectory() {
  const directory = realpathSync(mkdtempSync("/var/tmp/noisegate-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
