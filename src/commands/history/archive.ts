import { promisify } from "node:util";
import { gunzip, gzipSync } from "node:zlib";
import * as z from "zod";
import { serializeResult } from "../../result/file.ts";
import type { Result } from "../../result/result.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { hashText } from "../../util/hash.ts";
import { type Entry, entrySchema } from "./entries.ts";
import { History, type Renames } from "./series.ts";
import { mapWithPrefetch, type Store, type StoredFile } from "./stores/store.ts";

/** Each format version has a separate directory, so stored files never need to change. */
const FORMAT = "v1";
const ENTRIES_DIRECTORY = `${FORMAT}/entries`;
const RESULTS_DIRECTORY = `${FORMAT}/results`;
/** The gunzip chunk size. An entry of 1,000 metrics fits in one chunk, which takes one thread pool call. */
const GUNZIP_CHUNK_BYTES = 2 ** 19;

/** The files that store `entry` and `result`. The entry is written last, so every stored entry has its result. */
export function createStoredFiles(entry: Entry, result?: Result): StoredFile[] {
  const text = JSON.stringify(entrySchema.parse(entry));
  const time = new Date(entry.time).toISOString().replace(/[:.]/g, "");
  const hash = hashText(text, 16);
  const name = `${time.slice(0, 4)}/${time.slice(5, 7)}/${time}-${entry.kind}-${hash}.json.gz`;
  const entryFile = { path: `${ENTRIES_DIRECTORY}/${name}`, bytes: gzipSync(text) };
  return result
    ? [{ path: `${RESULTS_DIRECTORY}/${name}`, bytes: compressResult(result) }, entryFile]
    : [entryFile];
}

/** Omits the profiles' call trees, which an open alert would otherwise add to the store in every nightly run. */
function compressResult(result: Result): Buffer {
  const stored = { ...result, profiles: result.profiles?.map((profile) => ({ ...profile, targets: [] })) };
  return gzipSync(Buffer.concat(Array.from(serializeResult(stored), (chunk) => Buffer.from(chunk))));
}

export async function loadHistory(store: Store, renames?: Renames): Promise<History> {
  const history = new History(renames);
  for await (const entry of parseEntryFiles(readCompressedFiles(store, ENTRIES_DIRECTORY)))
    history.add(entry);
  return history;
}

/** The thread pool decompresses the next files while the current one is parsed. */
async function* parseEntryFiles(
  files: Iterable<StoredFile> | AsyncIterable<StoredFile>,
): AsyncIterable<Entry> {
  const decompressFile = async ({ path, bytes }: StoredFile): Promise<[string, Buffer]> => [
    path,
    await promisify(gunzip)(bytes, { chunkSize: GUNZIP_CHUNK_BYTES }).catch((error) => {
      throw createCorruptFileError(path, error);
    }),
  ];
  for await (const [path, text] of mapWithPrefetch(files, decompressFile))
    yield parseEntry(path, text.toString());
}

let compiledSchema: typeof entrySchema | undefined;

function parseEntry(path: string, text: string): Entry {
  try {
    compiledSchema ??= z.compile(entrySchema);
    const entry: unknown = JSON.parse(text);
    // `parse` copies every metric, so it is called only to produce the error for an invalid entry.
    return z.validate(compiledSchema, entry) ? entry : entrySchema.parse(entry);
  } catch (error) {
    throw createCorruptFileError(path, error);
  }
}

function createCorruptFileError(path: string, error: unknown): UserError {
  const detail = error instanceof z.ZodError ? z.prettifyError(error) : getErrorMessage(error);
  return new UserError(`The history's file ${path} is damaged. Restore it or remove it. ${detail}`);
}

/** The result and entry files of `store`, for copying to another store. Throws if any entry is invalid. */
export async function readAllFiles(store: Store): Promise<StoredFile[]> {
  const [results, entries] = [
    await collectItems(readCompressedFiles(store, RESULTS_DIRECTORY)),
    await readEntryFiles(store),
  ];
  await collectItems(parseEntryFiles(entries));
  return [...results, ...entries];
}

/** The entry files, which are the only input of analysis. */
export function readEntryFiles(store: Store): Promise<StoredFile[]> {
  return collectItems(readCompressedFiles(store, ENTRIES_DIRECTORY));
}

async function* readCompressedFiles(store: Store, directory: string): AsyncIterable<StoredFile> {
  for await (const file of store.read(directory)) if (file.path.endsWith(".json.gz")) yield file;
}

async function collectItems<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const collected: Item[] = [];
  for await (const item of items) collected.push(item);
  return collected;
}
