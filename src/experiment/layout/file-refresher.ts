import { hash } from "node:crypto";
import { chmod, open, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { isInsideDirectory } from "../../util/paths.ts";
import type { AccessRecord } from "../isolation/isolation.ts";

const ELF_MAGIC = Buffer.from("\x7fELF");
/** A smaller data file fits the CPU's caches, wherever its pages are. */
const MIN_DATA_FILE_BYTES = 2 ** 20;
/** For one side. More dirty pages would start a write-back during the next trial. */
const MAX_TOTAL_BYTES = 2 ** 28;
/** A refresh waits until this many times the duration of the previous one has passed. */
const PAUSE_FACTOR = 4;

/** What one side's first trial accessed. */
export interface SideFiles {
  readonly checkout: string;
  readonly record: Pick<AccessRecord, "loaded" | "written">;
}

interface LoadedFile {
  readonly path: string;
  /** The hash of its contents, if it is native code. */
  readonly codeHash: string | undefined;
}

/**
 * Replaces the programs, libraries and large data files that a task loads from each checkout with copies. A file keeps
 * its physical pages while it is in the page cache, and those decide its conflicts in the CPU's caches. Without
 * copies, one side would have the same offset in every round.
 */
export class FileRefresher {
  private readonly sides: readonly SideFiles[];
  private files: LoadedFile[] | undefined;
  private nextRefreshMs = 0;

  constructor(sides: readonly SideFiles[]) {
    this.sides = sides;
  }

  /** Returns whether the copies include native code that only one side has. */
  async refresh(): Promise<boolean> {
    this.files ??= (await Promise.all(this.sides.map(listLoadedFiles))).flat();
    const startMs = performance.now();
    if (startMs < this.nextRefreshMs) return false;
    // The side that is copied last could keep more of its file in the CPU's caches, so the order alternates.
    for (const { path } of this.files.reverse()) await replaceWithCopy(path);
    const endMs = performance.now();
    this.nextRefreshMs = endMs + PAUSE_FACTOR * (endMs - startMs);
    const filesByHash = Map.groupBy(this.files, ({ codeHash }) => codeHash);
    return [...filesByHash].some(([codeHash, files]) => codeHash !== undefined && files.length === 1);
  }
}

async function listLoadedFiles({ checkout, record }: SideFiles): Promise<LoadedFile[]> {
  const written = new Set(record.written);
  const files: LoadedFile[] = [];
  let totalBytes = 0;
  for (const path of record.loaded) {
    if (!isInsideDirectory(checkout, path) || written.has(path)) continue;
    const stats = await stat(path).catch(() => undefined);
    if (!stats || stats.uid !== process.getuid?.() || totalBytes + stats.size > MAX_TOTAL_BYTES) continue;
    await using file = await open(path);
    const isProgram = (await file.read(Buffer.alloc(ELF_MAGIC.length))).buffer.equals(ELF_MAGIC);
    if (!isProgram && stats.size < MIN_DATA_FILE_BYTES) continue;
    totalBytes += stats.size;
    files.push({ path, codeHash: isProgram ? hash("sha256", await readFile(path)) : undefined });
  }
  return files;
}

async function replaceWithCopy(path: string): Promise<void> {
  const copyPath = `${path}.noisegate-copy`;
  try {
    const { mode, atimeMs, mtimeMs } = await stat(path);
    // `copyFile` may clone the file's extents, which would leave the copy out of the page cache.
    await writeFile(copyPath, await readFile(path));
    await chmod(copyPath, mode);
    await utimes(copyPath, atimeMs / 1000, mtimeMs / 1000);
  } catch (error) {
    // A trial removed the file, or its directory is read-only, as in Go's module cache.
    if (["ENOENT", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return;
    throw error;
  }
  // ext4 starts a write-back when a rename replaces a file.
  await rm(path);
  await rename(copyPath, path);
}
