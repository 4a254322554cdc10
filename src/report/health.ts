import type { Health } from "../result/health.ts";
import type { Result } from "../result/result.ts";
import { detectTwoSpeeds } from "../stats/bimodality.ts";
import { MIN_ROUNDS_TO_PASS_EARLY } from "../stats/sequential.ts";
import { computeMedian, computeSortedQuantile, computeSum, sortAscending } from "../stats/summary.ts";
import { formatCount, formatDuration, formatPercent, truncateMiddle } from "../util/format.ts";
import { type Canary, collectCanaries, isLoad } from "../verdict/paired/canaries.ts";
import { getTaskModes } from "./modes.ts";

const CPU_CANARY = "CPU loop";
const MIN_READING_COUNT = 5;
/** A host is noisy if the middle 80% of its CPU canary's readings span this fraction of their median. */
const NOISY_SPREAD = 0.1;
/** By load canary: the median percentage of CPU time at which it is reported, and its remedy. */
const LOADS = new Map([
  ["other load", { minPercent: 5, remedy: "stop the other processes" }],
  ["steal time", { minPercent: 1, remedy: "use an instance type that is not burstable" }],
]);

/** How noisy the hosts were, what that cost the run, and what would help. Undefined without host data. Contains user text. */
export function formatHealthLine(result: Result): string | undefined {
  const { health, hosts, rounds } = result;
  const canaries = [...collectCanaries(rounds).values()];
  const cpu = findNoisiestCpu(canaries);
  const loads = findLoads(canaries);
  const isNoisy = (cpu?.spread ?? 0) >= NOISY_SPREAD || loads.length > 0 || (health?.roundsSetAside ?? 0) > 0;
  // A sustained load explains the other disturbances, unless a leaked process causes the load itself.
  const hasLeakedProcesses = rounds.some(({ trials }) => trials.some(({ leftovers }) => leftovers?.length));
  const observations = [
    ...(cpu ? [describeCpu(cpu.canary, cpu.spread)] : []),
    ...loads.map(({ text }) => text),
    ...(health && (loads.length === 0 || hasLeakedProcesses) ? describeDisturbances(health) : []),
    ...describeTuning(hosts),
  ];
  if (observations.length === 0) return undefined;
  const state = isNoisy ? "noisy: " : cpu && !health?.disturbances.length ? "quiet: " : "";
  const sentences = [`${state}${observations.join("; ")}.`];
  const costs = describeCosts(result);
  if (isNoisy && costs.length === 0) sentences.push("That did not delay the verdict.");
  if (isNoisy && costs.length > 0) {
    const remedies = [...new Set(loads.map(({ remedy }) => remedy)), ...suggestRemedies(result)];
    sentences.push(`Cost: ${costs.join("; ")}.`, `To reduce it, ${remedies.join(", or ")}.`);
  }
  if (state === "quiet: " && countUndecided(result) > 0)
    sentences.push("The remaining noise is probably the workload's own: `noisegate study` measures it.");
  return sentences.join(" ");
}

/** The range of the middle 80% of `values`, as a fraction of their median. Unlike the full range, it ignores spikes. */
export function computeSpread(values: readonly number[]): number | undefined {
  if (values.length < MIN_READING_COUNT) return undefined;
  const sorted = sortAscending(values);
  const median = computeSortedQuantile(sorted, 0.5);
  if (median <= 0) return undefined;
  return (computeSortedQuantile(sorted, 0.9) - computeSortedQuantile(sorted, 0.1)) / median;
}

function findNoisiestCpu(canaries: readonly Canary[]): { canary: Canary; spread: number } | undefined {
  return canaries
    .filter(({ reading }) => reading.name === CPU_CANARY)
    .flatMap((canary) => {
      const spread = computeSpread(canary.values);
      return spread === undefined ? [] : { canary, spread };
    })
    .sort((a, b) => b.spread - a.spread)[0];
}

