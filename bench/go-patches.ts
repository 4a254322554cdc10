import type { Result } from "../src/result/result.ts";
import { computeMedian } from "../src/stats/summary.ts";
import { GoProject } from "./go-project.ts";
import { printTable } from "./project.ts";

const RUNS = Number(process.env.RUNS ?? 20);
const WORD_COUNT = "100";
const SLOWED = ["Checksum", "DigitRuns", "EditDistance", "Escape", "Wrap", "Trigrams"];

/** Counts the verdicts on harmless patches and on 10% slowdowns, `RUNS` of each kind, in `text` at one input size. */
export async function main(): Promise<void> {
  using project = new GoProject(["text"], { SIZES: WORD_COUNT });
  const patches: Record<string, (index: number) => void> = {
    "Harmless, same code placement": (index) => project.editSharedCode(index),
    "Harmless, moves the hot code": (index) => project.shiftCode(1 + index),
    "10% more work in one benchmark": (index) =>
      project.setSlowedBenchmark(`Benchmark${SLOWED[index % SLOWED.length]}/words=${WORD_COUNT}`),
  };
  const runs: { name: string; verdict: Result["verdict"]; seconds: number }[] = [];
  // The kinds alternate, so that each sees the same host noise.
  for (let index = 0; index < RUNS; index++) {
    for (const [name, applyPatch] of Object.entries(patches)) {
      project.resetPatch();
      applyPatch(index);
      const { result, seconds } = project.runGate();
      const regressed = result.metrics.filter(({ gates, verdict }) => gates && verdict === "regression");
      console.error(name, result.verdict, `${seconds.toFixed(1)} s`, ...regressed.map(({ task }) => task));
      runs.push({ name, verdict: result.verdict, seconds });
    }
  }
  const rows = Array.from(
    Map.groupBy(runs, ({ name }) => name),
    ([name, group]) => {
      const counts = ["pass", "regression", "inconclusive"].map(
        (verdict) => `${group.filter((run) => run.verdict === verdict).length}`,
      );
      const seconds = group.map((run) => run.seconds);
      const times = [computeMedian(seconds), Math.max(...seconds)].map((time) => `${time.toFixed(1)} s`);
      return [name, ...counts, ...times];
    },
  );
  printTable(["Patch", "Pass", "Regression", "Inconclusive", "Median run", "Longest run"], rows);
}
