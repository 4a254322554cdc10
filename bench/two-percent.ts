import { computeMedian } from "../src/stats/summary.ts";
import { Project, printTable } from "./project.ts";

const RUNS = 10;
const BYTES = 10e6;

/** Measures how often lockstep detects 2% more input to gzip, at `threshold: 2%` and a one-minute budget. */
export async function main(): Promise<void> {
  using project = new Project();
  project.writeText("100", BYTES);
  project.writeText("102", BYTES * 1.02);
  const createGzipCommand = (percent: string): string => `gzip -c $BENCH/${percent} > /dev/null`;
  const rows = Object.entries({ "2% more work": "102", Unchanged: "100" }).map(([name, percent]) => {
    const scripts = { base: createGzipCommand("100"), patch: createGzipCommand(percent) };
    const results = Array.from({ length: RUNS }, () =>
      project.run(scripts, { mode: "lockstep" }, { threshold: "2%", budget: "58s" }),
    );
    const countVerdicts = (verdict: string): string =>
      String(results.filter((result) => result.verdict === verdict).length);
    const seconds = results.map((result) => result.seconds);
    const times = [computeMedian(seconds), Math.max(...seconds)].map((time) => `${time.toFixed(0)} s`);
    return [
      name,
      countVerdicts("regression"),
      countVerdicts("pass"),
      countVerdicts("inconclusive"),
      ...times,
    ];
  });
  printTable(["Patch", "Regression", "Pass", "Inconclusive", "Median run", "Longest run"], rows);
}
