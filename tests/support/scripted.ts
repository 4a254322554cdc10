import normalQuantile from "@stdlib/stats-base-dists-normal-quantile";
import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import type { Runner } from "../../src/experiment/scheduler/runner.ts";
import type { Round, Sample, Trial } from "../../src/result/log.ts";
import type { Metric } from "../../src/result/metric.ts";
import type { Mode, Plan, PlannedTask } from "../../src/result/plan.ts";
import type { Side } from "../../src/result/verdicts.ts";
import { createRandom } from "../../src/stats/random.ts";
import { judge } from "../../src/verdict/paired/judge.ts";

/**
 * Returns a trial's result: a time in ms, a partial trial, or undefined if the side cannot run. The warm-up
 * is round 0.
 */
export type Script = (trial: {
  side: Side;
  round: number;
  task: string;
}) => number | Partial<Trial> | undefined;

interface Options {
  tasks?: Partial<PlannedTask>[];
  budget?: number;
  seed?: number;
  getMode?: (round: number) => Mode;
}

export function createSample(value: number, more: Partial<Sample> = {}): Sample {
  return { name: "time", value, unit: "ms", better: "lower", role: "primary", ...more };
}

/** Creates a generator of random factors with median 1 and the given standard deviation. */
export function createNoise(deviation: number, seed = 1) {
  const random = createRandom(seed);
  return () => Math.exp(normalQuantile(random(), 0, deviation));
}

export function createTestPlan({ tasks = [{}], budget = 400, seed = 1 }: Options = {}): Plan {
  return {
    seed,
    budgetSeconds: budget,
    inconclusive: "fail",
    tasks: tasks.map((task) => ({
      name: "task",
      definition: task.name ?? "task",
      presence: "both",
      threshold: 0.05,
      rules: [],
      mode: "serial",
      timed: false,
      warmupRounds: 1,
      minRounds: 1,
      errorShare: 1 / tasks.length,
      ...task,
    })),
  };
}

/** A trial costs a second, unless the script says otherwise. */
export function createScriptedRunner(script: Script, getMode: Options["getMode"] = () => "serial"): Runner {
  const started = new Map<string, number>();
  let elapsed = 0;
  return {
    elapsed: () => elapsed,
    async round({ task, kind, order }) {
      const round = started.get(task) ?? 0;
      started.set(task, round + 1);
      const trials = order.flatMap((side) => {
        const given = script({ side, round, task });
        if (given === undefined) return [];
        const parts = typeof given === "number" ? { samples: [createSample(given)] } : given;
        const trial = { side, start: elapsed, seconds: 1, samples: [], canaries: [], ...parts };
        elapsed += trial.seconds;
        return trial;
      });
      return [{ task, kind, mode: getMode(round), trials }];
    },
  };
}

/** The real loop and verdict, on scripted trials. */
export async function runScripted(script: Script, options: Options = {}) {
  const plan = createTestPlan(options);
  const runner = createScriptedRunner(script, options.getMode);
  const log: Round[] = [];
  const said: string[] = [];
  await measureRounds(plan, runner, log, { onNote: (text) => said.push(text) });
  const judged = judge(plan, log);
  return { ...judged, metric: judged.metrics[0] as Metric, plan, log, said, elapsed: runner.elapsed() };
}
