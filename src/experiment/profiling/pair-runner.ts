import type { JobOutcome } from "../../agent/job.ts";
import type { Side } from "../../result/verdicts.ts";
import { waitForAll } from "../../util/promises.ts";
import { interleaveLoads } from "../trial/interleave-loads.ts";
import type { SampleReader } from "../trial/readings.ts";
import { type LoadOptions, TrialRun } from "../trial/trial.ts";
import type { ProbedTrial } from "./trial-probes.ts";
import type { WorkEvidence } from "./work.ts";

const SLICE_MS = 10;
/** Services log to the directory of round 0, which no measured round uses. */
const LOG_ROUND = 0;

export interface PairOptions {
  readonly load: LoadOptions;
  readonly reader: SampleReader;
  /** Whether both loads run at once in alternating time slices, so that the machine's speed is the same for both. */
  readonly isInterleaved: boolean;
  /** If false, interleaved loads are never paused: the kernel shares the CPU between them if they are pinned. */
  readonly canPause: boolean;
  /** For one load. */
  readonly timeoutSeconds: number;
}

export interface ProbedOutcome<Findings> extends WorkEvidence {
  /** The load's elapsed time, without its pauses. */
  readonly seconds: number;
  readonly findings: Findings;
}

export type Pair<Findings> = Readonly<Record<Side, ProbedOutcome<Findings>>>;

/** Runs one trial of each side, in the order of `probes`. */
export async function runPair<Findings>(
  probes: readonly ProbedTrial<Findings>[],
  options: PairOptions,
): Promise<Pair<Findings>> {
  const outcomes: Partial<Record<Side, ProbedOutcome<Findings>>> = {};
  for (const group of options.isInterleaved ? [probes] : probes.map((probe) => [probe])) {
    const trials = await runTrials(group, options);
    await waitForAll(
      group.map(async (probe, index) => {
        outcomes[probe.side] = { ...(trials[index] as TrialTimes), findings: await probe.readFindings() };
      }),
    );
  }
  return outcomes as Pair<Findings>;
}

type TrialTimes = Omit<ProbedOutcome<unknown>, "findings">;

async function runTrials(
  probes: readonly ProbedTrial<unknown>[],
  options: PairOptions,
): Promise<TrialTimes[]> {
  const trials = probes.map((probe) => ({ probe, run: new TrialRun(probe, LOG_ROUND, options.load) }));
  const runs = trials.map(({ run }) => run);
  const times: TrialTimes[] = [];
  try {
    for (const run of runs) await run.begin();
    await waitForAll(trials.map(({ probe, run }) => probe.beginLoad(run)));
    const { outcomesByRun, dilation } = await runLoads(runs, options).finally(() =>
      waitForAll(probes.map((probe) => probe.endLoad())),
    );
    for (const [index, run] of runs.entries()) {
      const { samples } = await run.finish(outcomesByRun[index] ?? [], options.reader);
      const seconds = run.loadSeconds;
      times.push({ seconds, clockSeconds: seconds * dilation, samples });
    }
  } catch (error) {
    await Promise.allSettled(runs.map((run) => run.end()));
    throw error;
  }
  await waitForAll(runs.map((run) => run.end()));
  return times;
}

async function runLoads(
  runs: readonly TrialRun[],
  { isInterleaved, canPause, timeoutSeconds, reader }: PairOptions,
): Promise<{ outcomesByRun: JobOutcome[][]; dilation: number }> {
  if (!isInterleaved || !canPause)
    return {
      outcomesByRun: await waitForAll(runs.map((run) => run.runAllBursts(reader, timeoutSeconds))),
      dilation: 1,
    };
  const keepsDutyCycle = (runs[0] as TrialRun).trialContext.task.format !== undefined;
  const slicing = { sliceMs: SLICE_MS, keepsDutyCycle };
  const { outcomesByRun, schedule } = await interleaveLoads(runs, slicing, timeoutSeconds);
  return { outcomesByRun, dilation: (keepsDutyCycle && schedule?.dilation) || 1 };
}
