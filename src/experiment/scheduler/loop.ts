import type { Round } from "../../result/log.ts";
import type { Plan } from "../../result/plan.ts";
import { createRandom } from "../../stats/random.ts";
import { MIN_ROUNDS } from "../../stats/sequential.ts";
import { computeSum } from "../../stats/summary.ts";
import { formatDuration } from "../../util/format.ts";
import type { RoundProgress } from "../../util/progress.ts";
import { waitForAll } from "../../util/promises.ts";
import { estimateMinSeconds, selectBatchPeers } from "./batching.ts";
import type { Runner } from "./runner.ts";
import { TaskRounds } from "./task-rounds.ts";

/** A task with a suspected regression gets this many times the budget of another undecided task. */
const SUSPECTED_REGRESSION_WEIGHT = 4;

/** Lets a warm-up round that ends just after the budget, or fails at its own `timeout`, do so. */
const ABORT_GRACE_SECONDS = 5;

export interface MeasureOptions {
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: RoundProgress) => void) | undefined;
  readonly onNote?: ((text: string) => void) | undefined;
  /** Makes the round in progress reject. Without it, a task's first round may overrun the budget. */
  readonly abortRound?: (() => void) | undefined;
}

/** Runs rounds until every gating metric is decided or the budget is spent. Each goes into `log` as it ends. */
export async function measureRounds(
  plan: Plan,
  runner: Runner,
  log: Round[],
  options: MeasureOptions = {},
): Promise<void> {
  const random = createRandom(plan.seed);
  const tasks = plan.tasks
    .filter(({ presence }) => presence !== "removed")
    .map((task) => new TaskRounds(task, runner, random));
  const getRemainingSeconds = (): number => plan.budgetSeconds - runner.elapsed();
  const needsRound = ({ accumulator, expectedSeconds }: TaskRounds): boolean =>
    !accumulator.isDone() && getRemainingSeconds() > 0 && expectedSeconds <= getRemainingSeconds();
  let hasWarned = false;

  let isAborted = false;

  function reportProgress({ task, accumulator }: TaskRounds): void {
    options.onProgress?.({
      task: task.name,
      rounds: accumulator.rounds.length,
      undecided: accumulator.listUndecided().length,
      elapsed: runner.elapsed(),
      overall: {
        decidedCount: tasks.filter((one) => one.accumulator.isDone()).length,
        taskCount: tasks.length,
        remainingSeconds: Math.max(0, getRemainingSeconds()),
      },
    });
  }

  /**
   * Only a task without samples is aborted, and only where inconclusive fails the gate. Otherwise a patch that hangs
   * could pass, because its slow trial would be dropped.
   */
  function startBudgetTimer({ task, accumulator }: TaskRounds): Disposable | undefined {
    const { abortRound } = options;
    if (!abortRound || accumulator.rounds.length > 0 || plan.inconclusive === "pass") return undefined;
    const abortRun = (): void => {
      isAborted = true;
      options.onNote?.(
        `The budget of ${formatDuration(plan.budgetSeconds)} ended before "${task.name}" completed a measured round, so its trial was stopped. Raise \`budget\`, or shorten the trials.`,
      );
      abortRound();
    };
    return setTimeout(abortRun, 1000 * (getRemainingSeconds() + ABORT_GRACE_SECONDS));
  }

  async function runRound(current: TaskRounds): Promise<void> {
    options.signal?.throwIfAborted();
    const isFirst = current.expectedSeconds === 0;
    const peers = selectBatchPeers(current, runner, tasks, needsRound);
    if (isFirst && current === tasks[0]) reportProgress(current);
    try {
      using _timer = startBudgetTimer(current);
      await waitForAll([current, ...peers].map((one) => one.runRound(log)));
    } catch (error) {
      if (!isAborted || options.signal?.aborted) throw error;
    }
    reportProgress(current);
    if (!isFirst || hasWarned || isAborted) return;
    const needed = runner.elapsed() + estimateMinSeconds(tasks, runner);
    hasWarned = needed > plan.budgetSeconds;
    if (hasWarned) options.onNote?.(formatShortBudgetNote(current, needed, plan.budgetSeconds));
  }

  // A task's rounds are consecutive, so that it stays warm. Every task gets `MIN_ROUNDS` before any gets
  // more.
  for (const current of tasks) {
    while (needsRound(current) && current.accumulator.rounds.length < MIN_ROUNDS) await runRound(current);
  }
  // Then each in turn gets a part of what is left. Suspected regressions go first, and then the cheapest tasks,
  // which leave the rest more.
  for (let open = tasks.filter(needsRound); open.length > 0; open = open.filter(needsRound)) {
    const queue = open
      .map((current) => ({ current, weight: getWeight(current) }))
      .sort((a, b) => b.weight - a.weight || a.current.expectedSeconds - b.current.expectedSeconds);
    let waitingWeight = computeSum(queue.map(({ weight }) => weight));
    for (const { current, weight } of queue) {
      waitingWeight -= weight;
      const [start, available] = [runner.elapsed(), getRemainingSeconds()];
      const isWithinPart = (partWeight: number): boolean =>
        runner.elapsed() < start + (available * partWeight) / (partWeight + waitingWeight);
      // The weight is read again, since a suspicion can arise or end during the task's part.
      while (needsRound(current) && (isWithinPart(1) || isWithinPart(getWeight(current))))
        await runRound(current);
    }
  }
  log.push(...(runner.takeWithheldRounds?.() ?? []));
  runner.review?.(log);
}

function getWeight({ accumulator }: TaskRounds): number {
  return accumulator.hasSuspectedRegression() ? SUSPECTED_REGRESSION_WEIGHT : 1;
}

function formatShortBudgetNote(
  { task, accumulator, expectedSeconds }: TaskRounds,
  needed: number,
  budget: number,
): string {
  return (
    `The budget of ${formatDuration(budget)} may be too small for a verdict. A round of "${task.name}" takes ` +
    `${formatDuration(expectedSeconds)}, and it needs up to ${accumulator.getMinUsefulRounds()} even without noise. ` +
    `Set \`budget\` to at least ${formatDuration(needed)}, or shorten the trials.`
  );
}
