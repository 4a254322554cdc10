import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import type { RoundRequest, Runner } from "../../src/experiment/scheduler/runner.ts";
import type { Round } from "../../src/result/log.ts";
import type { MetricRule, Plan } from "../../src/result/plan.ts";
import type { Better, RunVerdict, Side } from "../../src/result/verdicts.ts";
import type { Random } from "../../src/stats/random.ts";
import { createCalibrationPlan, proposeThresholds } from "../../src/verdict/paired/calibration.ts";
import { judge } from "../../src/verdict/paired/judge.ts";
import { createTraceReader, MAX_TRIALS, type Trace } from "./traces.ts";

export interface Outcome {
  readonly verdict: RunVerdict;
  readonly trials: number;
}

export const THRESHOLD = 0.05;

/** One run of the product's own loop and verdict, with one metric a trace. Only the first metric is slowed. */
export async function replayTraces(
  traces: readonly Trace[],
  slowdown: number,
  random: Random,
  rules: MetricRule[] = [],
): Promise<Outcome> {
  const plan = createPlan(random, rules);
  return runPlan(plan, createTraceRunner(traces, slowdown, random));
}

/** One run in which `measureTrial` gives the time of each metric in a trial of `side`. */
export function simulateRun(
  measureTrial: (side: Side, request: RoundRequest) => number[],
  random: Random,
  roundsPerLayout?: number,
): Promise<Outcome> {
  const runner = createRunner((side, request) =>
    measureTrial(side, request).map((value) => ({ value, better: "lower" })),
  );
  return runPlan(createPlan(random, [], roundsPerLayout), runner);
}

async function runPlan(plan: Plan, runner: Runner): Promise<Outcome> {
  const log: Round[] = [];
  await measureRounds(plan, runner, log);
  return { verdict: judge(plan, log).verdict, trials: runner.elapsed() };
}

/** The thresholds that a calibration proposes, from one stretch of each trace. */
export async function calibrateThresholds(traces: readonly Trace[], random: Random): Promise<MetricRule[]> {
  const plan = createPlan(random, []);
  const log: Round[] = [];
  await measureRounds(createCalibrationPlan(plan), createTraceRunner(traces, 0, random), log);
  return proposeThresholds(plan, log).flatMap(({ name, proposed }) =>
    proposed === undefined ? [] : { match: name, threshold: proposed },
  );
}

/** The default settings, warm-up included. A trial costs one second, so the budget counts trials. */
function createPlan(random: Random, rules: MetricRule[], roundsPerLayout?: number): Plan {
  return {
    seed: Math.floor(random() * 2 ** 31),
    budgetSeconds: MAX_TRIALS,
    inconclusive: "fail",
    tasks: [
      {
        name: "trace",
        definition: "trace",
        presence: "both",
        threshold: THRESHOLD,
        rules,
        mode: "serial",
        timed: false,
        warmupRounds: 1,
        minRounds: 1,
        roundsPerLayout,
        errorShare: 1,
      },
    ],
  };
}

function createTraceRunner(traces: readonly Trace[], slowdown: number, random: Random): Runner {
  const metrics = traces.map((trace) => ({ better: trace.better, tape: createTraceReader(trace, random) }));
  return createRunner((side) =>
    metrics.map(({ better, tape }, index) => ({
      better,
      value: tape(side === "patch" && index === 0 ? slowdown : 0),
    })),
  );
}

function createRunner(
  measureTrial: (side: Side, request: RoundRequest) => { value: number; better: Better }[],
): Runner {
  let trials = 0;
  return {
    elapsed: () => trials,
    round: async (request) => [
      {
        task: request.task,
        kind: request.kind,
        layout: request.layout,
        mode: "serial",
        trials: request.order.map((side) => ({
          side,
          start: trials++,
          seconds: 1,
          canaries: [],
          samples: measureTrial(side, request).map(({ value, better }, index) => ({
            name: `${index}`,
            value,
            unit: better === "lower" ? "s" : "ops/s",
            better,
            role: "primary",
          })),
        })),
      },
    ],
  };
}
