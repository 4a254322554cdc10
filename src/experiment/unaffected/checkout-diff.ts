import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";
import { SIDES } from "../../result/verdicts.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import { getPathPrefixes, isTracked, type ProjectFiles } from "../isolation/project-files.ts";
import type { FileComparer } from "./file-comparer.ts";
import { classifyFile, type FileKind, isBuildIntermediate } from "./file-kinds.ts";

/** Both checkouts after the builds and before any trial. Paths are relative to a checkout, whose root is ".". */
export interface CheckoutDiff {
  /** The entries that either side has, by directory. */
  readonly directories: Map<string, string[]>;
  readonly files: Map<string, FileKind>;
  /** The target of each symbolic link that stays inside the checkout. */
  readonly links: Map<string, string>;
  /** The files, links and directories that only one side has, or that are not equivalent. */
  readonly differences: Set<string>;
  /** The files and directories that only one side has. */
  readonly unmatched: Set<string>;
  /** The differences that are a link, or that have another type or cannot be listed on one side. */
  readonly structuralDifferences: string[];
  /** Build intermediates, which are compared only if a trial accesses them. */
  readonly skipped: Set<string>;
}

const EXECUTE_BITS = 0o111;

export async function diffCheckouts(project: ProjectFiles, comparer: FileComparer): Promise<CheckoutDiff> {
  const diff: CheckoutDiff = {
    directories: new Map(),
    files: new Map([[".git", "document"]]),
    links: new Map(),
    differences: new Set([".git"]),
    unmatched: new Set(),
    structuralDifferences: [],
    skipped: new Set(),
  };
  const trackedPrefixes = new Set([...project.tracked].flatMap(getPathPrefixes));

  async function visitDirectory(directory: string): Promise<void> {
    const names = SIDES.flatMap((side) => {
      try {
        return readdirSync(join(project.checkouts[side], directory));
      } catch {
        if (comparer.readStats(side, directory)) diff.structuralDifferences.push(directory);
        return [];
      }
    });
    const entries = [...new Set(names)].map((name) => join(directory, name));
    diff.directories.set(directory, entries);
    for (const path of entries) {
      if (path === ".git") continue;
      const isSubmoduleRepository = path.endsWith("/.git");
      const isIntermediate =
        isBuildIntermediate(path) && !trackedPrefixes.has(path) && !isTracked(project, path);
      if (isSubmoduleRepository || isIntermediate) diff.skipped.add(path);
      else await visitEntry(path);
    }
  }

  async function visitEntry(path: string): Promise<void> {
    const versions = SIDES.flatMap((side) => comparer.readStats(side, path) ?? []);
    const isExecutable = versions.some((stats) => stats.isFile() && stats.mode & EXECUTE_BITS);
    const kind = classifyFile(path, isExecutable);
    // A name that is not UTF-8 has no stats on either side.
    const isEquivalent =
      versions.length === 2 &&
      (await comparer.areEquivalent(path, kind === "code" && !project.tracked.has(path)));
    if (!isEquivalent) diff.differences.add(path);
    if (versions.length < 2) diff.unmatched.add(path);
    if (versions.some((stats) => stats.isSymbolicLink())) {
      const target = resolveFile(join(project.checkouts.patch, path))?.path;
      if (!isEquivalent) diff.structuralDifferences.push(path);
      if (target && isInsideDirectory(project.checkouts.patch, target))
        diff.links.set(path, relative(project.checkouts.patch, target) || ".");
    } else if (versions.some((stats) => stats.isDirectory())) await visitDirectory(path);
    else diff.files.set(path, kind);
  }

  await visitDirectory(".");
  return diff;
}
