import type { Task } from "../../config/tasks.ts";
import type { Shard } from "../../experiment/plan/split-shards.ts";
import { createNotes, type Note } from "../../result/note.ts";
import type { Plan, PlannedTask } from "../../result/plan.ts";
import { selectRegressionProfiles } from "../../result/profile-selection.ts";
import type { Failure, Result, SideInfo } from "../../result/result.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { abbreviateCommit } from "../../util/format.ts";
import { judge } from "../../verdict/paired/judge.ts";
import { findCoverageProblems } from "./coverage.ts";
import { interleaveClusterRounds } from "./interleave.ts";

/** What the gate computes from the repository, independently of the shards. */
export interface Expectation {
  readonly sides: Readonly<Record<Side, SideInfo>>;
  readonly shards: readonly Shard[];
  readonly plan: Plan;
}

interface Part {
  readonly shard: Shard;
  readonly result: Result;
}

export interface Merged
  extends Pick<
    Result,
    "verdict" | "plan" | "rounds" | "metrics" | "profiles" | "health" | "hosts" | "error"
  > {
  readonly notes: Note[];
}

/**
 * Computes one verdict from the shards' samples. Their own verdicts, thresholds and alpha allocations are
 * ignored.
 */
export function mergeShards(
  expected: Expectation,
  results: readonly Result[],
  jobErrors: readonly string[],
): Merged {
  const { sides, shards } = expected;
  const mismatches = results.flatMap((result) => describeMismatch(result, sides) ?? []);
  const matching = results.filter((result) => !describeMismatch(result, sides));
  const found = shards.map((shard) => ({
    shard,
    matches: matching.filter((result) => isResultOfShard(result, shard)),
  }));
  const parts = found.flatMap(({ shard, matches: [result] }) => (result ? [{ shard, result }] : []));

  const errors = matching.flatMap(({ error, verdict }) =>
    error || verdict === "error" ? [error ?? { message: "A shard ended without a verdict." }] : [],
  );
  // If the base does not build, no shard runs, so missing results are expected.
  const hasBaseBuildFailed = matching.some(({ error, plan }) => error?.side === "base" && !plan);
  const missingResultErrors = found.flatMap(({ shard: { name }, matches }) => {
    if (matches.length > 1) return `There are ${matches.length} results for the shard "${name}". Give one.`;
    if (matches.length === 1 || hasBaseBuildFailed) return [];
    return `There is no result for the shard "${name}", so its tasks were not measured. Run it again.`;
  });
  const splitPlans = parts.flatMap(({ shard, result }) => (shard.split && result.plan) || []);
  // A missing part already accounts for its benchmarks.
  const coverageProblems = parts.length === shards.length ? findCoverageProblems(splitPlans) : [];
  const problems = [...mismatches, ...jobErrors, ...missingResultErrors, ...coverageProblems];
  // A broken base can be accepted, so it must not hide any other error.
  const error: Failure | undefined =
    errors.find(({ side }) => side !== "base") ??
    (problems.length > 0 ? { code: "incomplete-shards", message: problems.join("\n") } : errors[0]);

  const hosts = parts.flatMap(({ shard, result }) =>
    result.hosts.map((host) => ({ ...host, name: qualifyHostName(shard, host.name, shards) })),
  );
  const rounds = interleaveClusterRounds(parts.flatMap((part) => getShardRounds(part, shards)));
  const notes = matching.flatMap(getShardNotes);
  if (shards.length === 0)
    return { verdict: error ? "error" : "pass", rounds, metrics: [], notes, hosts, error };

  const plan = assignShards(createMergedPlan(expected.plan, parts), shards, parts);
  if (parts.length === 0) return { verdict: "error", plan, rounds, metrics: [], notes, hosts, error };
  const judged = judge(plan, rounds);
  const verdict = error ? "error" : judged.verdict;
  return {
    ...judged,
    verdict,
    plan,
    rounds,
    profiles: selectRegressionProfiles(parts.flatMap(getShardProfiles), judged.metrics),
    notes: [...notes, ...createNotes("verdict", judged.notes)],
    hosts,
    error,
  };
}

function describeMismatch({ sides }: Result, expected: Expectation["sides"]): string | undefined {
  const describeSide = ({ commit = "", dirty }: SideInfo): string =>
    `${abbreviateCommit(commit) || "no commit"}${dirty ? " with uncommitted changes" : ""}`;
  const side = SIDES.find(
    (candidate) =>
      sides &&
      (sides[candidate].commit !== expected[candidate].commit ||
        !sides[candidate].dirty !== !expected[candidate].dirty),
  );
  return (
    sides &&
    side &&
    `A shard measured ${describeSide(sides[side])} as the ${side}, and this gate is for ${describeSide(expected[side])}. Measure again.`
  );
}

