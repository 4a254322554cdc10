import { describe, expect, test } from "vitest";
import { read, readFixture, readMetrics } from "./support.ts";

describe("Google Benchmark", () => {
  const report = JSON.parse(readFixture("google-benchmark.json"));
  const formatRows = (benchmarks) => JSON.stringify({ benchmarks });

  test("repetitions are repeats, and mean, stddev, BigO and RMS rows are not", () => {
    const metrics = read(readFixture("google-benchmark.json"));
    expect(Object.keys(metrics)).toHaveLength(8);
    expect(metrics).toMatchObject({
      "Copy/64": "12.70880617 ns lower primary ×2",
      "Copy/64 cpu_time": "12.67241517 ns lower secondary ×2",
      "Copy/64 bytes_per_second": "5050381783 B/s higher secondary ×2",
      "Copy/64 depth": "0 unknown secondary ×2",
    });
  });

  test("old versions mark aggregates by name alone, and a benchmark may end in _mean", () => {
    const names = ["sort", "sort", "sort_mean", "sort_median", "sort_stddev", "running_mean"];
    expect(read(formatRows(names.map((name) => ({ name, real_time: 5 }))))).toEqual({
      sort: "5 ns lower primary ×2",
      running_mean: "5 ns lower primary",
    });
  });

  test("with aggregates only, the median is the one value", () => {
    const aggregates = report.benchmarks.filter((row) => row.run_type === "aggregate");
    expect(read(formatRows(aggregates))["Copy/64"]).toBe("12.70880617 ns lower primary");
  });

  test("a counter may be NaN, a skipped benchmark is omitted, and a failed one is an error", () => {
    expect(
      read(readFixture("google-benchmark.json").replace(/"depth": \S+/g, '"depth": NaN')),
    ).not.toHaveProperty(["Copy/64 depth"]);
    const good = { name: "a", real_time: 1 };
    expect(Object.keys(read(formatRows([good, { name: "b", real_time: 0, skipped: true }])))).toEqual(["a"]);
    const failed = { name: "b", real_time: 0, error_occurred: true, error_message: "no device" };
    expect(() => read(formatRows([good, failed]))).toThrow('"b" failed: no device');
  });
});

test("JMH throughput is higher-is-better, and parameters and modes stay separate", () => {
  expect(read(readFixture("jmh.json"))).toEqual({
    "shop.CartBench.add/items=10/mode=thrpt": "425 ops/ms higher primary ×4",
    "shop.CartBench.add/items=10 gc.alloc.rate.norm": "96 B/op lower secondary",
    "shop.CartBench.add/items=10/mode=avgt": "2.5 us/op lower primary ×2",
    "shop.CartBench.add/items=100": "25 us/op lower primary ×2",
  });
});

describe("Criterion", () => {
  const text = readFixture("criterion.txt");

  test("reads long names, keeps targets apart and skips its own comparison", () => {
    expect(read(text)).toEqual({
      "small/target=parse": "980 µs lower primary",
      "small throughput": "996.5 MiB/s higher secondary",
      "documents/deeply nested arrays/4096": "1.02 ms lower primary",
      "small/target=print": "12 ns lower primary",
    });
  });

  test("a panic, or a benchmark that never ends, is an error", () => {
    expect(() => read(`${text}thread 'main' (71) panicked at benches/print.rs:4:5:\n`)).toThrow("panicked");
    expect(() => read(`${text}Benchmarking big: Warming up for 3.0000 s\n`)).toThrow(
      'lacks a result for "big"',
    );
  });
});

describe("cargo bench", () => {
  const formatSuite = (...names) =>
    `running ${names.length} tests\n${names.map((name) => `test ${name} ... bench:   1,200 ns/iter (+/- 3)\n`).join("")}`;

  test("reads times and throughput", () => {
    expect(read(readFixture("cargo-bench.txt"))).toEqual({
      sum: "234.51 ns/iter lower primary",
      "sum throughput": "34188 MB/s higher secondary",
    });
  });

  test("a second run repeats, but one name in two targets stays separate", () => {
    expect(read(formatSuite("a") + formatSuite("a"))).toEqual({ a: "1200 ns/iter lower primary ×2" });
    expect(Object.keys(read(formatSuite("a", "b") + formatSuite("a", "c")))).toEqual([
      "a/target=1",
      "b",
      "a/target=2",
      "c",
    ]);
    const formatTargetOutput = (name) =>
      `     Running benches/x.rs (target/release/deps/${name}-00ff)\n${formatSuite("a")}`;
    expect(Object.keys(read(formatTargetOutput("core") + formatTargetOutput("cli")))).toEqual([
      "a/target=core",
      "a/target=cli",
    ]);
  });

  test("a benchmark's own output may come between its name and its result", () => {
    expect(read(formatSuite("a").replace("... ", "... loading\nloaded\n"))).toEqual({
      a: "1200 ns/iter lower primary",
    });
  });

  test("a failure is an error", () => {
    expect(() => read(`${formatSuite("a")}test b ... FAILED\n`)).toThrow(
      "line 3: the run failed: test b ... FAILED",
    );
  });
});

describe("pytest-benchmark", () => {
  test("rounds are repeats, under names with their file and parameters", () => {
    expect(read(readFixture("pytest-benchmark.json"))).toEqual({
      "test_sort.py::test_sort[10]": "1.722999968e-7 s lower primary ×3",
      "test_sort.py::test_sort[1000]": "0.000008807199993 s lower primary ×3",
    });
  });

  test("30,000 rounds are downsampled, and a report without rounds gives the median", () => {
    const formatReport = (stats) => JSON.stringify({ benchmarks: [{ fullname: "t", stats }] });
    const data = Array.from({ length: 30_000 }, (_, index) => index % 3);
    expect(readMetrics(formatReport({ median: 1, rounds: data.length, data }))[0].values).toEqual(
      Array(100).fill(1),
    );
    expect(read(formatReport({ median: 2, rounds: 9 }))).toEqual({ t: "2 s lower primary" });
  });
});

