import type { JobOutcome } from "../../agent/job.ts";
import { withErrorContext } from "../../result/failure.ts";
import type { Side } from "../../result/verdicts.ts";
import type { Random } from "../../stats/random.ts";
import { computeSum } from "../../stats/summary.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { waitForAll } from "../../util/promises.ts";
import { Services } from "../cluster/services.ts";
import type { MeasuredTrial, RoundContext, Usage } from "./measure-trials.ts";
import { type TrialFindings, TrialRun } from "./trial.ts";
import type { TrialContext } from "./trial-context.ts";

/** One task's part of a round. */
export interface BurstLoad {
  readonly context: RoundContext;
  readonly trialContexts: Readonly<Record<Side, TrialContext>>;
  /** For one burst. Default: the task's `timeout`. */
  readonly timeoutSeconds?: number;
}

export interface BurstTrial extends MeasuredTrial {
  /** The peak memory of the side's services, by host name. */
  readonly serviceBytes: ReadonlyMap<string, number>;
}

/** A failure that running both sides' services together can cause, such as a port conflict or an election. */
export class AlternationError extends UserError {}

interface LoadFindings extends TrialFindings {
  readonly side: Side;
  readonly usage: Usage;
  readonly serviceBytes: BurstTrial["serviceBytes"];
}

/**
 * Starts the services of `sides` once and runs each of `loads` on them, in order. With two sides, the bursts of a load
 * alternate. Returns each load's trials, in the order of `sides`.
 */
export async function measureBursts(
  loads: readonly BurstLoad[],
  sides: readonly Side[],
  random: Random,
): Promise<BurstTrial[][]> {
  const { context, trialContexts } = loads[0] as BurstLoad;
  const { canaries, getElapsedSeconds } = context;
  const { cluster } = trialContexts.patch;
  const start = getElapsedSeconds();
  const services = sides.map((side) => new Services(trialContexts[side], context.roundNumber));
  const createRuns = (load: BurstLoad): TrialRun[] =>
    sides.map(
      (side, index) =>
        new TrialRun(load.trialContexts[side], load.context.roundNumber, load.context.load, services[index]),
    );
  let runs = createRuns(loads[0] as BurstLoad);
  const findingsByLoad: LoadFindings[][] = [];
  const measureLoads = async (): Promise<void> => {
    for (const [index, load] of loads.entries()) {
      if (index > 0) {
        await forEachSide(runs, (run) => run.cleanUp());
        runs = createRuns(load);
      }
      const findings = await measureLoad(load, runs, random).catch((error) => {
        throw withErrorContext(error, { task: load.trialContexts.patch.task.name });
      });
      findingsByLoad.push(findings);
    }
  };
  try {
    await forEachSide(runs, (run) => run.services.start());
    await canaries.monitorLoad(cluster, measureLoads);
  } catch (error) {
    const isProductFailure = runs.some((run) => run.hasFailedCheck || run.services.hasCrashed);
    // The first error is the one to report: the clean-up after it often fails too.
    await Promise.allSettled(runs.map((run) => run.end()));
    if (sides.length === 1 || isProductFailure) throw error;
    throw new AlternationError(getErrorMessage(error), { cause: error });
  }
  await waitForAll(runs.map((run) => withSide(run, run.end())));
  const readings = await canaries.readAfterTrial(cluster, getElapsedSeconds() - start);
  // The time outside the loads, such as start-up, is divided equally.
  const loadSeconds = computeSum(findingsByLoad.flat().map(({ usage }) => usage.seconds));
  const overheadSeconds = (getElapsedSeconds() - start - loadSeconds) / (loads.length * sides.length);
  return findingsByLoad.map((findings) =>
    findings.map(({ side, samples, leftovers, cpuUsage, usage, serviceBytes }) => ({
      usage,
      serviceBytes,
      trial: {
        side,
        start,
        seconds: usage.seconds + overheadSeconds,
        samples,
        canaries: readings,
        ...(leftovers.length > 0 && { leftovers }),
        ...(cpuUsage && { cpuUsage }),
      },
    })),
  );
}

/**
 * Returns the order of `burstCount` bursts of each of `sides`. Each block of two bursts a side is ABBA or BAAB, so a
 * linear drift cancels within it, and no side waits for more than two bursts. `sides` gives the first block's order.
 */
