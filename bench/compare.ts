import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Result } from "../src/result/result.ts";
import { createRandom } from "../src/stats/random.ts";
import { computeMedian } from "../src/stats/summary.ts";
import { generateGoResults } from "./go-results.ts";
import { CLI, installTools, printTable, TOOLS } from "./project.ts";

const SAMPLES = 20;
const SIZES = [
  { benchmarks: 10_000, repeats: 3 },
  { benchmarks: 100_000, repeats: 1 },
];
/** The number of fresh pairs of 10,000 unchanged benchmarks on which false alarms are counted. */
const ALARM_RUNS = Number(process.env.ALARM_RUNS ?? 10);

interface Cost {
  readonly seconds: number;
  readonly megabytes: number;
}

/** Compares `noisegate compare` with benchstat on unchanged Go benchmarks. Requires Go and GNU time. */
export async function main(): Promise<void> {
  installTools("benchstat");
  const benchstat = [join(TOOLS, "benchstat/bin/benchstat"), "base.txt", "patch.txt"];
  const noisegate = [process.execPath, CLI, "compare", "base.txt", "patch.txt"];
  const directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  const random = createRandom(1);
  const writeSides = (benchmarks: number): void => {
    for (const file of ["base.txt", "patch.txt"]) {
      writeFileSync(join(directory, file), generateGoResults(benchmarks, SAMPLES, random));
    }
  };
  const runCompare = (): Result => {
    measureProcess([...noisegate, "--json", "result.json"], directory);
    return JSON.parse(readFileSync(join(directory, "result.json"), "utf8"));
  };
  try {
    const rows = SIZES.map(({ benchmarks, repeats }) => {
      writeSides(benchmarks);
      const pairs = Array.from({ length: repeats }, () => ({
        ours: measureProcess(noisegate, directory),
        theirs: measureProcess(benchstat, directory),
      }));
      const theirFlags = readFileSync(join(directory, "output"), "utf8").match(/% \(p=/g)?.length ?? 0;
      const ourFlags = runCompare().metrics.filter(
        ({ verdict, minor }) => verdict !== "pass" || minor,
      ).length;
      const formatPair = (key: keyof Cost, digits: number): string =>
        (["ours", "theirs"] as const)
          .map((tool) => computeMedian(pairs.map((pair) => pair[tool][key])).toFixed(digits))
          .join(" / ");
      const ratio = computeMedian(pairs.map(({ ours, theirs }) => theirs.seconds / ours.seconds));
      const flags = `${ourFlags} / ${theirFlags}`;
      return [
        `${benchmarks} x ${SAMPLES}`,
        `${ratio.toFixed(1)}x`,
        formatPair("seconds", 2),
        formatPair("megabytes", 0),
        flags,
      ];
    });
    const titles = ["Benchmarks", "Faster by", "Seconds", "Peak MB", "Unchanged ones flagged"];
    console.log("Pairs are Noisegate / benchstat.\n");
    printTable(titles, rows);

    const verdicts = Array.from({ length: ALARM_RUNS }, () => {
      writeSides(10_000);
      return runCompare().verdict;
    });
    const countVerdicts = (verdict: string): number => verdicts.filter((one) => one === verdict).length;
    console.log(
      `Of ${ALARM_RUNS} runs on 10,000 unchanged benchmarks, ${countVerdicts("pass")} passed and ${countVerdicts("regression")} failed.`,
    );
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** Runs `command` under GNU time, with its standard output in the file `output`. */
function measureProcess(command: readonly string[], cwd: string): Cost {
  const output = openSync(join(cwd, "output"), "w");
  const { status, stderr, error } = spawnSync("time", ["--format", "%e %M", ...command], {
    cwd,
    encoding: "utf8",
    stdio: ["ignore", output, "pipe"],
  });
  closeSync(output);
  // Exit codes 1 and 3 are verdicts, and come with a report.
  if (error || status === 2 || readFileSync(join(cwd, "output")).length === 0) {
    throw new Error(`${command.join(" ")} failed under GNU time: ${error?.message ?? stderr}`);
  }
  const [seconds = Number.NaN, kibibytes = Number.NaN] = stderr.trim().split(/\s/).slice(-2).map(Number);
  return { seconds, megabytes: (kibibytes * 1024) / 1e6 };
}
