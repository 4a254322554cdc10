import { basename, dirname, join, relative } from "node:path";
import { resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import type { AccessRecord } from "../isolation/isolation.ts";
import type { ProjectFiles } from "../isolation/project-files.ts";
import { listLoadedFiles } from "../isolation/verifier.ts";

/** Both sides' records of one task, merged. The first six sets hold real paths relative to the side's checkout. */
export interface Accesses {
  readonly probed: ReadonlySet<string>;
  readonly loaded: ReadonlySet<string>;
  readonly executed: ReadonlySet<string>;
  readonly listed: ReadonlySet<string>;
  readonly modified: ReadonlySet<string>;
  readonly aliased: ReadonlySet<string>;
  /** The `external` sets hold the absolute paths that lie outside the side's checkout. */
  readonly externalProbed: ReadonlySet<string>;
  readonly externalLoaded: ReadonlySet<string>;
  readonly externalExecuted: ReadonlySet<string>;
  /** The files that only one side loaded, and that neither trial wrote. */
  readonly loadedByOneSide: readonly string[];
}

export function collectAccesses(
  records: Readonly<Record<Side, AccessRecord>>,
  { checkouts }: ProjectFiles,
): Accesses {
  /** A path inside the side's checkout becomes relative, and any other stays absolute. */
  const selectPaths = (side: Side, select: (record: AccessRecord) => readonly string[]): string[] =>
    select(records[side]).map((path) =>
      isInsideDirectory(checkouts[side], path) ? relative(checkouts[side], path) || "." : path,
    );
  const mergePaths = (select: (record: AccessRecord) => readonly string[]): string[] =>
    SIDES.flatMap((side) => selectPaths(side, select));
  const keepRelative = (paths: readonly string[]): Set<string> =>
    new Set(paths.filter((path) => !path.startsWith("/")));
  const keepAbsolute = (paths: readonly string[]): Set<string> =>
    new Set(paths.filter((path) => path.startsWith("/")));

  const executed = mergePaths((record) => record.executed);
  const probed = mergePaths((record) => [...record.probed.map(resolvePath), ...listLoadedFiles(record)]);
  const modified = mergePaths((record) => [...record.modified.map(resolvePath), ...record.written]);
  const [baseLoaded, patchLoaded] = SIDES.map((side) => new Set(selectPaths(side, listLoadedFiles))) as [
    Set<string>,
    Set<string>,
  ];
  return {
    probed: keepRelative(probed),
    loaded: keepRelative([...baseLoaded, ...patchLoaded]),
    executed: keepRelative(executed),
    listed: keepRelative(mergePaths((record) => record.listed)),
    modified: keepRelative(modified),
    aliased: keepRelative(mergePaths((record) => record.aliased.map(resolvePath))),
    externalProbed: keepAbsolute(probed),
    externalLoaded: keepAbsolute([...baseLoaded, ...patchLoaded]),
    externalExecuted: keepAbsolute(executed),
    loadedByOneSide: [...baseLoaded.symmetricDifference(patchLoaded).difference(new Set(modified))],
  };
}

/** Resolves the symbolic links in the part of `path` that exists. */
function resolvePath(path: string): string {
  return resolveFile(path)?.path ?? join(resolvePath(dirname(path)), basename(path));
}