function describeCpu({ reading, values }: Canary, spread: number): string {
  const subject = `CPU speed on ${truncateMiddle(reading.host, 60)}`;
  const speeds = detectTwoSpeeds(values);
  return speeds
    ? `${subject} alternated between two levels, ${formatRoughPercent(speeds.slowdown)} apart`
    : `${subject} varied by ${formatRoughPercent(spread)}`;
}

/** The highest load of each kind over all hosts, where it is high enough to report. */
function findLoads(canaries: readonly Canary[]): { text: string; remedy: string }[] {
  return [...LOADS].flatMap(([name, { minPercent, remedy }]) => {
    const [highest] = canaries
      .filter(({ reading }) => isLoad(reading) && reading.name === name)
      .map(({ reading, values }) => ({ host: reading.host, percent: computeMedian(values) }))
      .sort((a, b) => b.percent - a.percent);
    if (!highest || highest.percent < minPercent) return [];
    const fraction = formatRoughPercent(highest.percent / 100);
    return {
      text: `${name} took ${fraction} of the CPU time on ${truncateMiddle(highest.host, 60)}`,
      remedy,
    };
  });
}

/** The likeliest cause is first, and the others mostly follow from it. The Markdown statistics list them all. */
function describeDisturbances({ disturbances: [first, ...rest] }: Health): string[] {
  if (first === undefined) return [];
  const more = rest.length > 0 ? ` (and ${formatCount(rest.length, "more disturbance")})` : "";
  return [`${truncateMiddle(first, 120)}${more}`];
}

function countUndecided({ metrics }: Result): number {
  return metrics.filter(({ gates, verdict, needs }) => gates && verdict === "inconclusive" && needs).length;
}

function describeCosts(result: Result): string[] {
  const { rounds, metrics, plan } = result;
  const discarded = rounds.filter(({ setAside }) => setAside !== undefined);
  const discardedSeconds = computeSum(
    discarded.flatMap(({ trials }) => trials.map(({ seconds }) => seconds)),
  );
  const undecidedCount = countUndecided(result);
  const roundCount = metrics.reduce((max, metric) => Math.max(max, metric.gates ? metric.rounds : 0), 0);
  const minRoundCount = (plan?.tasks ?? []).reduce(
    (max, { minRounds }) => Math.max(max, minRounds),
    MIN_ROUNDS_TO_PASS_EARLY,
  );
  return [
    undecidedCount > 0 && `${formatCount(undecidedCount, "metric")} undecided`,
    roundCount >= 2 * minRoundCount &&
      `up to ${formatCount(roundCount, "round")} for a task, where ${minRoundCount} can suffice`,
    discarded.length > 0 &&
      `${formatCount(discarded.length, "disturbed round")} discarded (${formatDuration(discardedSeconds)})`,
  ].filter((text) => text !== false);
}

function suggestRemedies(result: Result): string[] {
  const modes = getTaskModes(result);
  const isSerialByRequest = result.plan?.tasks.some(({ name, mode }) => mode === "serial" && modes.has(name));
  return [
    ...(isSerialByRequest ? ["try `mode: auto`"] : []),
    result.hosts.some(({ fingerprint }) => fingerprint.tuned)
      ? "run `noisegate doctor` on that host to find the cause"
      : "use a dedicated machine and run `noisegate tune` on it",
  ];
}

function describeTuning(hosts: Result["hosts"]): string[] {
  if (hosts.length === 0) return [];
  // A setting can be in effect without tuning, such as SMT being off on a CPU that lacks it.
  if (hosts.every(({ fingerprint }) => fingerprint.tuned === false)) return ["not tuned"];
  const states = hosts.flatMap((host) => Object.values(host.fingerprint.knobs));
  const appliedCount = states.filter((state) => state === "applied").length;
  const supportedCount = states.filter((state) => state !== "unsupported").length;
  return [
    appliedCount === 0
      ? "not tuned"
      : `${appliedCount} of ${formatCount(supportedCount, "tuning setting")} applied`,
  ];
}

function formatRoughPercent(fraction: number): string {
  return formatPercent(Number(fraction.toPrecision(2)));
}
