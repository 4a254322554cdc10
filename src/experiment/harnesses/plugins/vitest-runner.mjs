// The benchmark runner for Vitest 4, where `bench()` declares a task of a suite.
import { relative } from "node:path";
import * as vitest from "vitest";
import { measureBenchmark } from "./measure.mjs";

// Vitest 4.1 moved these to its main entry point, and prints a warning for each import of the old ones.
const BenchmarkRunner = vitest.BenchmarkRunner ?? (await import("vitest/runners")).NodeBenchmarkRunner;
const { getBenchFn, getBenchOptions } = vitest.TestRunner ?? (await import("vitest/suite"));

export default class NoisegateRunner extends BenchmarkRunner {
  /** As in Vitest's own runner, nested suites run before the suite's benchmarks. */
  async runSuite(suite, titles = [suite.file.projectName]) {
    const file = relative(process.env.NOISEGATE_DIRECTORY, suite.file.filepath);
    const tasks = suite.tasks.filter(({ mode }) => mode === "run" || mode === "queued");
    for (const task of tasks) if (task.type === "suite") await this.runSuite(task, [...titles, task.name]);
    for (const task of tasks.filter(({ meta }) => meta?.benchmark)) {
      // Vitest passes tinybench's task, on which a `setup` hook may set per-call hooks.
      const hooks = {};
      await measureBenchmark({
        file,
        titles: [...titles, task.name],
        fn: getBenchFn(task),
        task: { name: task.name, opts: hooks },
        options: getBenchOptions(task),
        hooks,
      });
    }
  }
}
