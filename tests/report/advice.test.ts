import { expect, test } from "vitest";
import { parse } from "yaml";
import { createAdvice } from "../../src/report/advice.ts";
import { renderCalibration } from "../../src/report/calibration.ts";
import { formatHealthLine } from "../../src/report/health.ts";
import { arrangeRows } from "../../src/report/rows.ts";
import { createMetric, createTestResult } from "../support/results.ts";
import { createNoise } from "../support/scripted.ts";

const createNoisyMetric = (name, task, budgetSeconds = 900) =>
  createMetric(name, "inconclusive", { task, needs: { threshold: 0.08, budgetSeconds } });

function getSuggestedConfig(metrics) {
  const result = createTestResult("inconclusive", metrics);
  return parse(createAdvice(result, arrangeRows(metrics)).config ?? "");
}

test.each([
  ["another task of the matrix", createNoisyMetric("time", "load[N=1]"), "load[N=2]"],
  ["another metric that a * in the name matches", createNoisyMetric("t*", "load"), "load"],
])("no threshold is suggested if its rule would also apply to %s", (_, noisy, task) => {
  expect(getSuggestedConfig([noisy])).toHaveProperty("tasks.load");
  expect(getSuggestedConfig([noisy, createMetric("time", "pass", { task })])).toEqual({ budget: "15m" });
});

test("the suggested budget covers every undecided task, and is omitted when it is impractical", () => {
  expect(getSuggestedConfig(["a", "b"].map((task) => createNoisyMetric("time", task))).budget).toBe("20m");
  expect(getSuggestedConfig([createNoisyMetric("time", "a", 1e9)])).not.toHaveProperty("budget");
});

test("the suggested budget of a merged result is that of the shard that needs the most", () => {
  const metrics = ["a", "b", "c"].map((task) => createNoisyMetric("time", task));
  const result = createTestResult("inconclusive", metrics);
  for (const task of result.plan.tasks) task.shard = task.name === "c" ? "driver-2" : "driver-1";
  expect(parse(createAdvice(result, arrangeRows(metrics)).config).budget).toBe("20m");
});

test("calibrate lists the slowdowns that its thresholds would miss, for every task that a rule matches", () => {
  const metrics = [
    {
      task: "load[N=1]",
      name: "time",
      rounds: 50,
      noise: 0.2,
      threshold: 0.05,
      holds: false,
      proposed: 0.15,
    },
    { task: "load[N=2]", name: "time", rounds: 50, noise: 0.01, threshold: 0.05, holds: true },
    { task: "pack", name: "time", rounds: 50, noise: 0.01, threshold: 0.05, holds: true },
  ];
  const output = renderCalibration({ plan: createTestResult("pass", metrics).plan, metrics });
  expect(output).toContain(
    "no longer caught:\n# - load[N=1]: time: 5% to 15%\n# - load[N=2]: time: 5% to 15%\ntasks:",
  );
});

function formatHealth(getCpuTime, metric) {
  const rounds = Array.from({ length: 60 }, (_, index) => {
    const canaries = [
      { host: "local", name: "CPU loop", unit: "us", better: "lower", value: getCpuTime(index) },
      {
        host: "local",
        name: "disk write latency",
        unit: "us",
        better: "lower",
        value: index === 7 ? 11_300 : 100,
      },
    ];
    return {
      task: "load",
      kind: "measure",
      mode: "serial",
      trials: [{ side: "base", seconds: 1, samples: [], canaries }],
    };
  });
  const health = { roundsSetAside: 0, disturbances: [], canaries: [] };
  return formatHealthLine(createTestResult("pass", [metric], { rounds, health }));
}

test("the machine line gives the noise, its cost and a remedy, and ignores a single spike", () => {
  const drawNoise = createNoise(0.005);
  expect(formatHealth(() => 50 * drawNoise(), createMetric("time", "pass"))).toMatch(
    /^quiet: CPU speed on local varied by 1(\.\d)?%\.$/,
  );
  const undecided = { ...createNoisyMetric("time", "load"), rounds: 60 };
  expect(formatHealth((index) => (index % 7 < 3 ? 70 : 50) * drawNoise(), undecided)).toMatch(
    /^noisy: CPU speed on local alternated between two levels, 40% apart\. Cost: 1 metric undecided; up to 60 rounds .* To reduce it, try `mode: auto`, or /,
  );
});
