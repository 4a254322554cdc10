import { existsSync } from "node:fs";
import { join } from "node:path";
import { formatShellCommand } from "../../util/escape.ts";
import { type Benchmark, createExactPattern, DEFAULT_BENCHTIME_SECONDS, type Harness } from "./harness.ts";

export const googleBenchmarkHarness: Harness = {
  format: "google-benchmark",
  getPaths: ({ programs = [] }) => programs,
  async prepare({ programs = [], bench = ".", benchtime = DEFAULT_BENCHTIME_SECONDS }, checkout) {
    const benchmarks: Benchmark[] = [];
    for (const program of programs.filter((path) => existsSync(join(checkout.directory, path)))) {
      const path = join(program);
      const createFilteredCommand = (pattern: string, ...flags: string[]): string =>
        `exec ${formatShellCommand([`./${path}`, `--benchmark_filter=${pattern}`, ...flags])}`;
      const listing = await checkout.run(
        `Listing the benchmarks of ${path}`,
        createFilteredCommand(bench, "--benchmark_list_tests"),
      );
      const usage = await checkout.run(
        `Reading the flags of ${path}`,
        createFilteredCommand(bench, "--help"),
      );
      const acceptsCount = usage.includes("<integer>x");
      const createCommand = (name: string, length: string): string =>
        createFilteredCommand(
          createExactPattern(name),
          `--benchmark_min_time=${length}`,
          "--benchmark_format=json",
        );
      for (const name of listing.split("\n").filter(Boolean)) {
        benchmarks.push({
          name: `${path} ${name}`,
          metric: name,
          // Before version 1.8 the time takes no unit. Later versions read it as seconds.
          command: createCommand(name, `${benchtime}`),
          ...(acceptsCount && {
            createFixedCommand: (iterationCount) => createCommand(name, `${iterationCount}x`),
          }),
        });
      }
    }
    return benchmarks;
  },
};
