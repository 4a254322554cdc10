import { existsSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { type AccessRecord, resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";
import { getPrivateDirectories, type Tool } from "../../agent/private-directories.ts";
import type { Side } from "../../result/verdicts.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import { containsAny, DigestCache, getFileStamp, isCacheEntry, isCode } from "./file-contents.ts";
import { getPathPrefixes, isTracked, type ProjectFiles } from "./project-files.ts";

/** What a side's traced commands produced outside its checkout, and from which of its files. */
export interface Provenance {
  /** The digest of each file that they wrote, by real path. */
  readonly outputs: Readonly<Record<string, string>>;
  /** The files of the checkout that they loaded, relative to it. */
  readonly sources: readonly string[];
}

/** A file that a side loaded, and that holds a version of the project other than that side's. */
export interface Violation {
  readonly side: Side;
  readonly path: string;
  readonly kind: "work-tree" | "other-checkout" | "shared-output" | "prebuilt";
}

const OTHER_SIDE = { base: "patch", patch: "base" } as const;
const DEPENDENCY_DIRECTORY = /(^|\/)(node_modules|(site|dist)-packages|vendor|\.?tools?|\.cache)\//;
const DEPENDENCY_MARKERS = ["pyvenv.cfg", "conda-meta"];
const OUTPUT_DIRECTORY = /(^|\/)([._]?build|out|dist|target|obj|cmake-build-[^/]+)\//;
const SYSTEM_DIRECTORY = /^\/(usr\/(?!local\/)|lib|s?bin\/|etc\/|nix\/)/;
/** Package managers rewrite their metadata here on every build. */
const PACKAGE_MANAGER_HOME = /\/\.(m2|gradle|cargo|rustup|ivy2|sbt|nuget|config)\//;
/** Every changed file adds a pass over each binary that is searched for its name. */
const MAX_SEARCHED_NAMES = 50;

interface DerivedState {
  /** The stamp with which each path was last found to be no violation. */
  readonly verifiedStamps: Record<Side, Map<string, string>>;
  readonly foreignVersions: Partial<Record<Side, Map<number, string[]>>>;
  differingOutputs?: string[];
}

function createDerivedState(): DerivedState {
  return { verifiedStamps: { base: new Map(), patch: new Map() }, foreignVersions: {} };
}

/** Decides from access records whether each side ran its own version of the project. */
export class IsolationVerifier {
  readonly digests = new DigestCache();
  private readonly outputs = { base: new Map<string, string>(), patch: new Map<string, string>() };
  private readonly sources = { base: new Set<string>(), patch: new Set<string>() };
  private readonly searchResults = new Map<string, Promise<boolean>>();
  /** The builds whose outputs are unknown, in their order. Times are in milliseconds since the epoch. */
  private readonly untracedBuilds: { side: Side; startMs: number; endMs: number }[] = [];
  /** What is derived from the provenance, and is dropped when that grows. */
  private derived = createDerivedState();
  private readonly files: ProjectFiles;
  private readonly tools: readonly Tool[];
  private readonly env: NodeJS.ProcessEnv;

  constructor(files: ProjectFiles, tools: readonly Tool[], env: NodeJS.ProcessEnv) {
    this.files = files;
    this.tools = tools;
    this.env = env;
  }

  /** Call it before the other side runs. A trial's data files are omitted: they are results or state, not products. */
  async computeProvenance(side: Side, record: AccessRecord, phase: "build" | "trial"): Promise<Provenance> {
    const checkout = this.files.checkouts[side];
    const outputs: Record<string, string> = {};
    for (const path of record.written) {
      if (isInsideDirectory(this.files.workspace, path) || path.endsWith(".pyc")) continue;
      if ((phase === "trial" || isCacheEntry(path, this.env)) && !(await isCode(path))) continue;
      const digest = await this.digests.getDigest(path);
      if (digest !== undefined) outputs[path] = digest;
    }
    const sources = listLoadedFiles(record).filter((path) => isInsideDirectory(checkout, path));
    return { outputs, sources: sources.map((path) => relative(checkout, path)) };
  }

  addProvenance(side: Side, { outputs, sources }: Provenance): void {
    const isKnown =
      Object.entries(outputs).every(([path, digest]) => this.outputs[side].get(path) === digest) &&
      sources.every((path) => this.sources[side].has(path));
    if (isKnown) return;
    this.derived = createDerivedState();
    for (const [path, digest] of Object.entries(outputs)) this.outputs[side].set(path, digest);
    for (const path of sources) this.sources[side].add(path);
  }

  /** Call it when a build ends whose trace has no outputs. File times then show what it wrote. */
  addUntracedBuild(side: Side, startMs: number): void {
    this.untracedBuilds.push({ side, startMs, endMs: Date.now() + 1 });
  }

  hasWritten(side: Side, path: string): boolean {
    return this.outputs[side].has(path);
  }

  /** The files outside the checkouts that only one side wrote, or both with different content. Downloads are omitted. */
  listDifferingOutputs(): readonly string[] {
    const { base, patch } = this.outputs;
    this.derived.differingOutputs ??= [...new Set([...base.keys(), ...patch.keys()])].filter(
      (path) =>
        base.get(path) !== patch.get(path) &&
        !isCacheEntry(path, this.env) &&
        !PACKAGE_MANAGER_HOME.test(path) &&
        !path.includes("/pkg/mod/"),
    );
    return this.derived.differingOutputs;
  }

  /** A build may read anything shared, such as the installation that it replaces, except another version's sources. */
  async findBuildViolation(side: Side, record: AccessRecord): Promise<Violation | undefined> {
    for (const path of listLoadedFiles(record)) {
      if (await this.isForeignSource(side, path)) return { side, path, kind: "work-tree" };
    }
    return undefined;
  }

  async findTrialViolation(side: Side, record: AccessRecord): Promise<Violation | undefined> {
    if (this.files.changed.length === 0) return undefined;
    const written = new Set(record.written);
    const executed = new Set(record.executed);
    const { verifiedStamps, foreignVersions } = this.derived;
    foreignVersions[side] ??= await this.listForeignVersions(side);
    for (const path of listLoadedFiles(record)) {
      if (written.has(path) || path.includes("/.git/") || path.startsWith(`${this.files.checkouts[side]}/`))
        continue;
      const stats = resolveFile(path)?.stats;
      const stamp = `${executed.has(path)}:${stats && getFileStamp(stats)}`;
      if (verifiedStamps[side].get(path) === stamp) continue;
      const kind = await this.classifyFile(side, path, executed.has(path), foreignVersions[side]);
      if (kind) return { side, path, kind };
      verifiedStamps[side].set(path, stamp);
    }
    return undefined;
  }

  private async classifyFile(
    side: Side,
    path: string,
    isExecuted: boolean,
    foreignVersions: ReadonlyMap<number, string[]>,
  ): Promise<Violation["kind"] | undefined> {
    const { workspace, workTree, checkouts } = this.files;
    const otherCheckout = checkouts[OTHER_SIDE[side]];
    if (isInsideDirectory(otherCheckout, path)) {
      const counterpart = join(checkouts[side], relative(otherCheckout, path));
      return (await this.isSameContent(path, counterpart)) ? undefined : "other-checkout";
    }
    if (isInsideDirectory(workspace, path)) return undefined;
    if (isInsideDirectory(workTree, path) && isTracked(this.files, relative(workTree, path))) {
      return (await this.isForeignSource(side, path)) ? "work-tree" : undefined;
    }
    if ((await this.isOtherSidesOutput(side, path)) || (await this.isRewrittenByOtherSide(side, path)))
      return "shared-output";
    if (this.hasWritten(side, path) || (SYSTEM_DIRECTORY.test(path) && !path.includes("-packages/")))
      return undefined;
    for (const version of foreignVersions.get(resolveFile(path)?.stats.size ?? 0) ?? []) {
      const isPlausibleCopy = isExecuted || basename(path) === basename(version);
      if (isPlausibleCopy && (await this.isSameContent(path, version))) return "prebuilt";
    }
    return (await this.isPrebuilt(side, path, isExecuted)) ? "prebuilt" : undefined;
  }

  /** Whether `path` is a tracked file of the work tree that differs from the side's own. */
  private async isForeignSource(side: Side, path: string): Promise<boolean> {
    const { workTree, checkouts } = this.files;
    const relativePath = relative(workTree, path);
    if (!isInsideDirectory(workTree, path) || !isTracked(this.files, relativePath)) return false;
    return !(await this.isSameContent(path, join(checkouts[side], relativePath)));
  }

  private async isOtherSidesOutput(side: Side, path: string): Promise<boolean> {
    const other = OTHER_SIDE[side];
    const otherDigest = this.outputs[other].get(path);
    const ownDigest = this.outputs[side].get(path);
    if (otherDigest === undefined || otherDigest === ownDigest) return false;
    if ((await this.digests.getDigest(path)) !== otherDigest) return false;
    const changedSources = this.files.changed.filter((source) => this.sources[other].has(source));
    if (ownDigest === undefined) {
      // Either a dependency that the other side fetched first, or a product that this side took to be up to date.
      const skipsSource = changedSources.some(
        (source) => !this.sources[side].has(source) && existsSync(join(this.files.checkouts[side], source)),
      );
      return skipsSource && (await isCode(path));
    }
    if (await isCode(path)) return true;
    // Data that neither build derived from a changed file differs only by a timestamp or a random seed.
    const usesChange =
      changedSources.length > 0 || this.files.changed.some((file) => this.sources[side].has(file));
    return usesChange && !PACKAGE_MANAGER_HOME.test(path);
  }

  /** Whether the second of two untraced builds wrote the code at `path`. A dependency is written by the first alone. */
  private async isRewrittenByOtherSide(side: Side, path: string): Promise<boolean> {
    const [, second] = this.untracedBuilds;
    if (second?.side !== OTHER_SIDE[side]) return false;
    const changeTime = resolveFile(path)?.stats.ctimeMs ?? 0;
    return changeTime >= second.startMs && changeTime <= second.endMs && isCode(path);
  }

  /** The other side's version of each changed file that `side` has but never loaded, by size. */
  private async listForeignVersions(side: Side): Promise<Map<number, string[]>> {
    const { changed, checkouts } = this.files;
    const versions: { path: string; size: number }[] = [];
    for (const source of changed) {
      const [own, path] = [join(checkouts[side], source), join(checkouts[OTHER_SIDE[side]], source)];
      const size = resolveFile(path)?.stats.size;
      if (!size || this.sources[side].has(source) || !existsSync(own)) continue;
      if (!(await this.isSameContent(own, path))) versions.push({ path, size });
    }
    const groups = Map.groupBy(versions, ({ size }) => size);
    return new Map(Array.from(groups, ([size, group]) => [size, group.map(({ path }) => path)]));
  }

  /** Whether `path` was built from the project before this run, as opposed to being a third-party tool or data. */
  private async isPrebuilt(side: Side, path: string, isExecuted: boolean): Promise<boolean> {
    const { workTree, checkouts, changed } = this.files;
    for (const { sharedPath, privatePath } of getPrivateDirectories(checkouts[side], this.tools, this.env)) {
      if (sharedPath === undefined || !isInsideDirectory(sharedPath, path)) continue;
      const counterpart = join(privatePath, relative(sharedPath, path));
      if (existsSync(counterpart) && (await isCode(path)))
        return !(await this.isSameContent(path, counterpart));
    }
    // Compilers record the paths of sources in debug information, and their names in the symbol table.
    const sources = changed
      .filter((source) => /\.(c|cc|cpp|cxx|go|rs|zig|swift)$/.test(source))
      .slice(0, MAX_SEARCHED_NAMES);
    const sourcePaths = sources.map((source) => join(workTree, source));
    if (!isInsideDirectory(workTree, path)) {
      if (sources.length === 0 || !(isExecuted || /\.so\b/.test(path))) return false;
      const isOlderThanClone = (resolveFile(path)?.stats.ctimeMs ?? 0) < statSync(workTree).birthtimeMs;
      return !isOlderThanClone && this.searchFile(path, [...sourcePaths, `\0${workTree}\0`]);
    }
    const relativePath = relative(workTree, path);
    if (this.isDependency(relativePath) || !(isExecuted || (await isCode(path)))) return false;
    const counterpart = join(checkouts[side], relativePath);
    if (existsSync(counterpart)) return !(await this.isSameContent(path, counterpart));
    if (OUTPUT_DIRECTORY.test(relativePath) || this.sources[side].size === 0) return true;
    return this.searchFile(path, [...sourcePaths, ...sources.map((source) => `\0${basename(source)}\0`)]);
  }

  private isDependency(relativePath: string): boolean {
    const hasMarker = (directory: string): boolean =>
      DEPENDENCY_MARKERS.some((marker) => existsSync(join(this.files.workTree, directory, marker)));
    return DEPENDENCY_DIRECTORY.test(relativePath) || getPathPrefixes(relativePath).some(hasMarker);
  }

  private searchFile(path: string, strings: readonly string[]): Promise<boolean> {
    const result = this.searchResults.get(path) ?? containsAny(path, strings);
    this.searchResults.set(path, result);
    return result;
  }

  private async isSameContent(path: string, otherPath: string): Promise<boolean> {
    return (await this.digests.getDigest(path)) === (await this.digests.getDigest(otherPath));
  }
}

/** Python reads only the bytecode of a module whose source is unchanged, so that counts as loading the source. */
export function listLoadedFiles({ loaded }: AccessRecord): string[] {
  return loaded.map((path) => path.replace(/\/__pycache__\/([^/.]+)\.[^/]+\.pyc$/, "/$1.py"));
}
