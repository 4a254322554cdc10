import { RunFailure, withErrorContext } from "../../result/failure.ts";
import { type BenchmarkBatch, UNSTEADY_METRIC } from "../harnesses/harness.ts";
import type { MeasuredTrial } from "../trial/measure-trials.ts";
import { PEAK_MEMORY } from "../trial/readings.ts";
import type { LoadOptions } from "../trial/trial.ts";
import { RoundMerger, type RoundShape } from "./round-merger.ts";
import type { TaskRunner } from "./task-runner.ts";

/** Added to an interleaved round's timeout for each benchmark, since the serial rounds may have run fewer. */
const TIMEOUT_SECONDS_PER_BENCHMARK = 4;

/** What replaces one task's settings in a round that runs several benchmarks. */
export interface BatchSettings {
  readonly load: LoadOptions;
  readonly extraTimeoutSeconds: number;
}

export type RoundMeasurer = (batch?: BatchSettings) => Promise<MeasuredTrial[]>;

interface PendingRound extends RoundShape {
  readonly runner: TaskRunner;
  readonly measure: RoundMeasurer;
}

/**
 * Merges the rounds of benchmarks that can share a process. Each benchmark keeps its own executor, and so its own
 * mode, cross-check and iteration count. The rounds of one shape run in one fresh process a side. A process gives each
 * benchmark one sample, so it remains the unit of replication.
 */
export class RoundBatcher extends RoundMerger<PendingRound, MeasuredTrial[]> {
  private readonly batch: BenchmarkBatch;

  constructor(batch: BenchmarkBatch) {
    super();
    this.batch = batch;
  }

  /** Returns the trials of `runner`'s benchmark. One `measure` function of each merged group is called. */
  measureRound(runner: TaskRunner, shape: RoundShape, measure: RoundMeasurer): Promise<MeasuredTrial[]> {
    return this.requestRound({ ...shape, runner, measure });
  }

  protected async measureMerged(
    first: PendingRound,
    group: readonly PendingRound[],
  ): Promise<MeasuredTrial[][]> {
    try {
      const trials = await this.measureGroup(first, group);
      return group.map((round) => trials.map((one) => extractTrial(one, round, group.length)));
    } catch (error) {
      // The output names the benchmark that failed, which may be any of the group.
      const { parentTask } = first.runner.context.planned;
      throw group.length > 1 ? withErrorContext(error, { task: parentTask }) : error;
    }
  }

  private async measureGroup(first: PendingRound, group: readonly PendingRound[]): Promise<MeasuredTrial[]> {
    const { isolation, note } = first.runner.context;
    const iterationCounts = new Map(
      group.map((round) => [getMetricName(round), round.runner.trialLength?.chooseIterationCount()]),
    );
    const trials = await first.measure({
      load: { command: this.batch.createCommand(iterationCounts), takesTurns: first.isInterleaved },
      extraTimeoutSeconds: TIMEOUT_SECONDS_PER_BENCHMARK * group.length,
    });
    if (trials.some(({ trial }) => trial.samples.some(({ name }) => name === UNSTEADY_METRIC))) {
      note(
        `${first.runner.task.name} was still being compiled when its warm-up reached the limit, so its values include JIT compilation.`,
        "no-steady-state",
      );
    }
    for (const { runner } of group.filter((round) => round !== first)) {
      runner.roundCount++;
      isolation.shareTrialRecords(first.runner.task.name, runner.task.name);
    }
    return trials;
  }
}

function getMetricName({ runner: { task } }: PendingRound): string {
  return task.benchmark?.metric ?? task.name;
}

/** Returns one benchmark's part of a trial that ran `benchmarkCount` of them. */
function extractTrial(
  { trial, usage }: MeasuredTrial,
  round: PendingRound,
  benchmarkCount: number,
): MeasuredTrial {
  const metric = getMetricName(round);
  const samples = trial.samples.filter(({ name }) => name === metric);
  if (samples.length === 0) {
    throw new RunFailure(
      `The benchmark "${metric}" was listed, but did not run. Its name must be the same in every process, and it must not depend on another test.`,
      { task: round.runner.task.name, side: trial.side },
    );
  }
  return {
    trial: {
      ...trial,
      samples: [...samples, ...trial.samples.filter(({ name }) => name === PEAK_MEMORY)],
      seconds: trial.seconds / benchmarkCount,
    },
    usage,
  };
}
