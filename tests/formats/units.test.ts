import { expect, test } from "vitest";
import { getUnitFactor, inferDirection } from "../../src/formats/units.ts";

test.each([
  ["µs", "ms", 1e-3],
  ["μs/iter", "ns/op", 1e3],
  ["Seconds", "ms/op", 1e3],
  ["ops/ms", "ops/s", 1e3],
  ["Melem/s", "Kelem/s", 1e3],
  ["requests per minute", "rps", 1 / 60],
  ["GiB/s", "MiB/sec", 1024],
  ["Megabytes", "kB", 1e3],
  ["MB/s", "Mbps", 8],
  ["Gb/s", "MB/s", 125],
  ["widgets", "Widget", 1],
])("1 %s in %s is %d", (from, to, factor) => {
  expect((getUnitFactor(from, to) ?? 0) / factor).toBeCloseTo(1, 12);
});

test.each([
  ["ms", "ops/s"],
  ["B/op", "B/s"],
  ["", "ms"],
  ["MS/s", "ms/s"],
])("%j cannot become %j", (from, to) => {
  expect(getUnitFactor(from, to)).toBeUndefined();
});

test.each([
  [
    "lower",
    ["ns", "ms/op", "s", "p99-ns", "build-real-ns/op", "B/op", "allocs/op", "cycles/iter", "errors/s"],
  ],
  [
    "lower",
    ["failed requests/s", "cache-misses", "ms/request", "deadlocks/s", "5xx/s", "cycles/instruction"],
  ],
  [undefined, ["instructions/cycle", "hours between failures", "error-free ops/s", "context-switches/s"]],
  ["higher", ["ops/s", "MB/s", "rows per second", "IOPS", "tps", "Hz", "Gbps", "MS/s", "tokens/sec"]],
  [undefined, ["", "%", "MB", "count", "score", "ms/s", "allocs/s", "constructor"]],
])("%s is better for %j", (better, units) => {
  expect(units.map((unit) => inferDirection(unit))).toEqual(units.map(() => better));
});
