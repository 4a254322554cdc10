import { isDeepStrictEqual } from "node:util";
import { DRIVER } from "../../config/consistency.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import { expandTasks, type Selection, selectTasks, type Task } from "../../config/tasks.ts";
import { splitRecords } from "../../git/git.ts";
import type { Repository } from "../../git/repository.ts";
import type { Plan } from "../../result/plan.ts";
import type { Side } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import type { SideSource } from "../build/sources.ts";
import { createPlan, type PlanOptions } from "./create-plan.ts";
import { findAffectedTasks, requirePathsMatch } from "./paths.ts";
import { type Configs, getClusterCount } from "./policy.ts";
import { copyShard, type Shard, splitShard } from "./split-shards.ts";

// Planning, each shard and the gate all compute the schedule from the repository, so no job trusts another's.

export interface ScheduleOptions extends Selection {
  /** Schedules tasks regardless of the changed paths. */
  readonly ignorePaths?: boolean;
  /** Schedules one of each cluster, whatever its `count`, for shards that all run on the same hosts. */
  readonly ignoreClusterCounts?: boolean;
}

export interface ShardOptions extends ScheduleOptions {
  /** Measures only this shard's tasks, with the fractions of alpha that they have in the whole run. */
  readonly shard?: string;
}

export interface Change {
  readonly repository: Repository;
  readonly sources: Readonly<Record<Side, SideSource>>;
  readonly configs: Configs;
}

/** The shards of `scheduleClusters`, split as the policy's `shards` and each cluster's `count` ask. */
export async function scheduleShards(change: Change, options: ScheduleOptions): Promise<Shard[]> {
  return splitShards(await scheduleClusters(change, options), change.configs, options);
}

function splitShards(shards: readonly Shard[], configs: Configs, options: ScheduleOptions): Shard[] {
  const split = shards.flatMap((shard) =>
    shard.name === DRIVER
      ? splitShard(shard, configs.policy.shards)
      : copyShard(shard, options.ignoreClusterCounts ? 1 : getClusterCount(shard.name, configs)),
  );
  // Each config is free of such conflicts, but the patch may name a cluster after a shard of the base's policy.
  const duplicate = split.find(({ name }, index) => split.findIndex((other) => other.name === name) < index);
  if (duplicate) throw new UserError(`Two shards are named "${duplicate.name}". Rename that cluster.`);
  return split;
}

/** One shard for each cluster that has a task to measure. There are none where no relevant path changed. */
async function scheduleClusters(change: Change, options: ScheduleOptions): Promise<Shard[]> {
  const selected = selectTasks(expandTasks(change.configs.patch), options);
  const tasks = options.ignorePaths ? selected : await selectByChangedPaths(change, selected);
  const getShardName = (task: Task): string => task.cluster ?? DRIVER;
  return [...new Set(tasks.map(getShardName))].map((name) => ({
    name,
    tasks: tasks.filter((task) => getShardName(task) === name),
  }));
}

/** What one process measures: every selected task, or one shard's. */
export async function resolveScope(
  change: Change,
  options: ShardOptions & PlanOptions,
): Promise<{ tasks: readonly Task[]; plan: Plan; shard?: Shard }> {
  const { configs } = change;
  if (options.shard === undefined) {
    const tasks = selectTasks(expandTasks(configs.patch), options);
    return { tasks, plan: createPlan(tasks, configs, options) };
  }
  const clusters = await scheduleClusters(change, options);
  const shards = splitShards(clusters, configs, options);
  // A nightly run names the whole of `driver` or of a cluster, since a series must stay in one history.
  const requestedShard = [...shards, ...clusters].find(({ name }) => name === options.shard);
  if (!requestedShard) {
    const names = shards.map(({ name }) => name);
    const help = suggestAlternative(options.shard, names, "It changes no path that a task depends on.");
    throw new UserError(`This patch has no shard "${options.shard}". ${help}`);
  }
  const whole = createCombinedPlan(shards, configs, options);
  const names = new Set(requestedShard.tasks.map(({ name }) => name));
  const plan = { ...whole, tasks: whole.tasks.filter(({ name }) => names.has(name)) };
  return { shard: requestedShard, tasks: requestedShard.tasks, plan: createCopyPlan(plan, requestedShard) };
}

/** Adapts `plan` to a shard that is one of several identical clusters. Any other shard keeps it. */
export function createCopyPlan(plan: Plan, { name, copy }: Shard): Plan {
  if (!copy) return plan;
  return {
    ...plan,
    // With one `--seed` for all shards, the order of the sides must still be independent.
    seed: plan.seed + copy.index,
    shard: { name, benchmarks: [] },
    tasks: plan.tasks.map((task) => ({
      ...task,
      clusterCount: copy.count,
      partial: true,
      errorShare: task.errorShare / copy.count,
    })),
  };
}

/** The plan of all shards together, so that their fractions of alpha sum to that of one run. */
export function createCombinedPlan(shards: readonly Shard[], configs: Configs, options: PlanOptions): Plan {
  // Every part of a split has each harness task.
  const tasks = new Set(shards.flatMap((shard) => shard.tasks));
  return createPlan([...tasks], configs, options);
}

async function selectByChangedPaths(
  { repository, sources, configs }: Change,
  tasks: Task[],
): Promise<Task[]> {
  const { base, patch } = sources;
  const patchTree = patch.info.dirty ? patch.tree : patch.commit;
  const listPaths = async (...args: string[]): Promise<string[]> =>
    splitRecords(await repository.runInStore(args));
  requirePathsMatch(configs.patch, await listPaths("ls-tree", "-r", "-z", "--name-only", patchTree));
  // Only the base's own `paths` may leave a task out, or a patch could deselect its gate.
  if (!isDeepStrictEqual(configs.base, configs.patch)) return tasks;
  const changed = await listPaths("diff-tree", "-r", "-z", "--name-only", base.commit, patchTree);
  return findAffectedTasks(tasks, configs.patch, changed);
}
