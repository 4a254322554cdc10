import { createCombinedPlan, scheduleShards } from "../../experiment/plan/shards.ts";
import { Session, type SessionOptions } from "../../experiment/session.ts";
import { formatDuration } from "../../util/format.ts";
import { estimateMinutes, type MinutesEstimate } from "./estimate.ts";

export interface ShardPlan {
  /** The commit of each side. */
  readonly base: string;
  readonly patch: string;
  /** Empty where the patch changes no path that a task depends on. */
  readonly shards: readonly {
    readonly name: string;
    readonly tasks: readonly string[];
    readonly minutes: MinutesEstimate;
  }[];
}

/** Lists the shards that a CI system must run. It runs none of the patch's code. */
export function planShards(options: SessionOptions = {}): Promise<ShardPlan> {
  const session = new Session(options);
  return session.run(async () => {
    const sides = await session.resolve();
    const shards = await scheduleShards(sides, options);
    const { budgetSeconds } = createCombinedPlan(shards, sides.configs, options);
    return {
      base: sides.sources.base.commit,
      patch: sides.sources.patch.commit,
      shards: shards.map((shard) => ({
        name: shard.name,
        tasks: shard.tasks.map((task) => task.name),
        minutes: estimateMinutes(shard, budgetSeconds),
      })),
    };
  });
}

export function describePlan({ shards }: ShardPlan): string {
  if (shards.length === 0) return "Nothing to measure: the patch changes no path that a task depends on.";
  return shards
    .map(({ name, tasks, minutes }) => `${name}: ${tasks.join(", ")} (${describeMinutes(minutes)})`)
    .join("\n");
}

function describeMinutes({ min, max }: MinutesEstimate): string {
  if (min === null) return `at most ${formatDuration(60 * max)}`;
  return min < max
    ? `${formatDuration(60 * min)} to ${formatDuration(60 * max)}`
    : `the whole budget of ${formatDuration(60 * max)}`;
}
