import { existsSync } from "node:fs";
import { mkdir, readFile, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { getCheckoutPath } from "../../hosts/host.ts";
import { createAtomically } from "../../util/atomic-write.ts";
import { copyDirectory, removeDirectory } from "../../util/directories.ts";
import type { TracedBuild, TraceGap } from "../isolation/isolation.ts";
import { hashJson } from "./build-key.ts";
import { type BuildManifest, createBuildManifest, isManifestCurrent } from "./build-manifest.ts";
import type { BuildContext } from "./builds.ts";
import { pruneOldEntries } from "./workspace.ts";

const MAX_CACHED_BUILDS = 3;
const MANIFEST_FILE = "manifest.json";
const CHECKOUT_DIRECTORY = "checkout";

/**
 * Restores the base's build from the cache entry `key` if its inputs are unchanged, or else calls `build` and saves the
 * result. Returns an id that changes with the entry's content, or undefined if the build cannot be cached.
 */
export async function restoreOrBuildBase(
  context: BuildContext,
  key: string,
  build: () => Promise<TracedBuild>,
): Promise<string | undefined> {
  const cacheDirectory = join(context.host.directory, "builds");
  const entry = join(cacheDirectory, key);
  const manifest = (await restoreBuild(context, entry)) ?? (await buildAndSave(context, entry, build));
  if (!manifest) return undefined;
  await utimes(entry, new Date(), new Date());
  await pruneOldEntries(cacheDirectory, MAX_CACHED_BUILDS);
  return hashJson([key, manifest.inputs.map(({ path, signature }) => [path, signature])]);
}

async function restoreBuild(context: BuildContext, entry: string): Promise<BuildManifest | undefined> {
  const { host, isolation } = context;
  const manifestPath = join(entry, MANIFEST_FILE);
  if (!existsSync(manifestPath)) return undefined;
  const manifest: BuildManifest = JSON.parse(await readFile(manifestPath, "utf8"));
  if (!(await isManifestCurrent(context, manifest))) return undefined;
  context.step("Reusing the base's build");
  await host.agent.resetDirectory(getCheckoutPath(host, "base"), join(entry, CHECKOUT_DIRECTORY));
  await isolation.prepareCheckout("base");
  isolation.verifier.addProvenance("base", manifest.provenance);
  return manifest;
}

/** The checkout is copied before any trial, since a workload may modify it. */
async function buildAndSave(
  context: BuildContext,
  entry: string,
  build: () => Promise<TracedBuild>,
): Promise<BuildManifest | undefined> {
  await removeDirectory(entry);
  const startedAt = new Date();
  const traced = await build();
  // `cacheKey` is the user's statement of the inputs that a trace cannot show. Downloads are assumed to be pinned.
  const isTolerated = (gap: TraceGap): boolean =>
    gap === "network" || (gap !== "unavailable" && context.config.build?.cacheKey !== undefined);
  if (!traced.record.gaps.every(isTolerated)) return undefined;
  const manifest = await createBuildManifest(context, traced, startedAt);
  if (!manifest) return undefined;
  await createAtomically(entry, async (directory) => {
    await mkdir(directory, { recursive: true });
    await copyDirectory(getCheckoutPath(context.host, "base"), join(directory, CHECKOUT_DIRECTORY));
    await writeFile(join(directory, MANIFEST_FILE), JSON.stringify(manifest));
  });
  return manifest;
}
