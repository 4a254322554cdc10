import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type HarnessName, serializeSelection } from "../../config/harness-schema.ts";
import { resolveRuleSettings } from "../../config/metric-rules.ts";
import type { Config } from "../../config/schema.ts";
import { expandTasks, type Task } from "../../config/tasks.ts";
import { getCheckoutPath, type Host } from "../../hosts/host.ts";
import { formatBenchmarkTaskName } from "../../result/benchmark-task.ts";
import { RunFailure, withErrorContext } from "../../result/failure.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { createMutex, type Mutex } from "../../util/promises.ts";
import { matchRenames } from "../../verdict/renames.ts";
import { createCluster } from "../cluster/cluster.ts";
import { executeInNewScope } from "../trial/command.ts";
import { TrialContext } from "../trial/trial-context.ts";
import { criterionHarness } from "./criterion.ts";
import { divanHarness } from "./divan.ts";
import { goHarness } from "./go.ts";
import { googleBenchmarkHarness } from "./google-benchmark.ts";
import type { Benchmark, Harness, MeasuredTask } from "./harness.ts";
import { tinybenchHarness, vitestHarness } from "./javascript.ts";
import { jmhHarness } from "./jmh.ts";
import { pytestBenchmarkHarness } from "./pytest-benchmark.ts";

const HARNESSES: Readonly<Record<HarnessName, Harness>> = {
  criterion: criterionHarness,
  divan: divanHarness,
  jmh: jmhHarness,
  go: goHarness,
  "google-benchmark": googleBenchmarkHarness,
  "pytest-benchmark": pytestBenchmarkHarness,
  vitest: vitestHarness,
  tinybench: tinybenchHarness,
};
/** The minimum timeout for compiling and listing benchmarks. A task's `timeout` is sized for one trial. */
const MIN_TIMEOUT_SECONDS = 1800;
/** A link takes as long as several rounds. More rounds than this would gain less than another layout. */
const ROUNDS_PER_LAYOUT = 3;

export interface HarnessContext {
  /** Where the sides were built. */
  readonly host: Host;
  readonly policy: Config;
  readonly signal: AbortSignal | undefined;
  /** For a study, which has no base. Every benchmark is then planned as present on both sides. */
  readonly patchOnly?: boolean;
  step(text: string): void;
}

/** The plan lists `tasks` first, in their order, and then what was removed. */
export interface Work {
  readonly tasks: readonly MeasuredTask[];
  readonly plan: Plan;
}

/** Replaces each harness task with one task per benchmark, and divides its alpha among them. */
export async function expandHarnesses({ tasks, plan }: Work, context: HarnessContext): Promise<Work> {
  const measured: { task: MeasuredTask; planned: PlannedTask }[] = [];
  const removed = plan.tasks.slice(tasks.length);
  for (const [index, task] of tasks.entries()) {
    const planned = plan.tasks[index] as PlannedTask;
    if (task.harness === undefined) {
      measured.push({ task, planned });
      continue;
    }
    const harness = HARNESSES[task.harness];
    const { patch, base, gated } = await findBenchmarks(harness, task, context);
    const planBenchmark = ({ name }: Benchmark, presence: PlannedTask["presence"]): PlannedTask => ({
      ...planned,
      name: formatBenchmarkTaskName(task.name, name),
      parentTask: task.name,
      presence,
      ...(renames.has(name) && { mode: "serial" }),
      timed: false,
      errorShare: planned.errorShare / Math.max(1, patch.size),
    });
    const renames = matchRenames(
      [...base.keys()].filter((name) => !patch.has(name)),
      [...patch.keys()].filter((name) => !base.has(name)),
    );
    const oldNames = new Set(renames.values());
    for (const benchmark of patch.values()) {
      const baseBenchmark = base.get(renames.get(benchmark.name) ?? "");
      const part = planBenchmark(benchmark, base.has(benchmark.name) || baseBenchmark ? "both" : "new");
      const baseProgram = base.get(benchmark.name)?.program;
      const relinkablePrograms = baseProgram && benchmark.program && [benchmark.program, baseProgram];
      const run = benchmark.command;
      measured.push({
        task: {
          ...task,
          name: part.name,
          run,
          format: harness.format,
          benchmark,
          relinkablePrograms,
          ...(baseBenchmark && createRenameKeys(benchmark, baseBenchmark)),
        },
        planned: relinkablePrograms ? { ...part, roundsPerLayout: ROUNDS_PER_LAYOUT } : part,
      });
    }
    for (const benchmark of gated.values()) {
      if (oldNames.has(benchmark.name)) continue;
      if (patch.has(benchmark.name) || resolveRuleSettings(planned.rules, benchmark.metric).gates === false)
        continue;
      removed.push(planBenchmark(benchmark, "removed"));
    }
  }
  return {
    tasks: measured.map(({ task }) => task),
    plan: { ...plan, tasks: [...measured.map(({ planned }) => planned), ...removed] },
  };
}

