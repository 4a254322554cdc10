import { execFileSync } from "node:child_process";
import { computeMedian } from "../src/stats/summary.ts";
import { buildFirstRelease, GO_SUITES, GoProject } from "./go-project.ts";
import { printTable } from "./project.ts";

const REPETITIONS = Number(process.env.RUNS ?? 3);
const RECIPE_COUNT = 10;
/** Each repetition calibrates again and runs for a second, so the recipe's time is proportional to its count. */
const MEASURED_COUNT = Number(process.env.RECIPE_COUNT ?? RECIPE_COUNT);
const SUITES = GO_SUITES.filter((suite) => process.env.SUITES?.split(",").includes(suite) ?? true);

/**
 * Times a harmless patch through the gate, through release 0.1.0 and through benchstat's recipe.
 * `SUITES=text,store` selects suites. The recipe takes about 30 s for each benchmark, and `RECIPE_COUNT=2`
 * scales it from that many repetitions. `FIRST_RELEASE=0` omits 0.1.0, which may take its whole budget.
 */
export async function main(): Promise<void> {
  const firstRelease = process.env.FIRST_RELEASE === "0" ? undefined : buildFirstRelease();
  const rows = SUITES.map((suite) => {
    using project = new GoProject([suite]);
    const runs = Array.from({ length: REPETITIONS }, (_, variant) => {
      project.resetPatch();
      project.editSharedCode(variant);
      return project.runGate();
    });
    const seconds = computeMedian(runs.map((run) => run.seconds));
    const previous = firstRelease && project.runGate(firstRelease);
    const recipeSeconds = measureRecipe(project.root, suite);
    return [
      suite,
      `${runs[0]?.result.metrics.filter(({ gates }) => gates).length}`,
      `${seconds.toFixed(1)} s (${runs.map(({ result }) => result.verdict).join(", ")})`,
      previous ? `${previous.seconds.toFixed(0)} s (${previous.result.verdict})` : "not run",
      previous ? `${(previous.seconds / seconds).toFixed(1)}x` : "",
      `${recipeSeconds.toFixed(0)} s`,
      `${(recipeSeconds / seconds).toFixed(1)}x`,
    ];
  });
  printTable(["Suite", "Benchmarks", "Noisegate", "0.1.0", "Ratio", "benchstat's recipe", "Ratio"], rows);
}

/** Runs `go test -bench . -count 10` once for each side. */
function measureRecipe(cwd: string, suite: string): number {
  // Compiles, which would otherwise be scaled too. The recipe is not charged for it.
  execFileSync("go", ["test", "-c", "-o", "/dev/null", `./${suite}`], { cwd });
  const startedAt = performance.now();
  for (let side = 0; side < 2; side++) {
    execFileSync(
      "go",
      ["test", "-run=^$", "-bench=.", `-count=${MEASURED_COUNT}`, "-timeout=0", `./${suite}`],
      {
        cwd,
        stdio: "ignore",
      },
    );
  }
  return ((performance.now() - startedAt) / 1000) * (RECIPE_COUNT / MEASURED_COUNT);
}
