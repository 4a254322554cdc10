import { MAX_BATCH_SIZE } from "../../experiment/scheduler/batching.ts";
import type { Runner } from "../../experiment/scheduler/runner.ts";
import { Session, type SessionOptions } from "../../experiment/session.ts";
import type { PlannedTask } from "../../result/plan.ts";
import { SIDES } from "../../result/verdicts.ts";
import { MIN_ROUNDS_TO_PASS_EARLY } from "../../stats/sequential.ts";
import { computeMean, computeSum } from "../../stats/summary.ts";
import { formatDuration } from "../../util/format.ts";
import { waitForAll } from "../../util/promises.ts";

/** After this many seconds, a harness's remaining benchmarks are estimated from those that have run. */
const MAX_SAMPLING_SECONDS = 30;
/** A task's first round is traced and cold, so it is repeated if it took less than this. */
const MAX_REPEATED_SECONDS = 5;
/** The warm-up, probe and cross-check rounds, and those that the earliest pass needs. */
const MIN_ROUND_COUNT = 3 + MIN_ROUNDS_TO_PASS_EARLY;
/** A proposed budget covers this multiple of the minimum, since a noisy metric needs more rounds. */
const BUDGET_HEADROOM = 3;

export interface BudgetEstimate {
  /** Each benchmark of a harness counts as a task. */
  readonly taskCount: number;
  /** The duration of one round of every task. */
  readonly roundSeconds: number;
  readonly budgetSeconds: number;
}

/** Builds the work tree as both sides, and times a round of its tasks. Throws what `noisegate run` would report. */
export function tryConfig(options: SessionOptions): Promise<BudgetEstimate> {
  const session = new Session({ ...options, unchanged: true });
  return session.run(async () => {
    const { plan, runner } = await session.open();
    const secondsByTask: number[] = [];
    for (const tasks of Map.groupBy(plan.tasks, ({ name, parentTask }) => parentTask ?? name).values()) {
      const sampled: number[] = [];
      for (const batch of splitBatches(tasks, runner)) {
        if (sampled.length > 0 && runner.elapsed() > MAX_SAMPLING_SECONDS) break;
        session.step(`Trying ${batch[0]?.name}`);
        const firstSeconds = await timeRound(batch, runner);
        const seconds = firstSeconds < MAX_REPEATED_SECONDS ? await timeRound(batch, runner) : firstSeconds;
        sampled.push(...batch.map(() => seconds / batch.length));
      }
      secondsByTask.push(computeMean(sampled) * tasks.length);
    }
    const { budgetSeconds } = plan;
    return { taskCount: plan.tasks.length, roundSeconds: computeSum(secondsByTask), budgetSeconds };
  });
}

export function describeBudgetEstimate({ taskCount, roundSeconds, budgetSeconds }: BudgetEstimate): string[] {
  const minSeconds = MIN_ROUND_COUNT * roundSeconds;
  const budget = `The budget of ${formatDuration(budgetSeconds)}`;
  const remedy = `Set \`budget\` to ${Math.ceil((BUDGET_HEADROOM * minSeconds) / 60)}m, or measure fewer benchmarks.`;
  const isAmple = BUDGET_HEADROOM * minSeconds <= budgetSeconds;
  const assessment = isAmple ? "fits." : `fits only if there is little noise. ${remedy}`;
  return [
    `The config works. A round of its ${taskCount === 1 ? "benchmark" : `${taskCount} benchmarks`} takes ` +
      `${formatDuration(roundSeconds)}, so a pass takes at least ${formatDuration(minSeconds)} on this machine.`,
    `${budget} ${minSeconds > budgetSeconds ? `is too small. ${remedy}` : assessment}`,
  ];
}

function splitBatches(tasks: readonly PlannedTask[], runner: Runner): PlannedTask[][] {
  const groups = Map.groupBy(tasks, (task) => runner.getBatch?.(task.name) ?? task);
  return [...groups.values()].flatMap((group) => [
    ...Map.groupBy(group, (_, index) => Math.floor(index / MAX_BATCH_SIZE)).values(),
  ]);
}

async function timeRound(batch: readonly PlannedTask[], runner: Runner): Promise<number> {
  const startSeconds = runner.elapsed();
  await waitForAll(batch.map(({ name }) => runner.round({ task: name, kind: "warmup", order: SIDES })));
  return runner.elapsed() - startSeconds;
}
