import { runNightly } from "../../src/commands/history/nightly.ts";
import { openProject } from "../../src/commands/history/project.ts";
import { measureRounds } from "../../src/experiment/scheduler/loop.ts";
import { measurePrecisely } from "../../src/experiment/scheduler/precision.ts";
import { createRandom } from "../../src/stats/random.ts";
import { judge } from "../../src/verdict/paired/judge.ts";
import { createTempDirectory } from "./paths.ts";
import { createProfile } from "./profiles.ts";
import { createRepository } from "./repository.ts";
import { createTestResult } from "./results.ts";

/**
 * A simulated machine under the real round loop and verdict. `cost(commit)` gives each metric's cost as a factor:
 * throughput falls as it rises. Undefined means that the commit does not build. `machine.speed` scales the workload
 * and the canary alike, and each run is on a machine that is up to 1% off it.
 */
export function createSimulatedMachine(
  cost: (commit: string) => Record<string, number> | undefined,
  { noise = 0.01, seed = 1 } = {},
) {
  const random = createRandom(seed);
  const drawJitter = (size) => 1 + size * (2 * random() - 1);
  const machine = { speed: 1, microcode: "0x1", now: Date.UTC(2026, 0, 1), runs: [], nextSpeeds: [] };
  async function simulateRun({ base, patch, precise = false, profile = true }) {
    machine.now += 600_000;
    machine.runs.push({ base, patch });
    const commits = { base, patch };
    const sides = { base: { label: base, commit: base }, patch: { label: patch, commit: patch } };
    const facts = { startedAt: new Date(machine.now).toISOString(), sides };
    const broken = ["patch", "base"].find((side) => !cost(commits[side]));
    if (broken)
      return createTestResult("error", [], {
        ...facts,
        error: { message: "The build failed.", side: broken },
      });
    const speed = (machine.nextSpeeds.shift() ?? machine.speed) * drawJitter(0.01);
    const { plan } = createTestResult("pass", [{ task: "load" }]);
    let trials = 0;
    const createTrial = (side) => ({
      side,
      start: 5 * trials++,
      seconds: 5,
      samples: Object.entries(cost(commits[side])).map(([name, factor]) => ({
        ...{ name, unit: "ops/s", better: "higher", role: "primary" },
        value: (50_000 * speed * drawJitter(noise)) / factor,
      })),
      canaries: [
        { host: "local", name: "cpu", unit: "ms", better: "lower", value: (4 * drawJitter(0.005)) / speed },
      ],
    });
    const runner = {
      round: async ({ task, kind, order }) => [
        { task, kind, mode: "serial", trials: order.map(createTrial) },
      ],
      elapsed: () => 5 * trials,
    };
    const rounds = [];
    const seeded = {
      ...plan,
      seed: machine.runs.length,
    };
    const judgedBy = (await (precise ? measurePrecisely : measureRounds)(seeded, runner, rounds)) ?? seeded;
    const { verdict, metrics, health } = judge(judgedBy, rounds);
    const fingerprint = {
      cpu: "Example",
      cpus: 4,
      memoryBytes: 2 ** 34,
      kernel: "6.12",
      microcode: machine.microcode,
      knobs: {},
    };
    return createTestResult(verdict, metrics, {
      ...facts,
      rounds,
      health,
      profiles: metrics
        .filter((metric) => profile && metric.verdict === "regression")
        .map(({ name }) => createProfile(name, {}, `changed(${base}..${patch})`)),
      hosts: [{ name: "local", fingerprint }],
    });
  }
  return { machine, run: simulateRun };
}

/**
 * A real repository and store, with nightly runs on a simulated machine. Its first commit is the reference.
 */
export async function createSimulatedProject(start: Record<string, number> = { insert: 1 }, options = {}) {
  const repository = createRepository({ "README.md": "" });
  const first = repository.git("rev-parse", "HEAD");
  const costs = new Map([[first, start]]);
  const { machine, run: simulateRun } = createSimulatedMachine((commit) => costs.get(commit), options);
  const project = await openProject({ cwd: repository.root, store: createTempDirectory() });
  const simulation = {
    repository,
    project,
    machine,
    reference: first,
    cost: { ...start },
    head: first,
    /** Each nightly run has a new commit, with the costs in the project's `cost`. Returns each run's analysis. */
    async runNightly(count: number) {
      const analyses = [];
      for (let runIndex = 0; runIndex < count; runIndex++) {
        repository.git("commit", "--quiet", "--allow-empty", "--message", `Commit ${costs.size}`);
        simulation.head = repository.git("rev-parse", "HEAD");
        costs.set(simulation.head, simulation.cost && { ...simulation.cost });
        machine.now += 86_400_000 - (machine.now % 86_400_000);
        analyses.push(
          (await runNightly({ project, measure: simulateRun, reference: simulation.reference })).analysis,
        );
      }
      return analyses;
    },
  };
  return simulation;
}

/** An entry for the nightly run on `day`. `metrics` maps `task/name` to a value or to more fields. */
export function createNightlyRunEntry(day: number, metrics: Record<string, number | object>, more = {}) {
  return {
    kind: "night",
    time: new Date(Date.UTC(2026, 0, 1 + day)).toISOString(),
    commit: (day + 1).toString(16).padEnd(40, "f"),
    metrics: Object.entries(metrics).map(([id, given]) => {
      const [task, ...name] = id.split("/");
      const { patch, ...fields } = typeof given === "number" ? { patch: given } : given;
      const change = { estimate: null, low: null, high: null };
      const defaults = { unit: "ms", better: "lower", gates: true, threshold: 0.05, base: null, change };
      return { task, name: name.join("/"), ...defaults, patch, band: [patch, patch], ...fields };
    }),
    canaries: [],
    platform: {},
    ...more,
  };
}
