import { describe, expect, test } from "vitest";
import { read, readFixture } from "./support.ts";

describe("the native format", () => {
  const formatEntry = (value: string) => `[{"name": "a", "value": ${value}, "unit": "ms"}]`;

  test("takes the direction from the entry, or else from the unit", () => {
    expect(read(readFixture("native.json"), "json")).toEqual({
      insert: "51234 ops/s higher primary",
      heap: "48.5 MB lower primary",
    });
  });

  test("keeps repeats from every list, among log lines of any kind", () => {
    const lines = [
      "[INFO] up",
      formatEntry("1"),
      '{"level":"info","name":"db","value":3}',
      "{worker 1}",
      "[1/2]",
      formatEntry("3"),
    ];
    expect(read(lines.join("\n"), "json")).toEqual({ a: "2 ms lower primary ×2" });
  });

  test("takes one entry a line", () => {
    expect(read(`${formatEntry("1").slice(1, -1)}\n${formatEntry("3").slice(1, -1)}`)).toEqual({
      a: "2 ms lower primary ×2",
    });
  });

  test.each(["NaN", "-Infinity", "1e999", "null", '"12 ms"', '""', '"0x10"', "true"])(
    "rejects the value %s",
    (value) => {
      expect(() => read(`log\n${formatEntry(value)}`, "json")).toThrow(
        /starts on line 2 needs a finite number at \[0\].value/,
      );
    },
  );

  test("reads a quoted number", () => {
    expect(read(formatEntry('"12.5"'))).toEqual({ a: "12.5 ms lower primary" });
  });

  test("a list that is cut off is an error, even after a whole one", () => {
    expect(() => read(`${formatEntry("1")}\n[{"na`, "json")).toThrow("line 2 is cut off");
  });

  const other = '{"name": "b", "value": 2, "unit": "ms"}';

  test.each([
    ["concatenated", `${formatEntry("1")}[${other}]`],
    [
      "with nested labels",
      `${formatEntry("1")}\n{"name": "b", "labels": {"x": 1}, "value": 2, "unit": "ms"}`,
    ],
    [
      "as structs are serialized",
      `${formatEntry("1")}\n[{"Name": "b", "Value": 2, "Unit": "ms", "Better": null}]`,
    ],
    ["with another key first", `[{"id": 1, "name": "a", "value": 1, "unit": "ms"}, ${other}]`],
    ["and echoed in a log line", `${formatEntry("1")}\n${other}\nINFO wrote [${other}]`],
  ])("reads every entry, %s", (_, text) => {
    expect(read(text)).toEqual({ a: "1 ms lower primary", b: "2 ms lower primary" });
  });

  test("one entry a line needs no unit", () => {
    const text = `{"name": "a", "value": 1, "better": "higher"}\n{"name": "b", "value": 2}`;
    expect(read(text)).toEqual({ a: "1 higher primary", b: "2 unknown primary" });
  });

  test.each([
    [`${formatEntry("1")}\nworking...[${other}]`, 'line 2: the metric "b" is inside other output'],
    [
      `[\n${formatEntry("1").slice(1, -1)}\nwarning,${other}\n]`,
      'line 3: the metric "b" is inside other output',
    ],
    [`${formatEntry("1")}\n{"name": "b", "unit": "ms"}`, "line 2 needs a finite number"],
    ['[{"name": "a", "value": 1, "unit": "ms", "beter": "higher"}]', 'rename "beter" to "better"'],
    [`{"metrics": [${other}]}`, "Print a list such as"],
  ])("never drops a metric or its direction from %j", (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  test("an empty result is an error", () => {
    expect(() => read("[]", "json")).toThrow("found no json results");
    expect(() => read(" \n", "json")).toThrow("it is empty");
  });

  test("a misspelled direction is an error", () => {
    expect(() => read('[{"name": "a", "value": 1, "better": "more"}]')).toThrow("[0].better");
  });

  test("is also github-action-benchmark's", () => {
    const text = '[{"name": "a", "unit": "Percent", "value": 5, "range": "3%", "extra": "{x}"}]';
    expect(read(text, "github-action-benchmark")).toEqual({ a: "5 Percent unknown primary" });
  });
});

test("Bencher's built-in measures have units, and others have no direction", () => {
  expect(read(readFixture("bencher.json"))).toEqual({
    "cart::add latency": "88.5 ns lower primary",
    "cart::add instructions": "412 instructions lower secondary",
    "cart::add happiness": "7 unknown primary",
    "server file-size": "2048 B lower primary",
  });
});

describe("CSV", () => {
  test("a spreadsheet's file reads as the clean one does", () => {
    const saved =
      "\ufeffResults;;;\r\n\r\nMetric;Value;Unit;Better\r\ninsert;51.234,5;ops/s;\r\n;;;\r\nscan;12,25;ms;\r\n";
    expect(read(`${saved}heap;48,5;MB;LOWER\r\n`)).toEqual(read(readFixture("metrics.csv")));
    expect(read(saved).insert).toBe("51234.5 ops/s higher primary");
  });

  test("an error names its line", () => {
    expect(() => read("name,value,better\na,1,up\n")).toThrow(
      'out.txt, line 2: "better" must be higher or lower',
    );
  });
});

describe("a pattern", () => {
  const text = "get took 980 µs\nlog\nget took 1.02 ms\nput took 1,250 ms\nscore=7\n";
  const took = String.raw`^(?<name>\w+) took (?<value>\S+) (?<unit>\S+)$`;

  test("reads every match, in one unit", () => {
    expect(read(text, "pattern", took)).toEqual({
      get: "1000 µs lower primary ×2",
      put: "1250 ms lower primary",
    });
  });

  test("names what has no name", () => {
    const score = String.raw`score=(?<value>\d+)`;
    expect(read(text, "pattern", score)).toEqual({ value: "7 unknown primary" });
    expect(Object.keys(read(text, "pattern", [took, score]))).toEqual(["get", "put", "value 2"]);
  });

  test.each([
    [[took, "lost (?<value>.)"], "nothing matches the pattern lost"],
    ["took (.*)", "needs a group named value"],
    ["(?<value>", "Invalid regular expression"],
    ["(?<value>log)", '"log" is not a finite number'],
  ])("%j is an error", (pattern, message) => {
    expect(() => read(text, "pattern", pattern)).toThrow(message);
  });
});

describe("auto", () => {
  test("rejects text that it does not know", () => {
    expect(() => read("hello\n")).toThrow("out.txt: found no benchmark results in a known format");
  });

  test("rejects two formats at once, rather than drop one", () => {
    expect(() => read(readFixture("wrk.txt") + readFixture("native.json"))).toThrow(
      "several formats: json and wrk",
    );
  });

  test("finds results in the middle of a long log", () => {
    const log = "still working\n".repeat(20_000);
    expect(read(log + readFixture("wrk.txt") + log)).toEqual(read(readFixture("wrk.txt")));
  });

  test("is suggested when the named format is wrong", () => {
    expect(() => read(readFixture("wrk.txt"), "k6")).toThrow(
      "found no k6 results. It looks like the format `wrk`.",
    );
  });
});

test("a CSV file's closing total is not taken for a metric", () => {
  expect(() => read("name,value,unit\nget,1,ms\nput,2,ms\nTotal,3,\n", "csv")).toThrow('line 4: "Total"');
  expect(Object.keys(read("name,value,unit\ntotal,3,ms\n", "csv"))).toEqual(["total"]);
});

test("CSV rows that differ in a setting stay separate, and a run number does not split them", () => {
  const text =
    "name,Threads,run,value,Units,Direction\nget,1,1,10,MB,lower\nget,1,2,12,MB,lower\nget,8,1,90,MB,lower";
  expect(read(text)).toEqual({
    "get/threads=1": "11 MB lower primary ×2",
    "get/threads=8": "90 MB lower primary",
  });
});

test("a Go time that is not a number is an error", () => {
  expect(() => read("BenchmarkA 10 5 ns/op\nBenchmarkB 10 NaN ns/op")).toThrow(
    "line 2: the time of BenchmarkB",
  );
});

describe.each(["__proto__", "constructor"])("the name %s is kept", (name) => {
  const joinTwoEntries = (make: (value: number) => string) => [1, 2].map(make).join();
  const formatJmhEntry = (more: string) =>
    `{"benchmark": "b", "mode": "avgt", "primaryMetric": {"score": 1, "scoreUnit": "ns/op"}, ${more}}`;
  const formatHyperfineEntry = (value: number) =>
    `{"command": "c", "mean": 1, "times": [1], "parameters": {"@": "${value}"}}`;

  test.each([
    ["bencher", '{"@": {"latency": {"value": 1}}}', "@ latency"],
    ["bencher", '{"b": {"@": {"value": 1}}}', "b @"],
    ["k6", '{"metrics": {"iterations": {"count": 1, "rate": 1}, "@": {"med": 1}}}', "@ med"],
    ["jmh", `[${formatJmhEntry('"params": {"@": "1"}')}]`, "b/@=1"],
    ["jmh", `[${formatJmhEntry('"secondaryMetrics": {"@": {"score": 1, "scoreUnit": "ms"}}')}]`, "b @"],
    ["hyperfine", `{"results": [${joinTwoEntries(formatHyperfineEntry)}]}`, "c/@=2"],
    ["google-benchmark", '{"benchmarks": [{"name": "b", "real_time": 1, "@": 1}]}', "b @"],
    [
      "evergreen",
      '[{"info": {"test_name": "t", "args": {"@": 1}}, "metrics": [{"name": "m", "value": 1}]}]',
      "t/@=1 m",
    ],
  ] as const)("by %s in %s", (format, text, metric) => {
    expect(Object.keys(read(text.replaceAll("@", name), format))).toContain(metric.replace("@", name));
  });
});

test("a unit in a CSV file's header is not dropped", () => {
  expect(read("name,Value (MB/s)\nget,1")).toEqual({ get: "1 MB/s higher primary" });
});
