import type { Round } from "../../result/log.ts";
import type { Metric } from "../../result/metric.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import { PROFILE_LIMITS, type Profile } from "../../result/profile.ts";
import { computeMedian, computeSum } from "../../stats/summary.ts";
import { formatDuration } from "../../util/format.ts";
import type { BuildContext } from "../build/builds.ts";
import { type Cluster, getHosts } from "../cluster/cluster.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import type { Configs } from "../plan/policy.ts";
import { describeError } from "./profiler-pool.ts";
import { PROFILERS } from "./registry.ts";
import { SourceLocator } from "./source-locator.ts";
import { parseChangedLines } from "./source-text.ts";
import { TaskProfiler } from "./task-profiler.ts";
import { getProfileRoot } from "./trial-probes.ts";
import { getSecondsPerIteration } from "./work.ts";

const DEFAULT_LIMIT_SECONDS = 30;
/** By default, a task with slow trials gets the time of this many of its rounds. */
const LIMIT_ROUNDS = { benchmark: 20, command: 16 };
/** All tasks together get this many times one task's limit, or by default half of the budget if that is more. */
const TOTAL_LIMIT_FACTOR = 4;
/** A task is not begun with less than this fraction of its limit left. */
const MIN_LIMIT_FRACTION = 0.5;

export interface ProfileContext {
  readonly sides: BuildContext & { readonly configs: Configs };
  readonly plan: Plan;
  readonly tasks: readonly MeasuredTask[];
  getCluster(task: MeasuredTask): Cluster;
}

export interface ProfileRequest {
  readonly metrics: readonly Metric[];
  /** Those of `metrics` that need a profile. */
  readonly selected: readonly Metric[];
  readonly rounds: readonly Round[];
  /** For one task. Undefined selects the default. */
  readonly limitSeconds: number | undefined;
  /** Whether all tasks together have a time limit. */
  readonly limitsTotal: boolean;
  readonly signal: AbortSignal | undefined;
}

/** Returns a profile for each selected metric, largest change first. Each task is profiled once. Never rejects. */
export async function profileTasks(context: ProfileContext, request: ProfileRequest): Promise<Profile[]> {
  const { sides, plan, tasks } = context;
  const { rounds, signal } = request;
  const { files } = sides.isolation;
  const sources = new SourceLocator(files, async (file) => {
    const trees = [sides.sources.base.tree, sides.sources.patch.tree];
    const flags = ["--unified=0", "--ignore-all-space", "--text", "--no-renames", "-r"];
    return parseChangedLines(
      await sides.repository.runInStore(["diff-tree", ...flags, ...trees, "--", `:(literal)${file}`], {
        signal,
      }),
    );
  });
  const totalSeconds = request.limitSeconds
    ? TOTAL_LIMIT_FACTOR * request.limitSeconds
    : Math.max(TOTAL_LIMIT_FACTOR * DEFAULT_LIMIT_SECONDS, plan.budgetSeconds / 2);
  const startedAt = performance.now();

  const profileTask = async (task: MeasuredTask, metric: Metric): Promise<Profile> => {
    const measured = rounds.filter((round) => round.task === task.name && round.kind === "measure");
    const roundSeconds = computeMedian(
      measured.map(({ trials }) => computeSum(trials.map(({ seconds }) => seconds))),
    );
    const defaultSeconds = Math.max(
      DEFAULT_LIMIT_SECONDS,
      LIMIT_ROUNDS[task.benchmark ? "benchmark" : "command"] * roundSeconds,
    );
    const taskSeconds = request.limitSeconds ?? Math.min(defaultSeconds, totalSeconds);
    const remainingSeconds = request.limitsTotal
      ? totalSeconds - (performance.now() - startedAt) / 1000
      : taskSeconds;
    if (signal?.aborted) return createEmptyProfile(metric, "skipped", "Profiling was interrupted.");
    if (remainingSeconds < MIN_LIMIT_FRACTION * taskSeconds)
      return createEmptyProfile(
        metric,
        "skipped",
        `Other tasks used the ${formatDuration(totalSeconds)} for profiling. Run \`noisegate profile\` for this one.`,
      );
    sides.step(`Profiling ${task.name}`);
    const timing = request.metrics.find(
      (one) => one.task === task.name && one.name === task.benchmark?.metric,
    );
    const cluster = context.getCluster(task);
    try {
      return await new TaskProfiler({
        task,
        planned: plan.tasks.find(({ name }) => name === task.name) as PlannedTask,
        cluster,
        metric,
        iterationSeconds: timing && getMaxIterationSeconds(timing),
        mode: measured.at(-1)?.mode ?? "serial",
        limitSeconds: Math.min(taskSeconds, remainingSeconds),
        profilers: PROFILERS,
        sources,
        checkouts: files.checkouts,
        signal,
      }).profile();
    } finally {
      // perf's files hold copies of the stack, and so may hold secrets.
      await Promise.allSettled(
        getHosts(cluster).map((host) => host.agent.removeDirectory(getProfileRoot(host))),
      );
    }
  };

  const getMagnitude = ({ change }: Metric): number => Math.abs(Math.log1p(change.estimate ?? 0));
  const metrics = request.selected
    .toSorted((a, b) => getMagnitude(b) - getMagnitude(a))
    .slice(0, PROFILE_LIMITS.profiles);
  const profiles: Profile[] = [];
  for (const [name, [metric, ...others]] of Map.groupBy(metrics, ({ task }) => task)) {
    const task = tasks.find((one) => one.name === name);
    if (!task || !metric) continue;
    const profile = await profileTask(task, metric).catch((error) =>
      createEmptyProfile(metric, "failed", describeError(error)),
    );
    profiles.push(profile, ...others.map((other) => ({ ...profile, name: other.name, targets: [] })));
  }
  return profiles;
}

/** A count that suits the base would make the trial of a much slower patch outlast the time limit. */
function getMaxIterationSeconds({ base, patch, unit }: Metric): number | undefined {
  return (
    Math.max(...[base, patch].map((value) => getSecondsPerIteration(value ?? 0, unit) ?? 0)) || undefined
  );
}

function createEmptyProfile({ task, name }: Metric, status: Profile["status"], reason: string): Profile {
  const message = reason.slice(0, PROFILE_LIMITS.textLength);
  return {
    task,
    name,
    status,
    message,
    unit: "run",
    pairs: 0,
    seconds: 0,
    functions: [],
    resources: [],
    targets: [],
  };
}
