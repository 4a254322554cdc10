export interface StoredFile {
  /** Uses forward slashes. It contains a content hash, so an existing path never needs to be rewritten. */
  readonly path: string;
  readonly bytes: Uint8Array;
}

/** An append-only file store. */
export interface Store {
  /** Writes `files` durably and in order. If it is interrupted, each file is either complete or absent. */
  add(files: readonly StoredFile[]): Promise<void>;
  /** Yields the files under `directory`, sorted by path. Throws if any of them cannot be listed or read. */
  read(directory: string): AsyncIterable<StoredFile>;
}

const MAX_CONCURRENCY = 16;

/** Maps `items` in order, with up to `MAX_CONCURRENCY` calls of `map` in flight. */
export async function* mapWithPrefetch<From, To>(
  items: Iterable<From> | AsyncIterable<From>,
  map: (item: From) => Promise<To>,
): AsyncIterable<To> {
  const pending: Promise<To>[] = [];
  for await (const item of items) {
    const mapped = map(item);
    // Prevents an unhandled rejection. The error is thrown when this item is yielded.
    mapped.catch(() => {});
    if (pending.push(mapped) === MAX_CONCURRENCY) yield* pending.splice(0, 1);
  }
  yield* pending;
}

export function readFiles(
  paths: readonly string[],
  read: (path: string) => Promise<Uint8Array>,
): AsyncIterable<StoredFile> {
  return mapWithPrefetch(paths, async (path) => ({ path, bytes: await read(path) }));
}

/** A view of `store` rooted at the directory `prefix`. */
export function createPrefixedStore(store: Store, prefix: string): Store {
  return {
    add: (files) => store.add(files.map(({ path, bytes }) => ({ path: `${prefix}/${path}`, bytes }))),
    async *read(directory) {
      for await (const { path, bytes } of store.read(`${prefix}/${directory}`))
        yield { path: path.slice(prefix.length + 1), bytes };
    },
  };
}
