import { createHash } from "node:crypto";
import { createReadStream, type Stats } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";

const CODE_EXTENSION = /\.([cm]?[jt]sx?|py|rb|php|pl|pm|lua|sh|jar|class|beam|dll|wasm|node|so(\.\d+)*)$/;
const CODE_SIGNATURE = /^(\x7fELF|#!)/;
const SETTINGS_EXTENSION = /\.(conf|toml|ya?ml|xml|properties|ini)$/;

/** Changes whenever a file's content does, and also when the file is merely rewritten or copied. */
export function getFileStamp({ ino, size, ctimeMs }: Stats): string {
  return `${ino}:${size}:${ctimeMs}`;
}

/** Hashes each version of a file once. */
export class DigestCache {
  private readonly digests = new Map<string, string | undefined>();

  /** Returns undefined unless `path` is a readable regular file. */
  async getDigest(path: string): Promise<string | undefined> {
    const file = resolveFile(path);
    if (!file?.stats.isFile()) return undefined;
    const key = `${getFileStamp(file.stats)}:${file.path}`;
    if (!this.digests.has(key)) {
      const hash = createHash("sha256");
      const digest = await pipeline(createReadStream(path), hash).then(
        () => hash.digest("hex"),
        () => undefined,
      );
      this.digests.set(key, digest);
    }
    return this.digests.get(key);
  }
}

export function hasCodeExtension(path: string): boolean {
  return CODE_EXTENSION.test(path);
}

/** Whether `path` is a program, a library or an interpreter's source file, as opposed to data. */
export async function isCode(path: string): Promise<boolean> {
  if (hasCodeExtension(path)) return true;
  const header = await buffer(createReadStream(path, { end: 3 })).catch(() => Buffer.alloc(0));
  return CODE_SIGNATURE.test(header.toString("latin1"));
}

/** Whether the file at `path` contains any of `strings`. An unreadable file contains none. */
export async function containsAny(path: string, strings: readonly string[]): Promise<boolean> {
  const overlap = strings.reduce((length, text) => Math.max(length, Buffer.byteLength(text)), 1);
  let window = Buffer.alloc(0);
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) {
      window = Buffer.concat([window.subarray(-overlap), chunk]);
      if (strings.some((text) => window.includes(text))) return true;
    }
  } catch {
    // A program may be executable without being readable.
  }
  return false;
}

/** Whether `path` is an entry, index or log of a tool's cache, which changes without changing what the tool produces. */
export function isCacheEntry(path: string, env: NodeJS.ProcessEnv): boolean {
  const { HOME, GOCACHE, CCACHE_DIR, SCCACHE_DIR, XDG_CACHE_HOME, npm_config_cache } = env;
  const isUnder = (directory: string | undefined): boolean => !!directory && path.startsWith(`${directory}/`);
  if (SETTINGS_EXTENSION.test(path)) return false;
  return (
    [GOCACHE, CCACHE_DIR, SCCACHE_DIR, XDG_CACHE_HOME, npm_config_cache].some(isUnder) ||
    /cache|\/\.npm\/|\/go\/telemetry\/|\/hsperfdata_/i.test(isUnder(HOME) ? path.slice(HOME?.length) : path)
  );
}
