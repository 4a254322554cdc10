import { join } from "node:path";
import { findUnusedRules } from "../config/metric-rules.ts";
import { type ProfileScope, profileMetrics } from "../experiment/profiling/profile-metrics.ts";
import { measureRounds } from "../experiment/scheduler/loop.ts";
import { measurePrecisely } from "../experiment/scheduler/precision.ts";
import { Session, type SessionOptions } from "../experiment/session.ts";
import { getBenchmarkName } from "../result/benchmark-task.ts";
import { createResult } from "../result/create-result.ts";
import { serializeResult } from "../result/file.ts";
import type { Round } from "../result/log.ts";
import type { Metric } from "../result/metric.ts";
import { createNotes } from "../result/note.ts";
import type { Plan } from "../result/plan.ts";
import type { Profile } from "../result/profile.ts";
import { saveProfileFiles } from "../result/profile-files.ts";
import type { Result } from "../result/result.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { type Judgement, judge } from "../verdict/paired/judge.ts";

/** A reproduce command for more benchmarks than this runs all of them. */
const MAX_REPRODUCED_BENCHMARKS = 10;

export interface RunOptions extends SessionOptions {
  /**
   * Continues measuring, within the budget, until each gating metric's margin is a fifth of its threshold.
   */
  readonly precise?: boolean;
  /** Measures, within the budget, until each gating metric's interval is within this fraction of its estimate. */
  readonly precision?: number;
  /**
   * Whether to profile the tasks that regress, or the most seconds to spend on each. Default: the config's `profile`,
   * or false if `$NOISEGATE_PROFILE` is 0.
   */
  readonly profile?: boolean | number;
}

/** Measures the patch against the base. An exception or an abort gives an `error` result that holds the samples so far. */
export function run(options: RunOptions = {}): Promise<Result> {
  return measureAndProfile(options, "regressions");
}

/** As `run`, but profiles every selected task whatever its verdict, so that it also explains a speed-up. */
export function profile(options: RunOptions = {}): Promise<Result> {
  return measureAndProfile({ ...options, measureAll: true }, "all");
}

async function measureAndProfile(options: RunOptions, scope: ProfileScope): Promise<Result> {
  const { signal, progress } = options;
  const startedAt = new Date();
  const isPrecise = options.precise || options.precision !== undefined;
  const budgetController = new AbortController();
  const session = new Session({
    ...options,
    ...(isPrecise && { measureAll: true }),
    signal: AbortSignal.any([budgetController.signal, ...(signal ? [signal] : [])]),
  });
  const rounds: Round[] = [];
  let plan: Plan | undefined;
  let judgement: Judgement | undefined;
  let profiles: Profile[] | undefined;
  const onNote = (message: string): void => session.note(message, "short-budget");
  const error = await session.runCatching("run", async () => {
    if (options.shard !== undefined && options.benchmarks?.length)
      throw new UserError("A shard must measure all of its benchmarks: remove --bench or --shard.");
    const experiment = await session.open({ usesClusterCounts: options.shard === undefined });
    plan = experiment.plan;
    const measureOptions = {
      signal,
      onProgress: progress?.update,
      onNote,
      precision: options.precision,
      abortRound: () => budgetController.abort(),
    };
    if (isPrecise) plan = await measurePrecisely(plan, experiment.runner, rounds, measureOptions);
    else await measureRounds(plan, experiment.runner, rounds, measureOptions);
    judgement = judge(plan, rounds);
    const request = { scope, setting: options.profile, metrics: judgement.metrics, rounds, signal };
    profiles = await profileMetrics(experiment.profileContext, request);
  });

  const judged = judgement ?? (plan && rounds.length > 0 ? judge(plan, rounds) : undefined);
  const unmatchedRuleNotes =
    plan && !plan.shard && !options.benchmarks?.length && judged && !error
      ? describeUnmatchedRules(plan, judged.metrics)
      : [];
  const result = createResult(
    {
      startedAt,
      ...judged,
      profiles,
      sides: session.sides,
      plan,
      rounds,
      notes: [
        ...session.notes,
        ...createNotes("unmatched-rule", unmatchedRuleNotes),
        ...createNotes("verdict", judged?.notes),
      ],
      hosts: session.hosts,
      command: formatRunCommand(options, session.sides, { plan, metrics: judged?.metrics }),
      error,
    },
    session.redactor,
  );
  await session.saveToLogs("result.json", () => serializeResult(result));
  if (session.logs) {
    await saveProfileFiles(join(session.logs, "profiles"), result.profiles).catch((saveError) =>
      progress?.note(session.redactor.redactText(getErrorMessage(saveError))),
    );
  }
  return result;
}

/** Not an error, since a rule may be for a part of the task that this run left out. */
function describeUnmatchedRules({ tasks }: Plan, metrics: readonly Metric[]): string[] {
  const definitions = new Map(tasks.map(({ name, definition }) => [name, definition]));
  return [...new Map(tasks.map(({ definition, rules }) => [definition, rules]))].flatMap(
    ([definition, rules]) =>
      findUnusedRules(
        rules,
        metrics.filter(({ task }) => definitions.get(task) === definition),
      ).map(
        (match) =>
          `"${match}" under the metrics of ${definition} matches nothing that was measured, so it has no effect.`,
      ),
  );
}

type Findings = Partial<Pick<Result, "plan" | "metrics">>;

/** Returns the benchmarks that regressed or are inconclusive, or undefined if `--bench` cannot select all such tasks. */
function listFailedBenchmarks({ plan, metrics = [] }: Findings): string[] | undefined {
  const failed = new Set(
    metrics
      .filter(({ gates, verdict }) => gates && ["regression", "inconclusive"].includes(verdict))
      .map(({ task }) => task),
  );
  const names =
    plan?.tasks.filter(({ name }) => failed.has(name)).flatMap((task) => getBenchmarkName(task) ?? []) ?? [];
  const isSelectable =
    names.length === failed.size && names.length > 0 && names.length <= MAX_REPRODUCED_BENCHMARKS;
  return isSelectable ? [...new Set(names)] : undefined;
}

function formatPercentFlag(fraction: number | undefined): string | undefined {
  return fraction === undefined ? undefined : `${Number((100 * fraction).toPrecision(12))}%`;
}

/** The arguments of the command that reproduces a run. */
export function formatRunCommand(
  options: RunOptions,
  sides: Result["sides"],
  findings: Findings = {},
): string[] {
  const flags: [string, string | readonly string[] | undefined][] = [
    ["--base", sides?.base.commit ?? options.base],
    ["--patch", options.patch && (sides?.patch.commit ?? options.patch)],
    ["--config", options.config],
    ["--task", options.tasks],
    ["--tag", options.tags],
    ["--bench", listFailedBenchmarks(findings) ?? options.benchmarks],
    ["--threshold", formatPercentFlag(options.threshold)],
    ["--precision", formatPercentFlag(options.precision)],
    ["--budget", options.budget === undefined ? undefined : `${options.budget}s`],
  ];
  return [
    "noisegate",
    "run",
    ...flags.flatMap(([flag, values = []]) => [values].flat().flatMap((value) => [flag, value])),
    ...(options.measureAll ? ["--measure-all"] : []),
  ];
}
