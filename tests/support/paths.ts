import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const ROOT = resolve(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/cli.js");
/** Where tests/system/install.sh installs external tools. */
export const TOOLS = process.env.NOISEGATE_TOOLS ?? join(ROOT, ".tools");
/** Third-party data, which only the tests in tests/data read. */
export const SHARED_DATA = resolve(ROOT, "../shared/data");

/** Creates a temporary directory that is removed when the current test ends. */
export function createTempDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "noisegate-test-")));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
