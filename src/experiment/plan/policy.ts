import { isDeepStrictEqual } from "node:util";
import { parseConfig } from "../../config/load.ts";
import type { ClusterDefinition, Config } from "../../config/schema.ts";
import type { Task } from "../../config/tasks.ts";
import { isCi } from "../../git/ci-revisions.ts";
import type { Repository } from "../../git/repository.ts";
import { RunFailure } from "../../result/failure.ts";
import type { Side } from "../../result/verdicts.ts";
import { getErrorMessage } from "../../util/errors.ts";

export interface Configs {
  /** Gives the task definitions of both sides. */
  readonly patch: Config;
  /** Undefined if the base has no config. */
  readonly base?: Config;
  /** Gives the thresholds, directions, gating metrics, workloads, cluster sizes and the handling of an inconclusive verdict. */
  readonly policy: Config;
}

/** In CI a patch must not be able to loosen its own gate. */
export function getDefaultPolicySide(): Side {
  return isCi() ? "base" : "patch";
}

export async function chooseConfigs(
  repository: Repository,
  request: {
    readonly patch: Config;
    readonly baseCommit: string;
    readonly path: string;
    readonly policy: Side;
  },
  note: (text: string) => void,
): Promise<Configs> {
  const { patch, baseCommit, path, policy } = request;
  const text = await readConfigText(repository, baseCommit, path);
  if (text === undefined) {
    note(`The base has no ${path}, so it is measured with the patch's.`);
    return { patch, policy: patch };
  }
  let base: Config;
  try {
    base = parseConfig(text, path);
  } catch (error) {
    const message = `The base's config cannot be read: ${getErrorMessage(error)}`;
    if (policy === "base") throw new RunFailure(message, { side: "base" });
    note(message);
    return { patch, policy: patch };
  }
  if (JSON.stringify(base) !== JSON.stringify(patch)) {
    note(
      `The patch changes ${path}. Both sides run the patch's tasks, under the ${policy}'s thresholds and gates.`,
    );
  }
  return { patch, base, policy: policy === "base" ? base : patch };
}

/** Whether the config at `path` in `commit` equals `config`. */
export async function hasConfig(
  repository: Repository,
  commit: string,
  path: string,
  config: Config,
): Promise<boolean> {
  const text = await readConfigText(repository, commit, path);
  try {
    return text !== undefined && isDeepStrictEqual(parseConfig(text, path), config);
  } catch {
    return false;
  }
}

async function readConfigText(
  repository: Repository,
  commit: string,
  path: string,
): Promise<string | undefined> {
  return path.startsWith("../") ? undefined : repository.readFileAt(commit, path);
}

/** The number of identical clusters named `cluster`. The policy sets it, and a new cluster has the patch's. */
export function getClusterCount(cluster: string | undefined, { patch, policy }: Configs): number {
  return cluster === undefined ? 1 : (policy.clusters[cluster]?.count ?? patch.clusters[cluster]?.count ?? 1);
}

/** The task's cluster, with the policy's node count for each role that the policy defines. */
export function getClusterDefinition(
  { cluster }: Pick<Task, "cluster">,
  { patch, policy }: Configs,
): ClusterDefinition {
  if (cluster === undefined) return { roles: {} };
  const roles = Object.entries(patch.clusters[cluster]?.roles ?? {});
  const sizes = policy.clusters[cluster]?.roles ?? {};
  return { roles: Object.fromEntries(roles.map(([role, count]) => [role, sizes[role] ?? count])) };
}
