import { expandTasks, selectTasks } from "../config/tasks.ts";
import { readConfigs } from "../ec2/configs.ts";
import { mapShardsToClusters } from "../ec2/requests.ts";
import { getClusterDefinition } from "../experiment/plan/policy.ts";
import type { SessionOptions } from "../experiment/session.ts";
import { computeSum } from "../stats/summary.ts";

/** Counts the nodes of each selected cluster by shard name, excluding the driver, under the base's policy. */
export async function countClusterNodes(options: SessionOptions): Promise<Map<string, number>> {
  const configs = await readConfigs(options);
  const tasks = selectTasks(expandTasks(configs.patch), options);
  const selected = new Set(tasks.map(({ cluster }) => cluster));
  return new Map(
    mapShardsToClusters(configs)
      .entries()
      .filter(([, cluster]) => selected.has(cluster))
      .map(([shard, cluster]) => [
        shard,
        computeSum(Object.values(getClusterDefinition({ cluster }, configs).roles)),
      ]),
  );
}
