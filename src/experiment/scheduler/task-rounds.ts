import type { Round } from "../../result/log.ts";
import type { PlannedTask } from "../../result/plan.ts";
import type { Side } from "../../result/verdicts.ts";
import type { Random } from "../../stats/random.ts";
import { isInterimAnalysis } from "../../stats/sequential.ts";
import { TaskAccumulator } from "../../verdict/paired/task-accumulator.ts";
import type { Runner } from "./runner.ts";

/** The next round's duration is estimated as the maximum of this many recent rounds. */
const RECENT_ROUNDS = 5;
/** A measured round and its periodic cross-check. */
const MAX_ROUNDS_PER_REQUEST = 2;
/** The rounds between two tests of whether the task looks slower. */
const SUSPICION_INTERVAL = 4;

/** Runs one task's rounds, and tracks their results and durations. */
export class TaskRounds {
  readonly accumulator: TaskAccumulator;
  private started = 0;
  private isSuspected = false;
  private costs: number[] = [];
  readonly task: PlannedTask;
  private readonly runner: Runner;
  private readonly random: Random;

  constructor(task: PlannedTask, runner: Runner, random: Random) {
    this.task = task;
    this.runner = runner;
    this.random = random;
    this.accumulator = new TaskAccumulator(task);
  }

  /** Zero until the first round has run. */
  get expectedSeconds(): number {
    return Math.max(0, ...this.costs);
  }

  /** The rounds still to run before either verdict is possible. */
  get remainingMinRounds(): number {
    if (this.accumulator.isDone()) return 0;
    const warmups = Math.max(0, this.task.warmupRounds - this.started);
    const missingRounds = Math.max(0, this.accumulator.getMinUsefulRounds() - this.accumulator.rounds.length);
    return warmups + Math.ceil(missingRounds / this.accumulator.getParallelism());
  }

  async runRound(log: Round[]): Promise<void> {
    const { task, runner, accumulator } = this;
    const measured = this.started++ - task.warmupRounds;
    const before = runner.elapsed();
    const kind = measured < 0 ? "warmup" : "measure";
    const { length: roundCount } = accumulator.rounds;
    // The suspicion stays, or the rounds would settle on the first state that favours the patch.
    this.isSuspected ||=
      roundCount % SUSPICION_INTERVAL === 0 &&
      isInterimAnalysis(roundCount, 1) &&
      accumulator.hasSuspectedRegression();
    const placement = { layout: accumulator.layouts?.nextLayout, isSuspected: this.isSuspected };
    const completedRounds = await runner.round({
      task: task.name,
      kind,
      order: this.chooseOrder(),
      ...placement,
    });
    for (const completed of completedRounds) {
      const discardReason =
        completed.kind === "measure"
          ? accumulator.disturbanceDetector.findDiscardReason(completed)
          : undefined;
      const round = discardReason === undefined ? completed : { ...completed, setAside: discardReason };
      log.push(round);
      accumulator.add(round);
    }
    // A cold warm-up round does not predict the duration of later rounds.
    const earlier = measured === 0 ? [] : this.costs;
    // Nor does a series of cross-checks, which would end the task with much of its budget left.
    const typicalFraction = Math.min(1, MAX_ROUNDS_PER_REQUEST / completedRounds.length);
    this.costs = [...earlier, typicalFraction * (runner.elapsed() - before)].slice(-RECENT_ROUNDS);
  }

  /**
   * The order is random, except that the second round reverses the first, so that no early verdict rests on
   * one order.
   */
  private chooseOrder(): Side[] {
    if (this.task.presence === "new") return ["patch"];
    const { rounds } = this.accumulator;
    const isBaseFirst = rounds.length === 1 ? rounds[0]?.trials[0]?.side === "patch" : this.random() < 0.5;
    return isBaseFirst ? ["base", "patch"] : ["patch", "base"];
  }
}
