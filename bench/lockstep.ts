import type { Result } from "../src/result/result.ts";
import { convertZToT } from "../src/stats/student.ts";
import { computeMean, computeMedian, computeSum } from "../src/stats/summary.ts";
import { formatChange, formatPercent } from "../src/util/format.ts";
import { getWallTime, installTools, Project, printTable } from "./project.ts";

const COMMANDS = {
  gzip: "gzip -c $BENCH/large > /dev/null",
  sort: "LC_ALL=C sort --parallel=1 -k2 $BENCH/large $BENCH/large > /dev/null",
  sqlite: `sqlite3 :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n where i < 3200000) select count(distinct i * 7919 % 100003) from n'`,
};
const ROUNDS = 12;
const REPETITIONS = 3;
const Z_95 = 1.96;

/** Compares lockstep's interval with hyperfine's, and checks that lockstep measures blocking time. */
export async function main(): Promise<void> {
  installTools("tools");
  using project = new Project();
  project.writeText("large", 60e6);
  project.writeText("small", 8e6);
  printTable(
    ["Command", "Trial", "Wall time each", "Lockstep", "hyperfine", "Narrower by"],
    Object.entries(COMMANDS).map(([name, command]) => [name, ...measureIntervalWidths(project, command)]),
  );
  const work = "gzip -c $BENCH/small > /dev/null";
  const waits = {
    "sleep 0.1": "sleep 0.1",
    "fsync of 1,000 blocks": "dd if=/dev/zero of=synced bs=4k count=1000 oflag=dsync 2> /dev/null",
  };
  printTable(
    ["Added", "Serial", "Lockstep", "Lockstep / serial"],
    Object.entries(waits).map(([name, wait]) => {
      const measureChange = (mode: string): number => {
        const result = project.run({ base: work, patch: `${work}; ${wait}` }, { mode, minRounds: ROUNDS });
        return getWallTime(requireMode(result, mode)).change.estimate ?? Number.NaN;
      };
      // A shared disk changes speed within seconds, so the two modes alternate.
      const repetitions = Array.from({ length: REPETITIONS }, () => ({
        serial: measureChange("serial"),
        lockstep: measureChange("lockstep"),
      }));
      const [serial, lockstep] = [
        computeMedian(repetitions.map((repetition) => repetition.serial)),
        computeMedian(repetitions.map((repetition) => repetition.lockstep)),
      ];
      return [name, formatChange(serial), formatChange(lockstep), (lockstep / serial).toFixed(2)];
    }),
  );
}

/** Half-widths of 95% t intervals for unchanged code: paired for lockstep, Welch's for hyperfine's two blocks. */
function measureIntervalWidths(project: Project, command: string): string[] {
  const task = { mode: "lockstep", minRounds: ROUNDS, threshold: "50%" };
  const result = requireMode(project.run({ base: command, patch: command }, task), "lockstep");
  const { base, patch } = getWallTime(result).samples;
  const ratios = base.map((seconds, round) => Math.log((patch[round] ?? Number.NaN) / seconds));
  const ours = convertZToT(Z_95, ratios.length - 1) * Math.sqrt(computeSquaredStandardError(ratios));

  // hyperfine gets the run's whole duration, although that includes warm-up, cross-checks and canaries.
  const runs = Math.round(result.seconds / computeMedian(base) / 2);
  const blocks = [1, 2].map(() => project.runHyperfine(command, "--runs", String(runs)).map(Math.log));
  const theirs =
    convertZToT(Z_95, 2 * runs - 2) * Math.sqrt(computeSum(blocks.map(computeSquaredStandardError)));
  return [
    `${computeMedian(base).toFixed(2)} s`,
    `${result.seconds.toFixed(0)} s`,
    `±${formatPercent(ours)}`,
    `±${formatPercent(theirs)}`,
    `${(theirs / ours).toFixed(1)}x`,
  ];
}

function computeSquaredStandardError(values: readonly number[]): number {
  const centre = computeMean(values);
  return computeSum(values.map((value) => (value - centre) ** 2)) / (values.length - 1) / values.length;
}

function requireMode(result: Result, mode: string): Result {
  if (result.rounds.findLast(({ kind }) => kind === "measure")?.mode === mode) return result;
  throw new Error(`The run left ${mode}: ${result.notes.join(" ")}`);
}
