import { listSplitShardNames } from "../../config/consistency.ts";
import type { Task } from "../../config/tasks.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import { MIN_ROUNDS, MIN_ROUNDS_TO_PASS_EARLY } from "../../stats/sequential.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";

// Every job must compute the same assignment, so costs come from the config and never from a measurement.

/** The assumed seconds of one trial, for a task with no `cost`. */
const DEFAULT_TRIAL_SECONDS = { command: 1, service: 2, benchmark: 0.01, benchmarkStartup: 0.02 };

export interface Shard {
  /** Its cluster's name, or `driver` for the tasks that have none. The parts of a split add `-1`, `-2` and so on. */
  readonly name: string;
  /** Each part of a split has every harness task, and measures some of its benchmarks. */
  readonly tasks: readonly Task[];
  readonly split?: Split;
  /** Set if it is one of the `count` identical clusters of the config's `cluster`, which all measure the same tasks. */
  readonly copy?: { readonly cluster: string; readonly index: number; readonly count: number };
}

interface Split {
  readonly index: number;
  /** For each part, the estimated seconds of its tasks other than harnesses. */
  readonly taskSeconds: readonly number[];
}

/** Splits `shard` into `shardCount` parts of similar cost, or into fewer if some would be empty. */
export function splitShard(shard: Shard, shardCount: number): Shard[] {
  const commands = shard.tasks.filter(({ harness }) => harness === undefined);
  const names = listSplitShardNames(
    commands.length < shard.tasks.length ? shardCount : Math.min(shardCount, commands.length),
  );
  if (names.length === 0) return [shard];
  const costs = new Map(commands.map((task) => [task.name, estimateSeconds(task)]));
  const { indexes, loads } = assignByCost(
    costs,
    names.map(() => 0),
  );
  return names.map((name, index) => ({
    name,
    tasks: shard.tasks.filter((task) => task.harness !== undefined || indexes.get(task.name) === index),
    split: { index, taskSeconds: loads },
  }));
}

/** One shard for each of `count` identical clusters. */
export function copyShard(shard: Shard, count: number): Shard[] {
  const names = listSplitShardNames(count, shard.name);
  if (names.length === 0) return [shard];
  return names.map((name, index) => ({ ...shard, name, copy: { cluster: shard.name, index, count } }));
}

interface ShardWork {
  readonly tasks: readonly MeasuredTask[];
  readonly plan: Plan;
}

/**
 * Keeps the benchmarks of `work`, whose harnesses are expanded, that fall to `shard`. They keep their fractions of alpha.
 * The plan records the whole list, so that the gate can verify that every shard divided the same one.
 */
export function selectShardWork(work: ShardWork, shard: Shard | undefined): ShardWork {
  if (!shard?.split) return work;
  const { tasks, plan } = work;
  const seconds = new Map(tasks.map((task) => [task.name, estimateSeconds(task)]));
  const benchmarks = plan.tasks.filter(({ parentTask }) => parentTask !== undefined).map(({ name }) => name);
  // A removed benchmark is in the plan, but has no task to measure.
  const costs = new Map(benchmarks.map((name) => [name, seconds.get(name) ?? 0]));
  const { index, taskSeconds } = shard.split;
  const { indexes } = assignByCost(costs, taskSeconds);
  const isSelected = ({ name }: Task | PlannedTask): boolean => (indexes.get(name) ?? index) === index;
  return {
    tasks: tasks.filter(isSelected),
    plan: {
      ...plan,
      tasks: plan.tasks.filter(isSelected),
      shard: { name: shard.name, benchmarks },
    },
  };
}

/** The seconds that one side takes to reach the earliest possible pass, on each of `clusterCount` clusters. */
export function estimateSeconds(
  { cost, harness, benchtime, services, warmup, minRounds = 0 }: Task,
  clusterCount = 1,
): number {
  const { command, service, benchmark, benchmarkStartup } = DEFAULT_TRIAL_SECONDS;
  const defaultSeconds = harness
    ? (benchtime ?? benchmark) + benchmarkStartup
    : command + service * Object.keys(services).length;
  const totalRounds = Math.max(minRounds, MIN_ROUNDS_TO_PASS_EARLY);
  return (cost ?? defaultSeconds) * (warmup + Math.max(MIN_ROUNDS, Math.ceil(totalRounds / clusterCount)));
}

/**
 * The longest-processing-time rule: the costliest item goes to the least loaded part. Equal costs are taken in order of
 * name, which spreads the benchmarks of one family, whose true costs are similar, over all parts.
 */
function assignByCost(
  costs: ReadonlyMap<string, number>,
  initialLoads: readonly number[],
): { indexes: Map<string, number>; loads: number[] } {
  const loads = [...initialLoads];
  const indexes = new Map<string, number>();
  const items = [...costs].sort(
    ([nameA, costA], [nameB, costB]) => costB - costA || (nameA < nameB ? -1 : 1),
  );
  for (const [name, cost] of items) {
    const minLoad = Math.min(...loads);
    const index = loads.indexOf(minLoad);
    loads[index] = minLoad + cost;
    indexes.set(name, index);
  }
  return { indexes, loads };
}
