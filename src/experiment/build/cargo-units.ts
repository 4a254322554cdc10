import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";

/** A file or directory in which Cargo keeps one compilation of one package. */
export interface CargoUnit {
  /** Relative to the checkout. */
  readonly path: string;
  /** Whether the package comes from a registry or a git URL, and so cannot change unless Cargo.lock does. */
  readonly isDependency: boolean;
}

/** `build/PACKAGE/HASH` since Cargo 1.100, and `build/PACKAGE-HASH` or `.fingerprint/PACKAGE-HASH` before. */
const UNIT_DIRECTORY = /^.*?\/(?:build|\.fingerprint)\/([\w-]+)[/-]([0-9a-f]{16})(?=\/)/;
/** Before Cargo 1.100, libraries share one directory, and only the hash identifies their package. */
const UNIT_FILE = /\/deps\/[\w-]+-([0-9a-f]{16})(?:\.[\w.]+)?$/;

/** Returns the units that contain `writtenPaths`. All paths are relative to `checkout`. */
export async function findCargoUnits(
  checkout: string,
  writtenPaths: readonly string[],
  accessedPaths: readonly string[],
): Promise<CargoUnit[]> {
  const lockFiles = accessedPaths.filter((path) => basename(path) === "Cargo.lock");
  const dependencies = await listDependencies(lockFiles.map((path) => join(checkout, path)));
  const packagesByHash = new Map<string, string>();
  const hashesByPath = new Map<string, string>();
  for (const path of writtenPaths) {
    const [directory, packageName = "", directoryHash = ""] = UNIT_DIRECTORY.exec(path) ?? [];
    if (directory) packagesByHash.set(directoryHash, packageName);
    const hash = directory ? directoryHash : UNIT_FILE.exec(path)?.[1];
    if (hash) hashesByPath.set(directory ?? path, hash);
  }
  return Array.from(hashesByPath, ([path, hash]) => ({
    path,
    isDependency: dependencies.has(packagesByHash.get(hash) ?? ""),
  }));
}

/** Omits a name that a local package also has, as under `[patch]`. */
async function listDependencies(lockFiles: readonly string[]): Promise<Set<string>> {
  const external = new Set<string>();
  const local = new Set<string>();
  for (const lockFile of lockFiles) {
    for (const entry of (await readFile(lockFile, "utf8")).split(/^\[\[/m)) {
      const name = /^name = "(.+)"/m.exec(entry)?.[1];
      if (name) (/^source = /m.test(entry) ? external : local).add(name);
    }
  }
  return external.difference(local);
}