describe("BenchmarkDotNet", () => {
  const text = readFixture("benchmarkdotnet.json");

  test("keeps jobs apart without their random names", () => {
    expect(read(text)).toMatchObject({
      "Shop.CartBench.Add(Items: 10)/job=Job(Runtime=.NET 8.0)": "52 ns lower primary ×3",
      "Shop.CartBench.Add(Items: 10)/job=Job(Runtime=.NET 9.0)": "42 ns lower primary ×3",
      "Shop.CartBench.Add(Items: 10) allocated/job=Job(Runtime=.NET 9.0)": "64 B/op lower secondary",
    });
  });

  test("a benchmark without statistics failed", () => {
    expect(() => read(text.replace(/"Statistics": \{[^}]*\}/, '"Statistics": null'))).toThrow(
      "has no statistics",
    );
  });
});

describe("Catch2", () => {
  const long =
    "strings/long/a name so long that it has to wrap over more than three lines of the first column of the table " +
    "that Catch2 prints, and ends in 64";

  test("reads means, under their test case, section and whole name", () => {
    expect(read(readFixture("catch2.txt"))).toEqual({
      "strings/short/append": "38.2537 ns lower primary",
      "strings/long/append": "66.4214 ns lower primary",
      [long]: "24.273 ns lower primary",
    });
    expect(read(readFixture("catch2-brief.txt"))[long]).toBe("19.0307 ns lower primary");
  });

  test("a failure is an error", () => {
    expect(() => read(readFixture("catch2-failed.txt"))).toThrow("boom");
  });
});

describe("Vitest", () => {
  test("reads the reports of versions 4 and 5", () => {
    expect(read(readFixture("vitest-4.json"))).toEqual({
      "a.bench.js > text > join": "0.0002296056299 ms lower primary",
      "a.bench.js > text > join p99": "0.000341 ms lower secondary",
    });
    expect(read(readFixture("vitest-5.json"))["text > cmp > x"]).toBe("0.00009826297068 ms lower primary");
  });

  test("one name in two files stays separate, wherever the checkout is", () => {
    const [file] = JSON.parse(readFixture("vitest-5.json")).testResults;
    const readNamesUnder = (root) => {
      const testResults = ["a", "b"].map((directory) => ({
        ...file,
        name: `${root}/${directory}/x.bench.js`,
      }));
      return Object.keys(read(JSON.stringify({ testResults })));
    };
    expect(readNamesUnder("/base")).toContain("text > cmp > x/file=b/x.bench.js");
    expect(readNamesUnder("/base")).toEqual(readNamesUnder("/elsewhere/patch"));
  });

  test("a benchmark that threw is an error, though Vitest 4 exits with 0", () => {
    expect(() => read(readFixture("vitest-4-failed.json"))).toThrow('"a.bench.js > text > throws" failed');
    expect(() =>
      read(readFixture("vitest-5.json").replace('"status":"passed"', '"status":"failed"')),
    ).toThrow("failed");
  });
});

test("Benchmark.js results are rates, and a benchmark that threw is an error", () => {
  const text = readFixture("benchmarkjs.txt");
  expect(read(text)).toEqual({
    "join x 2": "30166914 ops/s higher primary",
    render: "8.25 ops/s higher primary",
  });
  expect(() => read(`${text}throws: \n`)).toThrow("line 5: the run failed: throws:");
});

describe("hyperfine", () => {
  test("each run is a repeat", () => {
    expect(read(readFixture("hyperfine.json"))).toMatchObject({
      "sleep 0.01": "0.011346195 s lower primary ×3",
      "sleep 0.02": "0.021476894 s lower primary ×3",
      "sleep 0.02 user": "0.001209 s lower secondary",
    });
  });

  test("one command listed twice stays separate", () => {
    const result = { command: "make", mean: 1, times: [1] };
    expect(Object.keys(read(JSON.stringify({ results: [result, result] })))).toEqual([
      "make/occurrence=1",
      "make/occurrence=2",
    ]);
  });

  test("a command that failed is an error", () => {
    expect(() => read(readFixture("hyperfine-failed.json"))).toThrow("2 of its 2 runs did not exit with 0");
  });
});

test("hyperfine's export to a pipe counts each run once", () => {
  const results = ["a", "b"].map((command) => ({ command, mean: 2, times: [1, 3] }));
  const text = [results.slice(0, 1), results].map((results) => JSON.stringify({ results })).join("\n");
  expect(read(text)).toEqual({ a: "2 s lower primary ×2", b: "2 s lower primary ×2" });
});

test("pyperf: each worker process is one repeat", () => {
  expect(read(readFixture("pyperf.json"))).toMatchObject({
    sort: "0.00000144837 s lower primary ×2",
    "join memory": "24096768 B lower secondary ×2",
  });
});

test("Gungraun: total instructions gate, and earlier runs, threads and comparisons are skipped", () => {
  expect(read(readFixture("gungraun.txt"))).toEqual({
    "codec::text::encode short Instructions": "1200 instructions lower primary",
    "codec::text::encode short Estimated Cycles": "2100 lower secondary",
    "codec::text::decode short Instructions": "900 instructions lower primary",
    "codec::text::decode short dhat Total bytes": "64 lower secondary",
  });
});