/** A task's entries in a shard's plan. A harness has one for each benchmark, which only a build can list. */
function findPlanEntries({ name, definition, harness }: Task, { plan }: Result): PlannedTask[] {
  return (plan?.tasks ?? []).filter(
    (entry) => entry.definition === definition && (harness ? entry.parentTask : entry.name) === name,
  );
}

function isResultOfShard(result: Result, { name, tasks, split, copy }: Shard): boolean {
  if (result.sides === undefined || result.plan?.shard?.name !== ((split ?? copy) && name)) return false;
  // One part of a split may get none of a harness's benchmarks.
  return tasks.every((task) => (split && task.harness) || findPlanEntries(task, result).length > 0);
}

/** Returns `gatePlan` with each harness task's `errorShare` divided among its benchmarks. */
function createMergedPlan(gatePlan: Plan, parts: readonly Part[]): Plan {
  const benchmarks = Map.groupBy(
    parts.flatMap(({ shard, result }) =>
      shard.tasks.filter(({ harness }) => harness).flatMap((task) => findPlanEntries(task, result)),
    ),
    ({ parentTask }) => parentTask,
  );
  // The parts of a split interleave, so the harness's own order is restored.
  const listing = parts.find(({ shard }) => shard.split)?.result.plan?.shard?.benchmarks ?? [];
  const indexes = new Map(listing.map((name, index) => [name, index]));
  const getIndex = ({ name }: PlannedTask): number => indexes.get(name) ?? 0;
  const tasks = gatePlan.tasks.flatMap((task) => {
    const entries = benchmarks.get(task.name)?.toSorted((a, b) => getIndex(a) - getIndex(b));
    if (!entries) return [task];
    const errorShare =
      task.errorShare / Math.max(1, entries.filter(({ presence }) => presence !== "removed").length);
    return entries.map(({ name, presence, timed, roundsPerLayout }) => ({
      ...task,
      name,
      parentTask: task.name,
      presence,
      timed,
      ...(roundsPerLayout && { roundsPerLayout }),
      errorShare,
    }));
  });
  // These are informational, and do not affect the verdict.
  const { seed, budgetSeconds } = parts[0]?.result.plan ?? gatePlan;
  return { ...gatePlan, seed, budgetSeconds, tasks };
}

/** Records in each task of `plan` the shard that measured it, and the number of its clusters. */
function assignShards(plan: Plan, shards: readonly Shard[], parts: readonly Part[]): Plan {
  const shardsByTask = new Map([
    // A task of a missing shard still needs all of its clusters.
    ...shards.flatMap((shard) => shard.tasks.map(({ name }) => [name, shard] as const)),
    ...parts.flatMap((part) => Array.from(getShardTaskNames(part), (name) => [name, part.shard] as const)),
  ]);
  const tasks = plan.tasks.map((task) => {
    const shard = shardsByTask.get(task.name);
    if (!shard?.copy) return shard ? { ...task, shard: shard.name } : task;
    return { ...task, shard: shard.copy.cluster, clusterCount: shard.copy.count };
  });
  return { ...plan, tasks };
}

/** Prefixes `host` with the shard name, since every shard has a different host named `local`. */
function qualifyHostName(shard: Shard, host: string, shards: readonly Shard[]): string {
  return shards.length > 1 ? `${shard.name}/${host}` : host;
}

/** The tasks that a shard may report on. */
function getShardTaskNames({ shard, result }: Part): Set<string> {
  return new Set(shard.tasks.flatMap((task) => findPlanEntries(task, result)).map(({ name }) => name));
}

function getShardProfiles(part: Part): NonNullable<Result["profiles"]> {
  const names = getShardTaskNames(part);
  return part.result.profiles?.filter(({ task }) => names.has(task)) ?? [];
}

function getShardRounds({ shard, result }: Part, shards: readonly Shard[]): Result["rounds"] {
  const names = getShardTaskNames({ shard, result });
  return result.rounds
    .filter(({ task }) => names.has(task))
    .map((round) => ({
      ...round,
      cluster: shard.copy && shard.name,
      trials: round.trials.map((trial) => ({
        ...trial,
        canaries: trial.canaries.map((reading) => ({
          ...reading,
          host: qualifyHostName(shard, reading.host, shards),
        })),
      })),
    }));
}

/** Omits the notes of the shard's own verdict, which may not hold for the merged samples. */
function getShardNotes({ notes, noteDetails }: Result): Note[] {
  return noteDetails?.filter(({ code }) => code !== "verdict") ?? notes.map((message) => ({ message }));
}
