// A trace shows one execution, and a later trial may take another branch. This module over-approximates what any
// trial could access, from the names in the files that the traced one loaded.
import { dirname, extname } from "node:path";
import { getPathPrefixes } from "../isolation/project-files.ts";
import type { CheckoutDiff } from "./checkout-diff.ts";
import {
  findDependencyRoot,
  isDocumentationDirectory,
  isManifest,
  isProjectFile,
  MARKUP_EXTENSION,
} from "./file-kinds.ts";
import type { Footprint } from "./footprint.ts";
import type { References } from "./references.ts";

/** Returns a difference that some trial could access although the traced ones did not. */
export function findReachableDifference(
  diff: CheckoutDiff,
  footprint: Footprint,
  readReferences: (relativePath: string) => References,
): string | undefined {
  const changedFiles = [...diff.differences].filter((path) => diff.files.has(path));
  const loadedExtensions = new Set([...footprint.inputs].map((path) => extname(path)));
  const nearby = changedFiles.find((path) => isNearby(path, diff, footprint, loadedExtensions));
  if (nearby !== undefined) return nearby;

  const parsed = new Set(footprint.inputs);
  const queue = [...footprint.references];
  const candidates = [...footprint.entered]
    .filter((directory) => !findDependencyRoot(directory))
    .flatMap((directory) => diff.directories.get(directory) ?? [])
    .filter((path) => !footprint.opened.has(path) && !parsed.has(path));
  const expanded = new Set<string>();

  /** Returns a difference at or under `path`, or else queues the references of the files there. */
  function expand(path: string, format: References["format"]): string | undefined {
    const key = `${format === "binary"}:${path}`;
    if (expanded.has(key)) return undefined;
    expanded.add(key);
    const kind = diff.files.get(path);
    if (kind === "compiled-source" && format === "binary") return undefined;
    if (kind && diff.differences.has(path)) return path;
    if ((kind === "code" || kind === "data") && isProjectFile(path) && !parsed.has(path)) {
      parsed.add(path);
      queue.push(readReferences(path));
    }
    for (const entry of diff.directories.get(path) ?? [diff.links.get(path) ?? []].flat()) {
      const difference = expand(entry, format);
      if (difference !== undefined) return difference;
    }
    return undefined;
  }

  for (const path of candidates.filter((candidate) => footprint.listed.has(dirname(candidate)))) {
    const difference = expand(path, "text");
    if (difference !== undefined) return difference;
  }
  const names = [...candidates, ...diff.links.keys()];
  for (const references of queue) {
    for (const path of names.filter((name) => isNamed(name, references, diff, footprint))) {
      const difference = expand(path, references.format);
      if (difference !== undefined) return difference;
    }
    const named = changedFiles.find((path) => isNamedFromAnyDirectory(path, references, diff));
    if (named !== undefined) return named;
  }
  return undefined;
}

/** Whether a trial could access the changed file at `path` by a name that is computed, or that a library knows. */
function isNearby(
  path: string,
  diff: CheckoutDiff,
  { entered, opened }: Footprint,
  loadedExtensions: ReadonlySet<string>,
): boolean {
  const dependencyRoot = findDependencyRoot(path);
  if (dependencyRoot) return entered.has(dirname(dependencyRoot));
  const kind = diff.files.get(path);
  if (kind === "code") return false;
  if (kind !== "data") return extname(path) !== "" && loadedExtensions.has(extname(path));
  const isPackage = (directory: string): boolean =>
    (diff.directories.get(directory) ?? []).some(
      (entry) => isManifest(entry) || ["code", "compiled-source"].includes(diff.files.get(entry) ?? ""),
    );
  return !getPathPrefixes(dirname(path)).some((directory) =>
    isDocumentationDirectory(directory)
      ? !opened.has(directory)
      : !entered.has(directory) && isPackage(directory),
  );
}

function isNamed(path: string, references: References, diff: CheckoutDiff, { entered }: Footprint): boolean {
  const kind = diff.files.get(path) ?? "directory";
  // A Go benchmark runs in the directory of its package, whose name it has. The entries there are candidates anyway.
  if (references.format === "binary" && entered.has(path)) return false;
  // A manifest names the documentation in order to publish it.
  if (references.format === "manifest" && (kind === "document" || isDocumentationDirectory(path)))
    return false;
  return references.mayName(path, kind);
}

/** Whether `references` has the name of a changed file whose directory it may form in a way that is not recognized. */
function isNamedFromAnyDirectory(path: string, references: References, diff: CheckoutDiff): boolean {
  const kind = diff.files.get(path);
  if (references.format === "binary") return extname(path) !== "" && references.mayName(path, kind ?? "data");
  if (references.format === "manifest") return false;
  return MARKUP_EXTENSION.test(path) && references.mayName(extname(path), "data");
}
