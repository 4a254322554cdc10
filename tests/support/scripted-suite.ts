import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A harness task with scripted results, and the files and build command that it needs. */
export const SCRIPTED_SUITE = {
  files: { "suite.sh": readFileSync(join(import.meta.dirname, "scripted-suite.sh"), "utf8") },
  build: "install suite.sh suite",
  task: { harness: "google-benchmark", programs: "suite", mode: "serial" },
};

/** The verdict of each of the suite's benchmarks in `result`, in the suite's order. */
export function listSuiteVerdicts({ metrics }) {
  return metrics.filter(({ task, gates }) => gates && task.includes("BM_")).map(({ verdict }) => verdict);
}
