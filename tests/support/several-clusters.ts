import { mergeShards } from "../../src/commands/shards/merge.ts";
import { parseConfig } from "../../src/config/load.ts";
import { expandTasks } from "../../src/config/tasks.ts";
import { createCombinedPlan, createCopyPlan } from "../../src/experiment/plan/shards.ts";
import { copyShard } from "../../src/experiment/plan/split-shards.ts";
import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import { createParallelRunner } from "../../src/experiment/scheduler/parallel-runner.ts";
import { judge } from "../../src/verdict/paired/judge.ts";
import { createNoise, createScriptedRunner } from "./scripted.ts";

const config = parseConfig(
  "clusters: { big: { roles: {} } }\ntasks: { load: { run: load, format: json, cluster: big } }",
  "noisegate.yml",
);
const sides = { base: { label: "a", commit: "a".repeat(40) }, patch: { label: "b", commit: "b".repeat(40) } };

/** One cluster for each of `slowdowns`. Each is 10% slower than the previous one, on both sides. */
function createScenario({ slowdowns, noise = 0.01, seed = 1, budget = 400, getMode = () => "serial" }) {
  const shards = copyShard({ name: "big", tasks: expandTasks(config) }, slowdowns.length);
  const plan = createCombinedPlan(shards, { patch: config, policy: config }, { seed: 100 * seed, budget });
  const runners = slowdowns.map((slowdown, index) => {
    const getNoise = createNoise(noise, 100 * seed + 50 + index);
    return createScriptedRunner(
      ({ side }) => 100 * 1.1 ** index * getNoise() * (side === "patch" ? 1 + slowdown : 1),
      (round) => getMode(round, index),
    );
  });
  return { shards, plan, runners };
}

/** The real loop on each shard, and the real merge. `seconds` is the duration of the slowest shard. */
export async function runShards(options) {
  const { shards, plan, runners } = createScenario(options);
  const results = [];
  for (const [index, shard] of shards.entries()) {
    const result = { sides, plan: createCopyPlan(plan, shard), rounds: [], notes: [], hosts: [] };
    await measureRounds(result.plan, runners[index], result.rounds);
    results.push(result);
  }
  const merge = (parts) => mergeShards({ sides, shards, plan }, parts, []);
  return { ...merge(results), results, merge, seconds: Math.max(...runners.map((one) => one.elapsed())) };
}

/** The real loop in one process, as on an inventory. */
export async function runInParallel(options) {
  const { shards, plan, runners } = createScenario(options);
  plan.tasks[0].clusterCount = shards.length;
  const clusterRunners = runners.map((runner, index) => ({ cluster: shards[index].name, runner }));
  const runner = createParallelRunner(runners[0], new Map([["load", clusterRunners]]), plan.seed);
  const rounds = [];
  await measureRounds(plan, runner, rounds);
  return { ...judge(plan, rounds), rounds, seconds: runner.elapsed() };
}

/** The number of runs with each verdict, and their mean duration. */
export async function simulateRuns(run, runCount, options) {
  const totals = { pass: 0, regression: 0, inconclusive: 0, meanSeconds: 0 };
  for (let seed = 1; seed <= runCount; seed++) {
    const { verdict, seconds } = await run({ ...options, seed });
    totals[verdict]++;
    totals.meanSeconds += seconds / runCount;
  }
  return totals;
}
