import { stat } from "node:fs/promises";
import { join } from "node:path";
import { glob } from "tinyglobby";
import { deriveBenchmarkNames } from "../../formats/file-names.ts";
import type { Side } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { MAX_FILE_BYTES, STDIN_PATH } from "../../util/text-files.ts";

const MAX_FILE_COUNT = 10_000;

export interface Input {
  readonly path: string;
  /** Files of one group are runs of one benchmark. Empty if all of a side's files form one group. */
  readonly group: string;
  /** The number in its name, if that identifies a workload within `group`. */
  readonly workload?: number;
}

/** Expands a file name, directory or glob to paths in natural order, without reading the files. */
export async function findFiles(source: string): Promise<string[]> {
  if (source === STDIN_PATH) return [source];
  const stats = await stat(source).catch(() => undefined);
  const paths = !stats
    ? await glob(source)
    : stats.isDirectory()
      ? (await glob("**", { cwd: source })).map((path) => join(source, path))
      : [source];
  if (paths.length === 0) {
    throw new UserError(
      stats
        ? `The directory ${source} holds no files.`
        : `No file, directory or glob matches ${source}. Check the path.`,
    );
  }
  if (paths.length > MAX_FILE_COUNT) {
    throw new UserError(
      `${source} has ${paths.length} files, and the limit is ${MAX_FILE_COUNT} a side. Name fewer.`,
    );
  }
  let bytes = 0;
  for (const path of paths) bytes += (await stat(path)).size;
  if (bytes > MAX_FILE_BYTES) {
    throw new UserError(
      `${source} is larger than the limit of ${MAX_FILE_BYTES / 1e6} MB a side. Compare it in parts.`,
    );
  }
  return paths.length > 1 ? paths.sort(new Intl.Collator("en", { numeric: true }).compare) : paths;
}

/**
 * `read-1.txt` and `read-2.txt` are runs of `read`, and must not be pooled with `write-1.txt`, which may report
 * the same metrics. File names count only where the sides share some: `old-1.txt` is compared with `new-1.txt`.
 */
export function groupFiles(files: Readonly<Record<Side, readonly string[]>>): Record<Side, Input[]> {
  const [baseNames = [], patchNames = []] = deriveBenchmarkNames([files.base, files.patch]);
  const [baseGroups, patchGroups] = matchNames(baseNames, patchNames);
  return {
    base: files.base.map((path, index) => ({ path, group: baseGroups[index] ?? "" })),
    patch: files.patch.map((path, index) => ({ path, group: patchGroups[index] ?? "" })),
  };
}

/** Returns the names under which the sides' files match, or empty lists if all files are to be pooled. */
function matchNames(base: string[], patch: string[]): [string[], string[]] {
  if (findSharedNames(base, patch).length > 0) return [base, patch];
  const [bareBase, barePatch] = [removeSideWords(base, patch), removeSideWords(patch, base)];
  const sharedNames = findSharedNames(bareBase, barePatch);
  // A single shared number may be a coincidence, such as part of a hash.
  const isMatch = sharedNames.length > 1 || sharedNames.some((name) => /\p{L}{2}/u.test(name));
  return isMatch ? [bareBase, barePatch] : [[], []];
}

/** Returns no names if each side has only one, since it then distinguishes no files. */
function findSharedNames(base: readonly string[], patch: readonly string[]): string[] {
  const [baseNames, patchNames] = [new Set(base), new Set(patch)];
  return baseNames.size > 1 || patchNames.size > 1
    ? [...patchNames].filter((name) => baseNames.has(name))
    : [];
}

/** Removes the words that are in all `names` but not in all `otherNames`, so that `old-read` matches `new-read`. */
function removeSideWords(names: readonly string[], otherNames: readonly string[]): string[] {
  const splitWords = (name: string): string[] => name.split(/[-_. /]+/);
  const findCommonWords = (list: readonly string[]): string[] =>
    list.map(splitWords).reduce((common, words) => common.filter((word) => words.includes(word)));
  const otherCommonWords = findCommonWords(otherNames);
  const sideWords = findCommonWords(names).filter((word) => !otherCommonWords.includes(word));
  return names.map((name) =>
    splitWords(name)
      .filter((word) => !sideWords.includes(word))
      .join("-"),
  );
}
