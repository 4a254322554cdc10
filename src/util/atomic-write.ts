import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

export type FileContent = string | Uint8Array | Iterable<string>;

/**
 * Calls `create` to make a file or directory at a temporary path, then renames it to `path`. Readers see all of it or
 * none. Parent directories are created, and a symbolic link at `path` is replaced, not followed.
 */
export async function createAtomically(
  path: string,
  create: (temporaryPath: string) => Promise<unknown>,
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  // Globs skip dotfiles, so readers ignore what a killed writer leaves behind.
  const temporaryPath = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    await create(temporaryPath);
    await rename(temporaryPath, path);
  } finally {
    await rm(temporaryPath, { recursive: true, force: true });
  }
}

/** Replaces `path` with `content`, which is flushed to disk first. */
export function writeFileAtomically(path: string, content: FileContent, mode?: number): Promise<void> {
  return createAtomically(path, (temporaryPath) =>
    writeFile(temporaryPath, content, { flag: "wx", mode, flush: true }),
  );
}
