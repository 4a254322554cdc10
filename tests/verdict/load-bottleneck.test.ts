import { expect, test } from "vitest";
import { formatVerdictSentence } from "../../src/report/summary.ts";
import { createResult } from "../../src/result/create-result.ts";
import { createNoise, createSample, runScripted } from "../support/scripted.ts";

/** `serviceFactor` and `loadFactor` scale the patch's CPU time per request. The load sets the throughput. */
function runLoad({
  serviceFactor = 1,
  loadFactor = 1,
  loadUtilization = 0.98,
  serviceUtilization = 0.4,
  deviation = 0.01,
}) {
  const [nextRate, nextCost] = [createNoise(0.002), createNoise(deviation, 2)];
  return runScripted(({ side }) => {
    const [service, load] = side === "patch" ? [serviceFactor, loadFactor] : [1, 1];
    return {
      samples: [
        createSample((1000 * nextRate()) / load, { name: "throughput", unit: "req/s", better: "higher" }),
      ],
      cpuUsage: {
        load: { seconds: load, utilization: loadUtilization },
        services: { seconds: 0.4 * service * nextCost(), utilization: serviceUtilization },
      },
    };
  });
}

test("a harmless patch passes under a saturated generator, and the headline and a note say so", async () => {
  const { verdict, metrics, metric, notes } = await runLoad({});
  expect([verdict, metric.loadBound, metric.rounds]).toEqual(["pass", true, 12]);
  expect(notes).toEqual([
    expect.stringMatching(/was 98% busy and the services 40%.* is 0\.9\d to 1\.0\d times/),
  ]);
  const sides = { base: { label: "base" }, patch: { label: "patch" } };
  const result = createResult({ kind: "run", startedAt: new Date(0), sides, command: [], verdict, metrics });
  expect(formatVerdictSentence(result)).toContain("The load generator is the bottleneck of `task`");
});

test.each([0.01, 0.1])("a slowdown that the generator hides is not a pass (noise: %s)", async (deviation) => {
  const { verdict, metric } = await runLoad({ serviceFactor: 1.3, deviation });
  expect(verdict).toBe("inconclusive");
  expect(metric.reason).toMatch(/The services use \d\d% more CPU time per request/);
});

test.each([
  ["a rise under the threshold", { serviceFactor: 1.03 }],
  ["a faster generator", { loadFactor: 0.7 }],
  ["noisy CPU times", { deviation: 0.2 }],
])("%s still passes", async (_name, options) => {
  expect((await runLoad(options)).verdict).toBe("pass");
});

test.each([{ loadUtilization: 0.6 }, { serviceUtilization: 0.95 }])(
  "%j is no bottleneck of the generator",
  async (options) => {
    const { verdict, metric, notes } = await runLoad({ ...options, serviceFactor: 1.3 });
    expect([verdict, metric.loadBound, notes]).toEqual(["pass", undefined, []]);
  },
);
