import { estimateSeconds, type Shard } from "../../experiment/plan/split-shards.ts";
import { SIDES } from "../../result/verdicts.ts";
import { computeSum } from "../../stats/summary.ts";

/** A shard's measuring time, builds aside. */
export interface MinutesEstimate {
  /** If every metric passes at the earliest round. Null for a harness, whose benchmarks only a build can list. */
  readonly min: number | null;
  /** The budget. */
  readonly max: number;
}

export function estimateMinutes({ tasks, copy }: Shard, budgetSeconds: number): MinutesEstimate {
  const max = budgetSeconds / 60;
  if (tasks.some(({ harness }) => harness)) return { min: null, max };
  const seconds = SIDES.length * computeSum(tasks.map((task) => estimateSeconds(task, copy?.count)));
  return { min: Math.min(max, seconds / 60), max };
}
