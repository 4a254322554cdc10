import type { Round } from "../../result/log.ts";
import type { Side } from "../../result/verdicts.ts";
import type { RoundRequest } from "../scheduler/runner.ts";
import { type MeasuredTrial, measureTrial } from "../trial/measure-trials.ts";
import { createRound, type RoundExecutor } from "./executor.ts";
import type { RoundOptions, TaskRunner } from "./task-runner.ts";

/** Runs one side's trial after the other's. Valid for every task, so the other modes fall back to it. */
export class SerialExecutor implements RoundExecutor {
  private readonly runner: TaskRunner;

  constructor(runner: TaskRunner) {
    this.runner = runner;
  }

  async runRound({ task, kind, order }: RoundRequest): Promise<Round[]> {
    return [createRound(task, kind, "serial", await this.measureRound(order))];
  }

  /** Omits the base's trial if the task is new and the base cannot run it. */
  measureRound(order: readonly Side[], options?: RoundOptions): Promise<MeasuredTrial[]> {
    return this.runner.measureRound({ order }, (batch) =>
      this.measureSides(order, { ...options, load: batch?.load }),
    );
  }

  private measureSides(order: readonly Side[], options: RoundOptions): Promise<MeasuredTrial[]> {
    const { runner } = this;
    const context = runner.beginRound(options);
    return measureEachSide(runner, order, (side) => measureTrial(context, runner.trialContexts[side]));
  }
}

/** Calls `measureSide` for one side after the other, in a round that `runner` has begun. Traces a side's first trial. */
export async function measureEachSide<Value>(
  runner: TaskRunner,
  order: readonly Side[],
  measureSide: (side: Side) => Promise<Value>,
): Promise<Value[]> {
  const { isolation, added } = runner.context;
  const measured: Value[] = [];
  for (const side of order) {
    if (side === "base" && runner.isPatchOnly) continue;
    try {
      measured.push(await isolation.traceFirstTrial(runner.trialContexts[side], () => measureSide(side)));
      runner.recordSuccess(side);
    } catch (error) {
      const isPatchUntried = runner.roundCount === 1 && side === "base" && measured.length === 0;
      // A maintainer may accept a broken base, which must not let through a patch that is also broken.
      if (isPatchUntried && !added) await measureSide("patch");
      runner.rethrowUnlessNew(error, side);
    }
  }
  return measured;
}
