import * as fc from "fast-check";
import { expect, test } from "vitest";
import { deriveBenchmarkNames } from "../../src/formats/file-names.ts";
import { readOutput } from "../../src/formats/index.ts";
import { mergeOutputs, mergeReportFiles } from "../../src/formats/outputs.ts";
import { read, readFixture, readMetrics } from "./support.ts";

const formatBenchmarkJs = (name, rate) => `${name} x ${rate} ops/sec ±1% (9 runs sampled)\n`;
const formatGoogleReport = (benchmarks, executable = "./a") =>
  JSON.stringify({ context: { executable }, benchmarks });
const formatCatch2Row = (time) =>
  `lookup   100   40   3.2 ms\n  ${time} ns ${time} ns ${time} ns\n  2 ns 1 ns 3 ns\n`;
const TIMES = [150, 9000];

test.each([
  [
    "Google Benchmark",
    formatGoogleReport(
      [1, 0].map((index) => ({ name: "lookup", family_index: index, real_time: TIMES[index] })),
    ),
  ],
  [
    "Google Benchmark 1.5",
    formatGoogleReport(TIMES.map((time) => ({ name: "lookup", repetition_index: 0, real_time: time }))),
  ],
  [
    "Catch2",
    `benchmark name  samples  iterations  estimated\n${TIMES.map(formatCatch2Row).join("")}${"=".repeat(79)}\n`,
  ],
  [
    "Criterion",
    `Running a.rs (target/deps/a-0f)\n${TIMES.map((time) => `lookup  time:  [1 ns ${time} ns 9999 ns]\n`).join("")}`,
  ],
  [
    "pytest-benchmark",
    JSON.stringify({ benchmarks: TIMES.map((median) => ({ fullname: "lookup", stats: { median } })) }),
  ],
  [
    "JMH",
    JSON.stringify(
      TIMES.map((score) => ({
        benchmark: "lookup",
        mode: "avgt",
        primaryMetric: { score, scoreUnit: "ns/op" },
      })),
    ),
  ],
  [
    "Vitest",
    JSON.stringify({
      files: [
        {
          filepath: "a",
          groups: [{ fullName: "a", benchmarks: TIMES.map((mean) => ({ name: "b", mean })) }],
        },
      ],
    }),
  ],
  [
    "BenchmarkDotNet",
    JSON.stringify({
      HostEnvironmentInfo: {},
      Benchmarks: TIMES.map((Median) => ({ Method: "lookup", Statistics: { Median } })),
    }),
  ],
])("%s: benchmarks of the same name stay separate, and a second run repeats each", (_, report) => {
  expect(readMetrics(`${report}\n${report}`)).toMatchObject([
    { name: expect.stringMatching(/occurrence=1$/), values: [150, 150] },
    { name: expect.stringMatching(/occurrence=2$/), values: [9000, 9000] },
  ]);
});

test("without run boundaries, the least frequent name gives the run count", async () => {
  const run = formatBenchmarkJs("a", 10) + formatBenchmarkJs("b", 20) + formatBenchmarkJs("a", 30);
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 9 }), (runCount) => {
      expect(readMetrics(run.repeat(runCount)).map(({ values }) => values)).toEqual(
        [10, 20, 30].map((rate) => Array(runCount).fill(rate)),
      );
    }),
    { seed: 1, numRuns: 10 },
  );
});

test("without run boundaries, repeats that differ more than tenfold are an error", () => {
  expect(() => read(TIMES.map((rate) => formatBenchmarkJs("a", rate)).join(""))).toThrow(
    "have the same name",
  );
});

