import { createReadStream } from "node:fs";
import { realpath, rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { isInsideDirectory } from "../util/paths.ts";

interface FileState {
  readonly ctimeNs: bigint;
  readonly size: number;
  /** The last `TAIL_BYTES` of the file, to tell an append from a rewrite. */
  readonly tail: Buffer;
}

const TAIL_BYTES = 4096;

/** The state, before the current trial, of each report that was not deleted. */
const preservedReports = new Map<string, FileState>();

/**
 * Keeps the files at `paths` from being read as the next trial's report. They are deleted, except those that a symbolic
 * link leads to outside `checkout`: these are the user's data, so `selectNewReports` skips them instead.
 */
export async function invalidateReports(checkout: string, paths: readonly string[]): Promise<void> {
  const realCheckout = await realpath(checkout);
  for (const path of paths) {
    if (
      isInsideDirectory(checkout, path) &&
      !isInsideDirectory(realCheckout, await realpath(dirname(path)))
    ) {
      const { ctimeNs, size } = await stat(path, { bigint: true });
      preservedReports.set(path, { ctimeNs, size: Number(size), tail: await readTail(path, Number(size)) });
    } else {
      await rm(path);
    }
  }
}

/** Those of `paths` that were written since `invalidateReports`. */
export async function selectNewReports(paths: readonly string[]): Promise<string[]> {
  const selected: string[] = [];
  for (const path of paths) {
    const before = preservedReports.get(path);
    if (before) {
      const { ctimeNs, size } = await stat(path, { bigint: true });
      if (ctimeNs === before.ctimeNs) continue;
      if (before.size > 0 && size > before.size && before.tail.equals(await readTail(path, before.size))) {
        throw new Error(
          `The command appends to ${await realpath(path)}, which mixes the samples of different trials. It lies outside the checkout, so Noisegate does not delete it. Have the command overwrite it, or write inside the checkout.`,
        );
      }
    }
    selected.push(path);
  }
  return selected;
}

async function readTail(path: string, endOffset: number): Promise<Buffer> {
  if (endOffset === 0) return Buffer.alloc(0);
  return buffer(createReadStream(path, { start: Math.max(0, endOffset - TAIL_BYTES), end: endOffset - 1 }));
}
