import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRandom, type Random } from "../src/stats/random.ts";
import { computeMean, computeMedian } from "../src/stats/summary.ts";
import { formatMarkdownTable } from "../src/util/table.ts";

const CLI = join(import.meta.dirname, "../dist/cli.js");
const [SAMPLES, NODES, CONFIDENCE] = [10_000, 1000, 0.99];
/** A simulation of this size estimates a probability of 99% to about 0.03 percentage points. */
const SIMULATED_CLUSTERS = 100_000;

const SHAPES: Readonly<Record<string, (random: Random) => number>> = {
  "Steady, within 2%": (random) => 980 + 40 * random(),
  "One node in 10 at a third of the speed": (random) =>
    (random() < 0.1 ? 330 : 1000) * (0.9 + 0.2 * random()),
  "A long tail": (random) => 500 / Math.sqrt(1 - random()),
};

/** The Monte Carlo baseline: draws nodes until each simulated cluster reaches `target`. */
function simulateNodeCount(samples: readonly number[], target: number): number {
  const counts = Float64Array.from({ length: SIMULATED_CLUSTERS }, () => {
    let count = 0;
    for (let total = 0; total < target; count++)
      total += samples[Math.floor(Math.random() * SAMPLES)] as number;
    return count;
  });
  return counts.sort()[Math.ceil(CONFIDENCE * SIMULATED_CLUSTERS) - 1] as number;
}

function measureMedianTime(act: () => number): { nodes: number; seconds: number } {
  let nodes = 0;
  const times = [1, 2, 3].map(() => {
    const start = performance.now();
    nodes = act();
    return (performance.now() - start) / 1000;
  });
  return { nodes, seconds: computeMedian(times) };
}

/** Times `noisegate capacity` as a whole process, against an in-process simulation. */
export async function main(): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), "noisegate-bench-"));
  const rows = Object.entries(SHAPES).map(([name, draw]) => {
    const random = createRandom(1);
    const samples = Array.from({ length: SAMPLES }, () => draw(random));
    const [file, target] = [join(directory, "samples.csv"), Math.round(computeMean(samples) * NODES)];
    writeFileSync(file, ["value", ...samples].join("\n"));
    const args = [CLI, "capacity", file, "--target", `${target}`, "--json", "-"];
    const ours = measureMedianTime(
      () => JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" })).nodes,
    );
    const theirs = measureMedianTime(() => simulateNodeCount(samples, target));
    const seconds = [ours, theirs].map((one) => `${one.seconds.toFixed(2)} s`);
    return [
      name,
      `${ours.nodes}`,
      `${theirs.nodes}`,
      ...seconds,
      `${(theirs.seconds / ours.seconds).toFixed(1)}×`,
    ];
  });
  rmSync(directory, { recursive: true });
  const titles = ["Nodes", "Simulated", "Time", "Simulation's time", "Ratio"];
  console.log(`${SAMPLES} samples, about ${NODES} nodes, 99% confidence.\n`);
  console.log(
    formatMarkdownTable(
      [{ title: "Samples" }, ...titles.map((title) => ({ title, align: "right" as const }))],
      rows,
    ),
  );
}
