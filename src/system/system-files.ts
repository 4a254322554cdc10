import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join, resolve } from "node:path";

/** Reads a host's files under one root directory. A missing or unreadable file gives `undefined`. */
export interface SystemFiles {
  /** Resolves an absolute path of the host against the root. */
  resolvePath(path: string): string;
  has(path: string): boolean;
  /** Returns the trimmed contents. */
  read(path: string): string | undefined;
  readLink(path: string): string | undefined;
  /** Returns the entry names in natural order: cpu2 before cpu10. */
  list(directory: string, pattern?: RegExp): string[];
}

export function createSystemFiles(root: string): SystemFiles {
  const resolvePath = (path: string): string => join(resolve(root), path);
  return {
    resolvePath,
    has: (path) => existsSync(resolvePath(path)),
    read: (path) => tryOrUndefined(() => readFileSync(resolvePath(path), "utf8").trim()),
    readLink: (path) => tryOrUndefined(() => readlinkSync(resolvePath(path))),
    list: (directory, pattern = /./) =>
      (tryOrUndefined(() => readdirSync(resolvePath(directory))) ?? [])
        .filter((name) => pattern.test(name))
        .sort((a, b) => a.length - b.length || (a < b ? -1 : 1)),
  };
}

export function tryOrUndefined<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}
