import type { JobOutcome } from "../../agent/job.ts";
import { managesState } from "../../config/tasks.ts";
import { withErrorContext } from "../../result/failure.ts";
import type { Trial } from "../../result/log.ts";
import type { Side } from "../../result/verdicts.ts";
import { waitForAll } from "../../util/promises.ts";
import type { CanarySampler } from "./canary-sampler.ts";
import type { SampleReader } from "./readings.ts";
import { type LoadOptions, type TrialFindings, TrialRun } from "./trial.ts";
import type { TrialContext } from "./trial-context.ts";

export interface RoundContext {
  /** Counts the task's rounds, from 1. */
  readonly roundNumber: number;
  readonly load: LoadOptions;
  readonly readSamples: SampleReader;
  readonly canaries: CanarySampler;
  /** Seconds of the budget spent. */
  getElapsedSeconds(): number;
}

/** The resources that one side used in a trial. */
export interface Usage
  extends Pick<JobOutcome, "maxThreadCount" | "peakBytes" | "threadActivity" | "blockedSeconds"> {
  /** In an interleaved round, the sum of its time slices. */
  readonly seconds: number;
  /** Includes its services. */
  readonly cpuSeconds: number;
}

export interface MeasuredTrial {
  readonly trial: Trial;
  readonly usage: Usage;
}

/** Runs the loads of trials that have begun. Returns each trial's outcomes, one for each load node. */
export type LoadScheduler = (runs: readonly TrialRun[]) => Promise<JobOutcome[][]>;

/** Measures one trial, with nothing else running on its cluster. */
export async function measureTrial(
  context: RoundContext,
  trialContext: TrialContext,
): Promise<MeasuredTrial> {
  try {
    const [measured] = await measureTrials(context, [trialContext], (runs) =>
      Promise.all(runs.map((run) => run.runAllBursts(context.readSamples))),
    );
    return measured as MeasuredTrial;
  } catch (error) {
    throw withErrorContext(error, { side: trialContext.side });
  }
}

/** Takes one trial for each of `trialContexts`, which share a cluster, through set-up, load, checks, clean-up and canaries. */
export async function measureTrials(
  { roundNumber, load, readSamples, canaries, getElapsedSeconds }: RoundContext,
  trialContexts: readonly TrialContext[],
  runLoads: LoadScheduler,
): Promise<MeasuredTrial[]> {
  const { cluster, task } = trialContexts[0] as TrialContext;
  const runs = trialContexts.map((trialContext) => new TrialRun(trialContext, roundNumber, load));
  const start = getElapsedSeconds();
  // The CPU time of a load alone is in its outcome.
  const hasServices = Object.keys(task.services).length > 0;
  const readCpuSeconds = async (): Promise<number[]> =>
    hasServices
      ? Promise.all(trialContexts.map(({ scope }) => cluster.driver.host.agent.getCpuSeconds(scope)))
      : [];
  const finished: (TrialFindings & { side: Side; usage: Usage })[] = [];
  try {
    await forEachTrial(runs, (run) => run.begin());
    const cpuBefore = await readCpuSeconds();
    const outcomesByRun = await canaries.monitorLoad(cluster, () => runLoads(runs));
    const cpuAfter = await readCpuSeconds();
    for (const [index, run] of runs.entries()) {
      const outcomes = outcomesByRun[index] ?? [];
      const usage = {
        ...(outcomes[0] as JobOutcome),
        ...(hasServices && { cpuSeconds: (cpuAfter[index] ?? 0) - (cpuBefore[index] ?? 0) }),
      };
      finished.push({ side: run.trialContext.side, usage, ...(await run.finish(outcomes, readSamples)) });
    }
  } catch (error) {
    // The first error is the one to report: the clean-up after it often fails too.
    await Promise.allSettled(runs.map((run) => run.end()));
    throw error;
  }
  await endTrials(runs);
  const readings = await canaries.readAfterTrial(cluster, getElapsedSeconds() - start);
  const seconds = (getElapsedSeconds() - start) / runs.length;
  return finished.map(({ side, usage, samples, leftovers, cpuUsage }) => ({
    usage,
    trial: {
      side,
      start,
      seconds,
      samples,
      canaries: readings,
      ...(leftovers.length > 0 && { leftovers }),
      ...(cpuUsage && { cpuUsage }),
    },
  }));
}

/** Ends every trial, then throws the first error. */
async function endTrials(runs: readonly TrialRun[]): Promise<void> {
  const errors: unknown[] = [];
  await forEachTrial(runs, (run) => run.end().catch((error) => errors.push(error)));
  if (errors.length > 0) throw errors[0];
}

/** The user's hooks and services run for one trial at a time. Without any, the trials' steps overlap. */
async function forEachTrial(
  runs: readonly TrialRun[],
  step: (run: TrialRun) => Promise<unknown>,
): Promise<void> {
  if (runs.some(({ trialContext }) => managesState(trialContext.task)))
    for (const run of runs) await step(run);
  else await waitForAll(runs.map(step));
}
