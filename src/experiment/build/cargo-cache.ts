import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { mergeRecords } from "../../agent/platform/linux/tracing/trace-file.ts";
import { splitRecords } from "../../git/git.ts";
import { getCheckoutPath } from "../../hosts/host.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { createAtomically } from "../../util/atomic-write.ts";
import { removeDirectory } from "../../util/directories.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import { runSubprocess } from "../../util/subprocess.ts";
import { VERSION } from "../../util/version.ts";
import { getPathPrefixes } from "../isolation/project-files.ts";
import { alignsCompilers } from "../layout/c-alignment.ts";
import { computeBuildKey } from "./build-key.ts";
import { type BuildManifest, createBuildManifest, isManifestCurrent } from "./build-manifest.ts";
import type { BuildContext } from "./builds.ts";
import { type CargoUnit, findCargoUnits } from "./cargo-units.ts";

const MANIFEST_FILE = "manifest.json";
const UNITS_DIRECTORY = "units";
/** Limits the length of a command line. */
const MAX_PATHS_PER_COMMAND = 500;
/** The git modes of symbolic links and submodules, whose contents a trace shows under other paths. */
const INDIRECT_ENTRY = /^1[26]0000 /;

interface CargoManifest extends BuildManifest {
  readonly key: string;
  /** The commit and tree from which the local packages were built. */
  readonly revision: string;
  readonly units: readonly CargoUnit[];
  /** The tree entry of each project file that may affect a dependency, or null if the file was absent. */
  readonly projectInputs: Readonly<Record<string, string | null>>;
}

interface SideState {
  readonly key: string;
  /** Mode, type and object id, by path. */
  readonly treeEntries: ReadonlyMap<string, string>;
  /** Holds only the units that were restored. */
  readonly restored: CargoManifest | undefined;
}

export interface RestoreOptions {
  /** Whether the side's own packages may be restored too, provided that its revision is unchanged. */
  readonly allowsLocalUnits?: boolean;
  /** Returns the output of `build.cacheKey`. */
  getCacheKey(): Promise<string | undefined>;
}

/**
 * Keeps each side's compiled Cargo dependencies between runs. The project's own packages are never reused across
 * revisions, so correctness depends neither on modification times nor on what a build script declares.
 */
export class CargoCache {
  private readonly context: BuildContext;
  private readonly states = new Map<Side, SideState>();
  private readonly startedAt = new Date();

  constructor(context: BuildContext) {
    this.context = context;
  }

  /** Copies the cached units into the side's checkout, if no input of theirs has changed. */
  async restore(side: Side, { allowsLocalUnits, getCacheKey }: RestoreOptions): Promise<void> {
    const { config, environment, host, step } = this.context;
    if (config.build?.cache === false) return;
    const treeEntries = await this.listTreeEntries(side);
    if (!treeEntries.keys().some((path) => basename(path) === "Cargo.toml")) return;
    const taskVariables = Object.values(config.tasks).map(({ harness, env }) => harness && env);
    const inputs = [
      VERSION,
      alignsCompilers(config),
      config.build?.run,
      config.env,
      taskVariables.filter(Boolean),
      await getCacheKey(),
    ];
    const state = { key: computeBuildKey(inputs, environment), treeEntries, restored: undefined };
    const manifest = await this.readCurrentManifest(side, state);
    this.states.set(side, state);
    if (!manifest) return;

    const includesLocal = allowsLocalUnits && manifest.revision === this.getRevision(side);
    const units = manifest.units.filter(({ isDependency }) => isDependency || includesLocal);
    const checkout = getCheckoutPath(host, side);
    step(`Reusing the ${side}'s compiled ${includesLocal ? "crates" : "dependencies"}`);
    await copyUnits(units, join(this.getEntryPath(side), UNITS_DIRECTORY), checkout);
    // Cargo rebuilds a unit that is older than the checkout's sources or than one of its dependencies.
    const touch = ["-exec", "touch", "-h", "-d", new Date().toISOString(), "{}", "+"];
    if (includesLocal) await runOnUnits(units, "find", (paths) => [...paths, ...touch], checkout);
    this.states.set(side, { ...state, restored: { ...manifest, units } });
  }

  /** Call it after both sides have compiled successfully, and before any trial can modify their units. */
  async save(): Promise<void> {
    for (const side of SIDES) {
      const state = this.states.get(side);
      const manifest = state && (await this.createManifest(side, state));
      if (!manifest) continue;
      await removeDirectory(this.getEntryPath(side));
      await createAtomically(this.getEntryPath(side), async (directory) => {
        await mkdir(join(directory, UNITS_DIRECTORY), { recursive: true });
        await copyUnits(
          manifest.units,
          getCheckoutPath(this.context.host, side),
          join(directory, UNITS_DIRECTORY),
        );
        await writeFile(join(directory, MANIFEST_FILE), JSON.stringify(manifest));
      });
    }
  }

