// The benchmark provider for Vitest 5, where a test runs benchmarks through its `bench` fixture.
import { relative } from "node:path";
import { expect } from "vitest";
import { measureBenchmark } from "./measure.mjs";

const PLACEHOLDER_MS = 1e-6;

function createStatistics(value) {
  const locations = ["mean", "min", "max", "p50", "p75", "p99", "p995", "p999"].map((key) => [key, value]);
  const spreads = ["aad", "critical", "df", "mad", "moe", "rme", "sd", "sem", "variance"].map((key) => [
    key,
    0,
  ]);
  return { ...Object.fromEntries([...locations, ...spreads]), samples: [value], samplesCount: 1 };
}

/** A test's own assertions on speed must not fail a trial, which runs only some of the test's benchmarks. */
function createPlaceholderResult({ name }) {
  return {
    name,
    state: "completed",
    latency: createStatistics(PLACEHOLDER_MS),
    throughput: createStatistics(1000 / PLACEHOLDER_MS),
    period: PLACEHOLDER_MS,
    totalTime: PLACEHOLDER_MS,
  };
}

function passAssertion() {
  return { pass: !this.isNot, message: () => "" };
}
expect.extend({ toBeFasterThan: passAssertion, toBeSlowerThan: passAssertion });

export default {
  async run({ test, config, registrations, options }) {
    for (const { name, fn, fnOpts } of registrations) {
      await measureBenchmark({
        file: relative(process.env.NOISEGATE_DIRECTORY, test.file.filepath),
        titles: [config.projectName, test.fullTestName, name],
        test: test.fullTestName,
        fn,
        task: { name },
        options,
        hooks: fnOpts,
      });
    }
    return registrations.map(createPlaceholderResult);
  },
};