export function createBurstOrder<Value>(
  sides: readonly Value[],
  burstCount: number,
  random: Random,
): Value[] {
  let pair = sides;
  return Array.from({ length: burstCount }, (_, index) => {
    if (index % 2 === 1 || (index > 0 && random() < 0.5)) pair = pair.toReversed();
    return pair;
  }).flat();
}

async function measureLoad(
  load: BurstLoad,
  runs: readonly TrialRun[],
  random: Random,
): Promise<LoadFindings[]> {
  const { readSamples } = load.context;
  await forEachSide(runs, (run) => run.setUp());
  const outcomes = await runBursts(load, runs, random);
  return forEachSide(runs, async (run) => ({
    side: run.trialContext.side,
    usage: sumUsage(outcomes.get(run) ?? []),
    serviceBytes: await run.services.getPeakBytesByHost(),
    ...(await run.conclude(readSamples)),
  }));
}

/**
 * Returns each side's outcomes, by burst and node. The idle side is paused on all hosts, from the end of its burst
 * until just before its next one, so its background and deferred work can run only against its own load.
 */
async function runBursts(
  { context, trialContexts, timeoutSeconds }: BurstLoad,
  runs: readonly TrialRun[],
  random: Random,
): Promise<Map<TrialRun, JobOutcome[][]>> {
  const order = createBurstOrder(runs, trialContexts.patch.task.bursts ?? 1, random);
  const outcomesByRun = new Map(runs.map((run): [TrialRun, JobOutcome[][]] => [run, []]));
  try {
    await forEachSide(runs.slice(1), pauseSide);
    for (const [index, run] of order.entries()) {
      const runBurst = async (): Promise<void> => {
        await run.prepareLoads();
        if (index > 0 && order[index - 1] !== run) await resumeSide(run);
        const outcomes = await run.runLoad(timeoutSeconds);
        outcomesByRun.get(run)?.push(outcomes);
        const isIdleNext = (order[index + 1] ?? run) !== run;
        await waitForAll([
          isIdleNext ? pauseSide(run) : Promise.resolve(),
          run.readLoads(outcomes, context.readSamples),
        ]);
      };
      await withSide(run, runBurst());
    }
  } finally {
    // A host that is lost fails the next step too, so an error here adds nothing.
    if (runs.length > 1) await Promise.allSettled(runs.map(resumeSide));
  }
  return outcomesByRun;
}

async function pauseSide({ hosts, trialContext: { scope, side } }: TrialRun): Promise<void> {
  const obstacles = await waitForAll(hosts.map(({ agent }) => agent.pauseScope(scope)));
  const obstacle = obstacles.find(Boolean);
  if (obstacle) throw new UserError(`The ${side} cannot be paused: ${obstacle}.`);
}

async function resumeSide({ hosts, trialContext: { scope } }: TrialRun): Promise<void> {
  await waitForAll(hosts.map(({ agent }) => agent.resumeScope(scope)));
}

function sumUsage(bursts: readonly JobOutcome[][]): Usage {
  const getMax = (outcomes: readonly JobOutcome[], key: "seconds" | "peakBytes" | "maxThreadCount"): number =>
    outcomes.reduce((max, outcome) => Math.max(max, outcome[key]), 0);
  const outcomes = bursts.flat();
  return {
    seconds: computeSum(bursts.map((burst) => getMax(burst, "seconds"))),
    cpuSeconds: computeSum(outcomes.map(({ cpuSeconds }) => cpuSeconds)),
    peakBytes: getMax(outcomes, "peakBytes"),
    maxThreadCount: getMax(outcomes, "maxThreadCount"),
  };
}

/** Runs `step` for all of `runs` concurrently. Every step settles first, so that none starts a process after `end`. */
function forEachSide<Value>(
  runs: readonly TrialRun[],
  step: (run: TrialRun) => Promise<Value>,
): Promise<Value[]> {
  return waitForAll(runs.map((run) => withSide(run, step(run))));
}

function withSide<Value>({ trialContext: { side } }: TrialRun, work: Promise<Value>): Promise<Value> {
  return work.catch((error) => {
    throw withErrorContext(error, { side });
  });
}