/** Batches and the interleaved modes need one command and one metric name for both sides. */
function createRenameKeys(benchmark: Benchmark, baseBenchmark: Benchmark): Partial<MeasuredTask> {
  return { benchmark: { ...benchmark, batch: undefined }, baseBenchmark, mode: "serial" };
}

/** `gated` is what the policy selects in the base: a patch that narrows `bench` drops those as if it deleted them. */
async function findBenchmarks(
  harness: Harness,
  task: Task,
  context: HarnessContext,
): Promise<Record<Side | "gated", Map<string, Benchmark>>> {
  // One side may lack a path, but a mistyped path must not silently remove benchmarks from the gate.
  for (const path of harness.getPaths(task)) {
    if (SIDES.some((side) => existsSync(join(getCheckoutPath(context.host, side), path)))) continue;
    const message = `Neither side has ${path}. Check the path, and have \`build\` make what git ignores.`;
    throw new RunFailure(message, { task: task.name });
  }
  const runExclusively = createMutex();
  const patchPreparation = prepareSide(harness, task, "patch", context, runExclusively);
  if (!harness.preparesConcurrently) await patchPreparation;
  const basePreparation = context.patchOnly
    ? patchPreparation
    : prepareSide(harness, task, "base", context, runExclusively);
  // The patch's error takes precedence, since a maintainer may accept a broken base.
  await Promise.allSettled([patchPreparation, basePreparation]);
  const [patch, base] = [await patchPreparation, await basePreparation];
  const policy = expandTasks(context.policy).find(({ name }) => name === task.name);
  const gated =
    policy?.harness && serializeSelection(policy) !== serializeSelection(task)
      ? await prepareSide(
          HARNESSES[policy.harness],
          { ...policy, env: task.env },
          "base",
          context,
          runExclusively,
        )
      : base;
  if (patch.size + gated.size === 0) {
    throw new RunFailure("The harness found no benchmark. Check the task's paths and `bench`.", {
      task: task.name,
    });
  }
  return { patch, base, gated };
}

async function prepareSide(
  harness: Harness,
  task: Task,
  side: Side,
  { host, signal, step }: HarnessContext,
  runExclusively: Mutex,
): Promise<Map<string, Benchmark>> {
  step(`Finding the ${side}'s benchmarks for ${task.name}`);
  const singleHostCluster = createCluster(host, { roles: {} }, () => host);
  const trialContext = new TrialContext(task, side, singleHostCluster, signal);
  const stdout = trialContext.getLogFile(host, "harness.out");
  const runCommand = async (title: string, text: string): Promise<string> => {
    const command = trialContext.createCommand(title, host, text, "harness", {});
    const spec = { ...command.spec, stdout, keepsOutput: true };
    await executeInNewScope({ ...command, spec }, Math.max(task.timeout, MIN_TIMEOUT_SECONDS), signal);
    return readFile(stdout, "utf8");
  };
  try {
    const benchmarks = await harness.prepare(task, {
      side,
      directory: getCheckoutPath(host, side),
      run: runCommand,
      runExclusively: (title, text) => runExclusively(() => runCommand(title, text)),
    });
    return new Map(benchmarks.map((benchmark) => [benchmark.name, benchmark]));
  } catch (error) {
    throw withErrorContext(error, { task: task.name, side });
  }
}
