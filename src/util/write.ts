import { realpath, stat, writeFile } from "node:fs/promises";
import { type FileContent, writeFileAtomically } from "./atomic-write.ts";
import { getErrorMessage, UserError } from "./errors.ts";

/** Writes `content` atomically to a `path` that the user named, creating its parent directories. */
export async function writeWholeFile(path: string, content: FileContent): Promise<void> {
  try {
    const existing = await stat(path).catch(() => undefined);
    // A rename would replace a device or a pipe instead of writing to it.
    if (existing && !existing.isFile()) return await writeFile(path, content);
    await writeFileAtomically(existing ? await realpath(path) : path, content, existing?.mode);
  } catch (error) {
    throw new UserError(`Cannot write ${path}: ${getErrorMessage(error)}`);
  }
}
