import { GO_SUITES, GoProject } from "./go-project.ts";
import { printTable } from "./project.ts";

const RUNS = Number(process.env.RUNS ?? 10);
/** Ten sizes for each of the suites' 22 benchmark functions. */
const SIZES = "10 20 40 80 150 300 600 1200 2500 5000";

/** Gates `RUNS` harmless patches of a suite of 220 benchmarks, uncalibrated and within the default budget. */
export async function main(): Promise<void> {
  using project = new GoProject(GO_SUITES, { SIZES });
  const rows = Array.from({ length: RUNS }, (_, variant) => {
    project.resetPatch();
    project.editSharedCode(variant);
    const { result, seconds } = project.runGate();
    const gating = result.metrics.filter(({ gates }) => gates);
    const passedCount = gating.filter(({ verdict }) => verdict === "pass").length;
    return [result.verdict, `${passedCount} of ${gating.length}`, `${seconds.toFixed(0)} s`];
  });
  printTable(["Verdict", "Benchmarks that pass", "Wall time"], rows);
}
