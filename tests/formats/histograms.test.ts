import { build, encodeIntoCompressedBase64 } from "hdr-histogram-js";
import { describe, expect, test } from "vitest";
import { combineLoads } from "../../src/formats/combine-loads.ts";
import { readOutput } from "../../src/formats/index.ts";
import { createSampler } from "../../src/formats/samples.ts";
import { read, readFixture } from "./support.ts";

/** Each text is the output of one burst. */
function combineOutputs(...texts: string[]) {
  const sample = createSampler([]);
  const { samples, estimatedNames } = combineLoads(
    texts.map((text) => [
      { seconds: 1, samples: sample(readOutput(text, { format: "auto", source: "out" })) },
    ]),
  );
  return { values: Object.fromEntries(samples.map(({ name, value }) => [name, value])), estimatedNames };
}

const WRK2_OUTPUT = `Running 10s test @ http://127.0.0.1:80/
  Latency Distribution (HdrHistogram - Recorded Latency)
 99.000%    7.00ms

  Detailed Percentile spectrum:
       Value   Percentile   TotalCount 1/(1-Percentile)

       1.000     0.500000           50         2.00
       7.000     0.990000           99       100.00
       9.000     1.000000          100          inf
  100 requests in 10.00s, 1.00KB read
Requests/sec:     10.00
`;

test.each([
  ["memtier_benchmark", readFixture("memtier.json"), "latency p99"],
  ["redis-benchmark", readFixture("redis.txt"), "SET latency p99"],
  ["fio", readFixture("fio-bins.json"), "a read latency p99"],
  ["vegeta", readFixture("vegeta-results.jsonl"), "latency p90"],
  ["wrk2", WRK2_OUTPUT, "latency p99"],
])("%s: merging a histogram with itself gives the reported percentile", (_tool, text, name) => {
  const { values, estimatedNames } = combineOutputs(text, text);
  expect(values[name]).toBeCloseTo(combineOutputs(text).values[name], 6);
  expect(values[name]).toBeGreaterThan(0);
  expect(estimatedNames).toEqual([]);
});

test.each(["wrk.txt", "redis.csv", "oha.json", "ycsb.txt", "k6-export.json"])(
  "the percentiles of %s are marked as estimates",
  (name) => {
    expect(combineOutputs(readFixture(name), readFixture(name)).estimatedNames).not.toEqual([]);
  },
);

test("sysbench's histogram has one more decimal than its summary", () => {
  const text = readFixture("sysbench-histogram.txt");
  expect(combineOutputs(text, text)).toMatchObject({ values: { "latency p95": 0.014 }, estimatedNames: [] });
});

test("redis-benchmark's rates combine as a fixed request count", () => {
  const formatRow = (rate: number) => `SET: ${rate} requests per second\n`;
  expect(combineOutputs(formatRow(100), formatRow(25)).values.SET).toBeCloseTo(40);
});

describe("the native format", () => {
  const formatEntry = (fields: object) => JSON.stringify([{ name: "get", unit: "ms", ...fields }]);
  const hdrHistogram = build();
  hdrHistogram.recordValueWithCount(1, 98);
  hdrHistogram.recordValueWithCount(51, 2);

  test.each([
    { latencies: [51, ...Array(98).fill(1), 51] },
    {
      histogram: [
        [51, 2],
        [1, 98],
      ],
    },
    { histogram: encodeIntoCompressedBase64(hdrHistogram) },
  ])("a distribution gives a mean that gates, and percentiles (%#)", (fields) => {
    expect(read(formatEntry(fields))).toEqual({
      "get mean": "2 ms lower primary",
      "get p50": "1 ms lower secondary",
      "get p90": "1 ms lower secondary",
      "get p99": "51 ms lower secondary",
    });
  });

  test("distributions in different units merge", () => {
    const { values } = combineOutputs(
      formatEntry({ histogram: [[1, 95]] }),
      formatEntry({ histogram: [[0.1, 5]], unit: "s" }),
    );
    expect(values).toMatchObject({ "get p90": 1, "get p99": 100, "get mean": expect.closeTo(5.95) });
  });

  test("`count` weights a value", () => {
    expect(
      combineOutputs(formatEntry({ value: 1, count: 3 }), formatEntry({ value: 5, count: 1 })).values.get,
    ).toBe(2);
  });

  test.each([
    [{ latencies: [] }, "has no latencies"],
    [{ latencies: [1, -1] }, "latencies[1]"],
    [{ latencies: [1], unit: "ops/s" }, "`unit` of time"],
    [{ histogram: { 1: 2 } }, "[latency, count] pairs"],
    [{ histogram: "AAAA" }, "not a base64 HdrHistogram"],
  ])("%j is an error", (fields, message) => {
    expect(() => read(formatEntry(fields))).toThrow(message);
  });

  test("a distribution inside other output is an error", () => {
    expect(() =>
      read(`${formatEntry({ name: "put", latencies: [1] })}\nlog ${formatEntry({ latencies: [1] })}`),
    ).toThrow("inside other output");
  });
});