test.each([
  [
    ["BenchmarkA 1 5 ns/op", "BenchmarkA-4 1 5 ns/op"],
    ["BenchmarkA", "BenchmarkA-4"],
  ],
  [
    ["BenchmarkA-4 1 5 ns/op", "BenchmarkA-4 1 5 ns/op"],
    ["BenchmarkA", "BenchmarkA"],
  ],
  [
    ["x/one", "x/two"].map((path) => formatGoogleReport([{ name: "a", real_time: 1 }], path)),
    ["a/executable=one", "a/executable=two"],
  ],
])("merging the outputs %j gives the names %j", (texts, expectedNames) => {
  const outputs = texts.map((text) => readOutput(text, { format: "auto", source: "out.txt" }));
  expect(mergeOutputs(outputs).map(({ name }) => name)).toEqual(expectedNames);
});

test.each([
  ["rows-10.txt rows-100.txt", "rows-10 rows-100"],
  ["n1.txt n2.txt n4.txt", "n1 n2 n4"],
  ["10.txt 100.txt", "10 100"],
  ["bench.10 bench.100", "bench.10 bench.100"],
  ["cpu1.txt cpu2.txt", "cpu1 cpu2"],
  ["run1/n-1.txt run2/n-1.txt run1/n-2.txt", "run/n-1 run/n-1 run/n-2"],
  ["n-10-1.txt n-10-2.txt n-100-1.txt", "n-10 n-10 n-100"],
  ["a-1.txt a-2.txt a-4.txt a-5.txt", "a a a a"],
  ["run-10.txt run-100.txt", "run run"],
  ["a-2026-04-30T10:00:00.json a-2026-04-30T11:07:13.json", "a a"],
])("the files %s are the benchmarks %s", (files, expectedNames) => {
  const paths = files.split(" ");
  expect(deriveBenchmarkNames([paths, paths])[0].join(" ")).toBe(expectedNames);
});

test("numbers that do not recur on the other side identify runs", () => {
  expect(
    deriveBenchmarkNames([
      ["a-812", "a-907"],
      ["a-1033", "a-1290"],
    ]).flat(),
  ).toEqual(["a", "a", "a", "a"]);
});

test("fio's client mode sums the servers, and ignores the entry that fio sums", () => {
  const { jobs, ...report } = JSON.parse(readFixture("fio.json"));
  const client_stats = [...jobs, ...jobs, { ...jobs[0], jobname: "All clients" }];
  const listGating = (text) => readMetrics(text).filter(({ role }) => role === "primary");
  expect(listGating(JSON.stringify({ ...report, client_stats }))).toMatchObject(
    listGating(readFixture("fio.json")).map(({ name, value }) => ({
      name,
      value: expect.closeTo(2 * value),
    })),
  );
});

test("a JMH mode that contradicts the unit is an error", () => {
  expect(() => read(readFixture("jmh.json").replace('"thrpt"', '"avgt"'))).toThrow(/mode avgt.*unit ops\/ms/);
});

test.each([
  ["read.json write.json", "get/file=read get/file=write"],
  ["out-1.json out-2.json", "get get"],
  ["out-48113.json out-48190.json", "get/file=1 get/file=2"],
])("a trial's report files %s give the metrics %s", (paths, expectedNames) => {
  const readings = [{ name: "get", value: 1, unit: "ms", role: "primary" as const }];
  const merged = mergeReportFiles(paths.split(" ").map((path) => ({ path, readings })));
  expect(merged.map(({ name }) => name).join(" ")).toBe(expectedNames);
});

test("Evergreen tests of one name and `args` are repeats only if their `trial` differs", () => {
  const formatReport = (...trials: (number | undefined)[]) =>
    JSON.stringify(
      trials.map((trial) => ({
        info: { test_name: "get", trial },
        metrics: [{ name: "AverageLatency", value: 5 }],
      })),
    );
  expect(Object.keys(read(formatReport(undefined, undefined)))).toEqual([
    "get AverageLatency/occurrence=1",
    "get AverageLatency/occurrence=2",
  ]);
  expect(read(formatReport(1, 2))).toEqual({ "get AverageLatency": "5 ns lower primary ×2" });
});
