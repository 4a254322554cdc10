import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { combineLoads } from "../../src/formats/combine-loads.ts";
import { parsePercentileName } from "../../src/formats/percentiles.ts";

const createLoad = (seconds, ...samples) => ({
  seconds,
  samples: samples.map((sample) => ({ name: "m", unit: "ms", better: "lower", role: "primary", ...sample })),
});
const createRateLoad = (seconds, value, count?) =>
  createLoad(seconds, { value, count, unit: "req/s", better: "higher" });
const combineNodes = (...loads) => combineLoads([loads]).samples[0]?.value;
const combineBursts = (...loads) => combineLoads(loads.map((load) => [load])).samples[0]?.value;
const repeatLoad = (count, load) => Array.from({ length: count }, () => load);

describe("rates", () => {
  test("add over nodes, also where lower is better", () => {
    expect(combineNodes(createRateLoad(1, 100), createRateLoad(1, 300))).toBe(400);
    expect(combineNodes(...repeatLoad(2, createLoad(1, { value: 3, unit: "errors/s" })))).toBe(6);
  });

  test.each([1000, undefined])("a stall in one fixed-count burst counts in full (count: %s)", (count) => {
    // 0.3 s of each wall time is start-up.
    const bursts = [
      ...repeatLoad(9, createRateLoad(0.4, 10_000, count)),
      createRateLoad(1.4, 1000 / 1.1, count),
    ];
    expect(combineBursts(...bursts)).toBeCloseTo(5000);
  });

  test.each([true, false])(
    "a stall in one fixed-duration burst is not overstated (counts: %s)",
    (hasCounts) => {
      const rates = [...repeatLoad(9, 1000), 100];
      const bursts = rates.map((rate) => createRateLoad(1.3, rate, hasCounts ? rate : undefined));
      expect(combineBursts(...bursts)).toBeCloseTo(910);
    },
  );

  test("a burst with a rate of zero counts for its wall time", () => {
    expect(combineBursts(createRateLoad(1, 100), createRateLoad(3, 0))).toBe(25);
  });

  test("combine over bursts and nodes", () => {
    const burst = [createRateLoad(1, 100, 100), createRateLoad(1, 200, 200)];
    expect(combineLoads([burst, burst]).samples).toEqual([
      {
        name: "m",
        unit: "req/s",
        better: "higher",
        role: "primary",
        value: 300,
        repeats: [100, 200, 100, 200],
      },
    ]);
  });
});

test("a mean is weighted by count, and no outlier is trimmed", () => {
  expect(combineNodes(createLoad(1, { value: 1, count: 3 }), createLoad(1, { value: 5, count: 1 }))).toBe(2);
  expect(
    combineBursts(...repeatLoad(9, createLoad(1, { value: 1 })), createLoad(1, { value: 11 })),
  ).toBeCloseTo(2);
});

test("a success rate is pooled over bursts, and is the worst node's", () => {
  const [good, bad] = [100, 60].map((value) =>
    createLoad(1, { value, count: value, unit: "%", role: "success" }),
  );
  expect(combineBursts(good, bad)).toBe(85);
  expect(combineNodes(good, bad)).toBe(60);
});

describe("percentiles", () => {
  test("merged histograms give the percentile of all requests", async () => {
    const latencies = fc.array(fc.integer({ min: 0, max: 1000 }), { minLength: 1 });
    await fc.assert(
      fc.property(fc.array(latencies, { minLength: 2 }), (lists) => {
        const loads = lists.map((list) =>
          createLoad(1, { name: "p90", value: 0, histogram: list.map((value) => [value, 1]) }),
        );
        const sorted = lists.flat().sort((a, b) => a - b);
        const { samples, estimatedNames } = combineLoads([loads]);
        expect(samples[0]?.value).toBe(sorted[Math.ceil((9 * sorted.length) / 10) - 1]);
        expect(samples[0]).not.toHaveProperty("histogram");
        expect(estimatedNames).toEqual([]);
      }),
      { seed: 1 },
    );
  });

  test("an estimate is exact for a mixture of exponential distributions", () => {
    const createExponentialLoad = (mean, count) =>
      createLoad(
        1,
        ...[99, 50].map((rank) => ({ name: `get p${rank}`, count, value: -mean * Math.log(1 - rank / 100) })),
      );
    const { samples, estimatedNames } = combineLoads([
      [createExponentialLoad(1, 9), createExponentialLoad(100, 1)],
    ]);
    expect(samples[0]?.value).toBeCloseTo(100 * Math.log(10));
    expect(estimatedNames).toEqual(["get p99", "get p50"]);
  });

  test("an estimate lies between the loads' percentiles, also where they are zero or equal", async () => {
    await fc.assert(
      fc.property(fc.array(fc.tuple(fc.nat(3), fc.nat(3)), { minLength: 2 }), (pairs) => {
        const loads = pairs.map(([median, gap]) =>
          createLoad(1, { name: "p99", value: median + gap }, { name: "p50", value: median }),
        );
        const tails = pairs.map(([median, gap]) => median + gap);
        expect(combineBursts(...loads)).toBeGreaterThanOrEqual(Math.min(...tails));
        expect(combineBursts(...loads)).toBeLessThanOrEqual(Math.max(...tails));
      }),
      { seed: 1 },
    );
  });

  test.each([
    ["latency p99/clients=8", 0.99],
    ["get_p999", 0.999],
    ["READ latency p99.9", 0.999],
    ["http_req_duration p(95)", 0.95],
    ["http_req_duration med", 0.5],
    ["latency mean", undefined],
    ["gzip99", undefined],
    ["sign p256", undefined],
    ["immediate", undefined],
  ])("the quantile of the name %s is %s", (name, expected) => {
    expect(parsePercentileName(name)?.fraction.toFixed(6)).toBe(expected?.toFixed(6));
  });
});
