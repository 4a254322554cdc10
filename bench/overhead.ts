import { computeMedian, computeSum } from "../src/stats/summary.ts";
import { formatChange, formatPercent } from "../src/util/format.ts";
import { CLI, getWallTime, installTools, Project, printTable } from "./project.ts";

/** The two tools alternate this many times, so that both see the same variation in host speed. */
const REPETITIONS = 21;
const SHORT_SECONDS = 0.02;

/** Measures Noisegate's own overhead. */
export async function main(): Promise<void> {
  installTools("tools");
  using project = new Project();
  printTable(
    ["Cost", "Noisegate", "Beside", "Result"],
    [measureRunOverhead(project), measureShortCommand(project), measureStartup(project)],
  );
}

function measureRunOverhead(project: Project): string[] {
  const result = project.run({ base: "sleep 1", patch: "sleep 1" }, { minRounds: 10 });
  const samples = result.rounds.flatMap(({ trials }) => trials.flatMap((trial) => trial.samples));
  const working = computeSum(samples.filter(({ name }) => name === "wall time").map(({ value }) => value));
  return [
    "All but the workload, in a run of 1 s trials",
    `${(result.seconds - working).toFixed(2)} s`,
    `${result.seconds.toFixed(1)} s in all`,
    formatPercent(1 - working / result.seconds),
  ];
}

function measureShortCommand(project: Project): string[] {
  const command = `gzip -c ${project.directory}/text`;
  const measureWithHyperfine = (): number =>
    computeMedian(project.runHyperfine(command, "--shell=none", "--warmup=2", "--runs=30"));
  project.writeText("text", 1e6);
  project.writeText("text", (1e6 * SHORT_SECONDS) / measureWithHyperfine());
  const [ours, theirs, ratio] = measureAlternately(
    () =>
      getWallTime(project.run({ base: "", patch: "" }, { run: `${command} > /dev/null`, minRounds: 15 }))
        .base ?? 0,
    measureWithHyperfine,
  );
  return ["A short command's reading", ours, `hyperfine ${theirs}`, formatChange(ratio - 1)];
}

function measureStartup(project: Project): string[] {
  const createTimer = (args: string) => (): number =>
    computeMedian(project.runHyperfine(`${process.execPath} ${args}`, "--shell=none", "--runs=10"));
  const [ours, theirs, ratio] = measureAlternately(createTimer(`${CLI} --version`), createTimer("-e 0"));
  return ["`noisegate --version`", ours, `\`node -e 0\` ${theirs}`, `${ratio.toFixed(2)}x`];
}

function measureAlternately(ours: () => number, theirs: () => number): [string, string, number] {
  const repetitions = Array.from({ length: REPETITIONS }, () => ({ ours: ours(), theirs: theirs() }));
  const formatMedian = (key: "ours" | "theirs"): string =>
    `${(1000 * computeMedian(repetitions.map((repetition) => repetition[key]))).toFixed(1)} ms`;
  return [
    formatMedian("ours"),
    formatMedian("theirs"),
    computeMedian(repetitions.map((repetition) => repetition.ours / repetition.theirs)),
  ];
}
