import { createReadStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { buffer, text } from "node:stream/consumers";
import { glob, isDynamicPattern } from "tinyglobby";
import { copyDirectory, removeDirectory } from "../util/directories.ts";
import { decodeText, MAX_FILE_BYTES } from "../util/text-files.ts";
import { invalidateReports, selectNewReports } from "./stale-reports.ts";

const TAIL = { bytes: 4000, lines: 30 };
const ELF_CORE_TYPE = 4;

/** Recreates `directory` empty, or as a copy of `original`. */
export async function resetDirectory(directory: string, original?: string): Promise<void> {
  await removeDirectory(directory);
  await mkdir(directory, { recursive: true });
  if (original) await copyDirectory(original, directory);
}

export async function getFileSize(path: string): Promise<number> {
  return (await stat(path)).size;
}

/** Returns the last `TAIL.lines` lines of each non-empty file in `paths`. */
export async function readLogTail(paths: readonly string[]): Promise<string> {
  const tails = await Promise.all(
    paths.filter(existsSync).map(async (path) => {
      const start = Math.max(0, (await getFileSize(path)) - TAIL.bytes);
      const end = await text(createReadStream(path, { start, end: start + TAIL.bytes }));
      return end.trimEnd().split("\n").slice(-TAIL.lines).join("\n");
    }),
  );
  return tails.filter(Boolean).join("\n");
}

/** Returns the first line at or after byte offset `start` that matches any of `patterns`. */
export async function findLine(
  path: string,
  patterns: readonly string[],
  start = 0,
): Promise<string | undefined> {
  const expressions = patterns.map((pattern) => new RegExp(pattern));
  const input = createReadStream(path, { start });
  try {
    for await (const line of createInterface({ input })) {
      if (expressions.some((expression) => expression.test(line))) return line;
    }
    return undefined;
  } finally {
    input.destroy();
  }
}

/** The texts of the files that match. Bytes that are not UTF-8, as in a stray log line, become U+FFFD. */
export async function readReports(
  cwd: string,
  patterns: readonly string[],
): Promise<{ path: string; text: string }[]> {
  const paths = await selectNewReports(await findMatchingFiles(cwd, patterns));
  const sizes = await Promise.all(paths.map(getFileSize));
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_FILE_BYTES) {
    throw new Error(`Its report is over the limit of ${MAX_FILE_BYTES / 1e6} MB. Have it report less.`);
  }
  const reports = [];
  for (const path of paths) reports.push({ path, text: decodeText(await readFile(path)) });
  return reports;
}

/** Invalidates old reports, so that a command that writes none is not credited with the previous trial's. */
export async function removeReports(cwd: string, patterns: readonly string[]): Promise<void> {
  await invalidateReports(cwd, await findMatchingFiles(cwd, patterns));
}

/** Finds a core dump in `directories` that is at most `ageSeconds` old. */
export async function findCoreDump(
  directories: readonly string[],
  ageSeconds: number,
): Promise<string | undefined> {
  for (const directory of directories.filter(existsSync)) {
    for (const name of await readdir(directory)) {
      if (!/^core\b|\.core$/.test(name)) continue;
      const path = join(directory, name);
      const file = await stat(path);
      if (!file.isFile() || Date.now() - file.mtimeMs > ageSeconds * 1000) continue;
      const header = await buffer(createReadStream(path, { end: 17 }));
      if (header.toString("latin1", 1, 4) === "ELF" && header[16] === ELF_CORE_TYPE) return path;
    }
  }
  return undefined;
}

async function findMatchingFiles(cwd: string, patterns: readonly string[]): Promise<string[]> {
  const found = await Promise.all(
    patterns.map(async (pattern) => {
      const path = resolve(cwd, pattern);
      if (existsSync(path) && (await stat(path)).isFile()) return [path];
      if (!isDynamicPattern(pattern)) return [];
      return (await glob(pattern, { cwd, absolute: true, expandDirectories: false })).sort();
    }),
  );
  return [...new Set(found.flat())];
}
