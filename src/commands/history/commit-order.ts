import { runGit } from "../../git/git.ts";
import type { NightlyRun } from "./entries.ts";

// The history is ordered by `NightlyRun.time`, so a backfilled run (an old commit measured after a newer one) is backdated.

const MAINLINE_REVISIONS = ["HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master"];

/** A run, and the time of its commit in milliseconds since the epoch. */
export interface DatedRun {
  readonly night: NightlyRun;
  readonly commitTime: number;
}

/**
 * Backdates the backfilled runs of one benchmark suite to their commit times. The commit order comes from the
 * repository at `cwd` if it has every commit, and otherwise from `commitTime`.
 */
export async function backdateImportedRuns(runs: readonly DatedRun[], cwd: string): Promise<NightlyRun[]> {
  const commitIndexes = await getCommitIndexes(
    runs.map(({ night: nightlyRun }) => nightlyRun.commit),
    cwd,
  );
  const getSortKey = ({ night: nightlyRun, commitTime }: DatedRun): number =>
    commitIndexes ? -(commitIndexes.get(nightlyRun.commit) as number) : commitTime;
  const newestFirst = runs.toSorted(
    (a, b) => getSortKey(b) - getSortKey(a) || b.night.time.localeCompare(a.night.time),
  );
  let nextTime = Number.POSITIVE_INFINITY;
  return newestFirst
    .map(({ night: nightlyRun, commitTime }) => {
      const runTime = Date.parse(nightlyRun.time);
      nextTime = runTime <= nextTime ? runTime : Math.min(commitTime, nextTime - 1);
      return { ...nightlyRun, time: new Date(nextTime).toISOString() };
    })
    .reverse();
}

/** Each commit's index in the ancestry, newest first. Undefined unless the repository has all of `commits`. */
async function getCommitIndexes(
  commits: readonly string[],
  cwd: string,
): Promise<Map<string, number> | undefined> {
  const input = commits.map((commit) => `${commit}\n`).join("");
  const ancestry = await runGit(["rev-list", "--date-order", "--stdin"], { cwd, input }).catch(() => "");
  const indexes = new Map(ancestry.split("\n").map((commit, index) => [commit, index]));
  return commits.every((commit) => indexes.has(commit)) ? indexes : undefined;
}

/**
 * Backdates each run that started after its commit was superseded on the mainline of the repository at `cwd`.
 * It does not read the history, so the cost of recording is independent of the history's size.
 */
export async function backdateRecordedRuns(
  nightlyRuns: readonly NightlyRun[],
  cwd: string,
): Promise<NightlyRun[]> {
  const listArguments = [
    "rev-list",
    "--first-parent",
    "--date-order",
    "--parents",
    "--timestamp",
    "--ignore-missing",
  ];
  // Results can be recorded outside a repository, where no commit order is known.
  const mainline = await runGit([...listArguments, ...MAINLINE_REVISIONS, "--"], { cwd }).catch(() => "");
  const supersededTimes = new Map<string, number>();
  for (const line of mainline.split("\n")) {
    const [seconds, commit = "", parent] = line.split(" ");
    // Subtracting 1 ms at each step keeps commits of the same second in order.
    const time = Math.min(Number(seconds) * 1000, supersededTimes.get(commit) ?? Infinity) - 1;
    if (parent) supersededTimes.set(parent, time);
  }
  return nightlyRuns.map((nightlyRun) => {
    const supersededTime = supersededTimes.get(nightlyRun.commit) ?? Infinity;
    return supersededTime < Date.parse(nightlyRun.time)
      ? { ...nightlyRun, time: new Date(supersededTime).toISOString() }
      : nightlyRun;
  });
}
