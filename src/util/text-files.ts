import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import type { Readable } from "node:stream";
import { getHeapStatistics } from "node:v8";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { getErrorMessage, UserError } from "./errors.ts";

const MAX_FILE_MEGABYTES = 400;
export const MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 1e6;
/** Heap bytes per input byte for JSON with many short values, after parsing and validation. */
const HEAP_EXPANSION_FACTOR = 10;

/** The path that selects standard input. */
export const STDIN_PATH = "-";

const MESSAGES_BY_ERROR_CODE: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file. Check the path.",
  EISDIR: "it is a directory. Name a file in it.",
  EACCES: "permission is denied.",
};

/** The WHATWG `decode` algorithm: UTF-8, or UTF-16 after its byte-order mark. Invalid bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}

/** Returns the name of `path` for messages. */
export function formatSourceName(path: string): string {
  return path === STDIN_PATH ? "standard input" : path;
}

/** Reads and decodes a user-supplied file or pipe, or standard input if `path` is `-`. */
export async function readTextFile(path: string): Promise<string> {
  try {
    return decodeText(await readBytes(path));
  } catch (error) {
    const reason =
      MESSAGES_BY_ERROR_CODE[(error as NodeJS.ErrnoException).code ?? ""] ?? getErrorMessage(error);
    throw new UserError(`Cannot read ${formatSourceName(path)}: ${reason}`, { cause: error });
  }
}

async function readBytes(path: string): Promise<Buffer> {
  if (path === STDIN_PATH) {
    if (process.stdin.readableEnded) throw new Error("it has already been read. Pass `-` for one file only.");
    return readStream(process.stdin);
  }
  const stats = await stat(path);
  if (!stats.isFile()) return readStream(createReadStream(path));
  checkSize(stats.size);
  return readFile(path);
}

/** A pipe's size is unknown in advance, so the limit is checked after each chunk. */
async function readStream(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    byteCount += chunk.length;
    checkSize(byteCount);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Node aborts with a native stack trace when its heap is exhausted, so input that may exhaust it is rejected. */
function checkSize(byteCount: number): void {
  if (byteCount > MAX_FILE_BYTES) {
    throw new Error(`it is larger than the limit of ${MAX_FILE_MEGABYTES} MB. Split it.`);
  }
  const requiredHeapBytes = byteCount * HEAP_EXPANSION_FACTOR;
  if (requiredHeapBytes <= getHeapStatistics().heap_size_limit) return;
  throw new Error(
    `parsing it may exceed Node's heap limit. Split it, or set NODE_OPTIONS=--max-old-space-size=${Math.ceil(requiredHeapBytes / 2 ** 20)}.`,
  );
}
