import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { CONFIG_FILE, loadConfig } from "../config/load.ts";
import { type Configs, chooseConfigs } from "../experiment/plan/policy.ts";
import { findRoot, getRootRelativePath, Repository } from "../git/repository.ts";
import { resolveCommit } from "../git/revisions.ts";
import type { Side } from "../result/verdicts.ts";

/** Reads the patch and policy configs before the clusters start, without running the patch's code. */
export async function readConfigs(options: {
  readonly cwd?: string;
  readonly config?: string;
  /** The base ref. If omitted, the work tree's config is the policy. */
  readonly base?: string;
  readonly policy?: Side;
  readonly signal?: AbortSignal;
}): Promise<Configs> {
  const { cwd = process.cwd(), config, base, policy = "patch", signal } = options;
  const path = config ? resolve(cwd, config) : join(await findRoot(cwd), CONFIG_FILE);
  const patch = await loadConfig(path);
  if (base === undefined) return { patch, policy: patch };
  const root = await findRoot(cwd);
  await using store = await mkdtempDisposable(join(tmpdir(), "noisegate-policy-"));
  const repository = await Repository.open(root, store.path, signal);
  const request = {
    patch,
    baseCommit: await resolveCommit(repository, base),
    path: await getRootRelativePath(root, path),
    policy,
  };
  // Discard the notes, since the run generates and reports them again.
  return await chooseConfigs(repository, request, () => {});
}
