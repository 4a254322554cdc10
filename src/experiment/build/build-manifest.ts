import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import { getFileStamp, isCacheEntry } from "../isolation/file-contents.ts";
import type { TracedBuild } from "../isolation/isolation.ts";
import type { Provenance } from "../isolation/verifier.ts";
import { hashJson } from "./build-key.ts";
import type { BuildContext } from "./builds.ts";

/** A path outside the checkout that a build looked up, such as a compiler, a header or an absent settings file. */
interface BuildInput {
  readonly path: string;
  /** Whether the build opened it, so that its content matters and not only its existence. */
  readonly isRead: boolean;
  readonly signature: string;
  /** While this is unchanged, a file's signature need not be recomputed. */
  readonly stamp: string | undefined;
}

/** What must be unchanged outside the checkout for a cached build to equal a fresh one. */
export interface BuildManifest {
  readonly inputs: readonly BuildInput[];
  readonly provenance: Provenance;
}

/** Name resolution settings differ between CI runners, and do not change what a build produces. */
const NETWORK_SETTINGS = /^\/etc\/(hosts|hostname|resolv\.conf|machine-id)$/;

/** Returns undefined if an input changed after `startedAt`, since the build may have read either version. */
export async function createBuildManifest(
  context: BuildContext,
  { record, provenance }: TracedBuild,
  startedAt: Date,
): Promise<BuildManifest | undefined> {
  const { workspace, workTree } = context.isolation.files;
  const env = { ...context.environment, ...context.config.env };
  const modified = new Set([...record.modified, ...record.written]);
  const executed = new Set(record.executed);
  const opened = new Set([...record.loaded, ...record.listed]);
  const excludedDirectories = [workspace, context.host.directory, join(workTree, ".git")];
  const inputs: BuildInput[] = [];
  for (const path of record.probed) {
    const file = resolveFile(path);
    const realPath = file?.path ?? path;
    if (modified.has(path) || modified.has(realPath) || NETWORK_SETTINGS.test(path)) continue;
    if (excludedDirectories.some((directory) => isInsideDirectory(directory, realPath))) continue;
    if (isCacheEntry(realPath, env) && !executed.has(realPath)) continue;
    // Tools list the checkout's ancestors, such as /tmp, in search of settings, and then look those up by name.
    const isRead = opened.has(realPath) && !isInsideDirectory(realPath, workspace) && realPath !== "/";
    const stats = file?.stats.isFile() ? file.stats : undefined;
    if (isRead && stats && stats.mtime > startedAt) return undefined;
    const signature = await computeSignature(context, path, isRead);
    inputs.push({ path, isRead, signature, stamp: stats && getFileStamp(stats) });
  }
  return { inputs, provenance };
}

export async function isManifestCurrent(
  context: BuildContext,
  { inputs, provenance }: BuildManifest,
): Promise<boolean> {
  const { verifier } = context.isolation;
  for (const { path, isRead, signature, stamp } of inputs) {
    const file = resolveFile(path);
    if (file && getFileStamp(file.stats) === stamp) continue;
    if ((await computeSignature(context, path, isRead)) !== signature) return false;
  }
  // The cache holds only the checkout. An output that the patch's build replaced is for the verifier to judge.
  for (const [path, digest] of Object.entries(provenance.outputs)) {
    if (verifier.hasWritten("patch", path) && existsSync(path)) continue;
    if ((await verifier.digests.getDigest(path)) !== digest) return false;
  }
  return true;
}

async function computeSignature({ isolation }: BuildContext, path: string, isRead: boolean): Promise<string> {
  const file = resolveFile(path);
  if (!file) return "absent";
  if (!isRead) return file.path;
  const content = file.stats.isDirectory()
    ? (await readdir(path).catch(() => [])).sort()
    : await isolation.verifier.digests.getDigest(path);
  return hashJson([file.path, content]);
}
