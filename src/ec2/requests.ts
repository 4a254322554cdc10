import { listSplitShardNames } from "../config/consistency.ts";
import type { Ec2Settings } from "../config/ec2-schema.ts";
import { suggestAlternative } from "../config/suggest.ts";
import { expandTasks, requireMatches, type Selection, selectTasks } from "../config/tasks.ts";
import { type TuningProfile, tuningProfileSchema } from "../config/tuning-schema.ts";
import { type Configs, getClusterCount, getClusterDefinition } from "../experiment/plan/policy.ts";
import { UserError } from "../util/errors.ts";

/** The name of the single-node cluster that measures the tasks with no `cluster`. */
export const DRIVER_ONLY = "driver";

export interface ClusterRequest {
  readonly name: string;
  /** Node counts by role, excluding the driver. */
  readonly roles: Readonly<Record<string, number>>;
  readonly settings: Ec2Settings;
  readonly tuning: TuningProfile;
}

/** Each node's role, in launch order. The driver is first. */
export function listNodeRoles({ roles }: ClusterRequest): string[] {
  return ["driver", ...Object.entries(roles).flatMap(([role, count]) => Array<string>(count).fill(role))];
}

export function countNodes(requests: readonly ClusterRequest[]): number {
  return requests.flatMap(listNodeRoles).length;
}

/**
 * One cluster for each name in `clusters`, repeats included, or else those that the selected tasks use.
 * The patch config defines the clusters, and the policy config defines their sizes and settings.
 */
export function clusterRequests(
  configs: Configs,
  selection: Selection & { readonly clusters?: readonly string[]; readonly budget?: number } = {},
): ClusterRequest[] {
  const { patch, policy } = configs;
  const { clusters = [], budget = policy.budget } = selection;
  const { ec2: settings, tuning = tuningProfileSchema.parse({}) } = policy;
  if (budget >= settings.maxMinutes * 60) {
    throw new UserError(
      `Nodes would terminate after ${settings.maxMinutes} minutes, before the budget is spent. Raise ec2.maxMinutes to cover the boot, the builds and the budget.`,
    );
  }
  const tasks = expandTasks(patch);
  requireMatches(tasks, selection);
  const used = new Set(selectTasks(tasks, selection).map((task) => task.cluster ?? DRIVER_ONLY));
  const clustersByShard = mapShardsToClusters(configs);
  const known = [...clustersByShard.keys()];
  return (clusters.length > 0 ? clusters : [...used]).map((name) => {
    if (!known.includes(name))
      throw new UserError(`No cluster is named "${name}". ${suggestAlternative(name, known)}`);
    const { roles } = getClusterDefinition({ cluster: clustersByShard.get(name) }, configs);
    return { name, roles, settings, tuning };
  });
}

/** Maps every possible shard name to the name of its cluster in the config. */
export function mapShardsToClusters(configs: Configs): Map<string, string> {
  const listEntries = (cluster: string, count: number): [string, string][] =>
    [cluster, ...listSplitShardNames(count, cluster)].map((shard) => [shard, cluster]);
  return new Map([
    ...listEntries(DRIVER_ONLY, configs.policy.shards),
    ...Object.keys(configs.patch.clusters).flatMap((name) =>
      listEntries(name, getClusterCount(name, configs)),
    ),
  ]);
}