  private async readCurrentManifest(side: Side, state: SideState): Promise<CargoManifest | undefined> {
    const path = join(this.getEntryPath(side), MANIFEST_FILE);
    if (!existsSync(path)) return undefined;
    const manifest: CargoManifest = JSON.parse(await readFile(path, "utf8"));
    const isCurrent =
      manifest.key === state.key &&
      Object.entries(manifest.projectInputs).every(
        ([file, entry]) => (state.treeEntries.get(file) ?? null) === entry,
      ) &&
      (await isManifestCurrent(this.context, manifest));
    return isCurrent ? manifest : undefined;
  }

  /** Returns undefined if the side compiled nothing worth saving, or if its inputs are not fully known. */
  private async createManifest(
    side: Side,
    { key, treeEntries, restored }: SideState,
  ): Promise<CargoManifest | undefined> {
    const { host, isolation } = this.context;
    const checkout = getCheckoutPath(host, side);
    const record = mergeRecords(isolation.buildRecords[side]);
    if (record.gaps.some((gap) => gap !== "network")) return undefined;
    const [written = [], loaded = [], probed = []] = [record.written, record.loaded, record.probed].map(
      (paths) =>
        paths.filter((path) => isInsideDirectory(checkout, path)).map((path) => relative(checkout, path)),
    );
    const isReusable = ({ isDependency }: CargoUnit): boolean => isDependency || side === "base";
    const compiled = (await findCargoUnits(checkout, written, [...loaded, ...written])).filter(isReusable);
    if (compiled.length === 0) return undefined;
    const provenance = { outputs: {}, sources: [] };
    const external = await createBuildManifest(this.context, { record, provenance }, this.startedAt);
    if (!external) return undefined;
    // A restored unit was not recompiled, so only the earlier manifest lists its inputs.
    const earlierInputs = new Set(restored?.inputs.map(({ path, isRead }) => `${isRead}${path}`));
    const units = new Map([...(restored?.units ?? []), ...compiled].map((unit) => [unit.path, unit]));
    return {
      key,
      revision: this.getRevision(side),
      units: [...units.values()].filter(({ path }) => existsSync(join(checkout, path))),
      provenance,
      inputs: [
        ...(restored?.inputs ?? []),
        ...external.inputs.filter(({ path, isRead }) => !earlierInputs.has(`${isRead}${path}`)),
      ],
      projectInputs: { ...restored?.projectInputs, ...selectProjectInputs(treeEntries, loaded, probed) },
    };
  }

  private async listTreeEntries(side: Side): Promise<Map<string, string>> {
    const { repository, sources } = this.context;
    const records = splitRecords(await repository.runInStore(["ls-tree", "-r", "-z", sources[side].tree]));
    return new Map(
      records.map((record) => {
        const separator = record.indexOf("\t");
        return [record.slice(separator + 1), record.slice(0, separator)];
      }),
    );
  }

  private getRevision(side: Side): string {
    const { commit, tree } = this.context.sources[side];
    return `${commit}:${tree}`;
  }

  /** Units contain absolute paths into their checkout, so the sides never share an entry. */
  private getEntryPath(side: Side): string {
    return join(this.context.host.directory, "cargo", side);
  }
}

/**
 * A trace does not attribute a read to a package, and a dependency's build script can read any project file. So every
 * file that was read or found absent is an input, except the Rust sources of local packages.
 */
function selectProjectInputs(
  treeEntries: ReadonlyMap<string, string>,
  loaded: readonly string[],
  probed: readonly string[],
): CargoManifest["projectInputs"] {
  const isVendored = (path: string): boolean =>
    getPathPrefixes(path).some((directory) => treeEntries.has(`${directory}/.cargo-checksum.json`));
  const paths = [
    ...loaded,
    ...probed.filter((path) => !treeEntries.has(path)),
    ...treeEntries.keys().filter((path) => INDIRECT_ENTRY.test(treeEntries.get(path) ?? "")),
  ];
  return Object.fromEntries(
    paths
      .filter((path) =>
        path.endsWith(".rs") ? isVendored(path) : treeEntries.has(path) || !path.startsWith("target/"),
      )
      .map((path) => [path, treeEntries.get(path) ?? null]),
  );
}

function copyUnits(units: readonly CargoUnit[], source: string, destination: string): Promise<void> {
  const options = ["-a", "--reflink=auto", "--remove-destination", "--parents", "-t", destination];
  return runOnUnits(units, "cp", (paths) => [...options, ...paths], source);
}

async function runOnUnits(
  units: readonly CargoUnit[],
  program: string,
  createArguments: (paths: string[]) => string[],
  cwd: string,
): Promise<void> {
  for (let index = 0; index < units.length; index += MAX_PATHS_PER_COMMAND) {
    const paths = units.slice(index, index + MAX_PATHS_PER_COMMAND).map(({ path }) => `./${path}`);
    await runSubprocess(program, createArguments(paths), { cwd });
  }
}
