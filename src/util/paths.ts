import { realpath } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";

/** Whether `path` is `directory` or lies under it. The test is lexical: it does not resolve symbolic links. */
export function isInsideDirectory(directory: string, path: string): boolean {
  return relative(directory, path).split(sep)[0] !== "..";
}

/** Like `realpath`, but the last components of the absolute `path` need not exist yet. */
export function resolveLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
