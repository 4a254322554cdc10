import { describe, expect, it } from "vitest";
import { createFilters, needsQuickMode, selectDialect } from "../../src/experiment/harnesses/criterion.ts";
import { UNSTEADY_METRIC } from "../../src/experiment/harnesses/harness.ts";
import { parseListing, readScore } from "../../src/experiment/harnesses/jmh.ts";
import { readDivanOutput } from "../../src/formats/harnesses/divan.ts";

describe("Criterion", () => {
  const prefix = "x".repeat(100);

  it("selects repeated and truncated IDs by their titles", () => {
    const titles = ["a.b", "a.b #2", "issue #7", "wait...", `${prefix}...`, `${prefix}... #2`];
    expect(createFilters(titles, selectDialect("-n, --noplot  Disable plot and HTML generation."))).toEqual([
      { title: "a.b", filter: [String.raw`^a\.b$`] },
      { title: "issue #7", filter: ["^issue #7$"] },
      { title: "wait...", filter: [String.raw`^wait\.\.\.$`] },
      { title: `${prefix}...`, filter: [`^${prefix}`] },
    ]);
  });

  it("lists and selects with the flags of the fork criterion2", () => {
    const dialect = selectDialect("-n  Disable plot and HTML generation.");
    expect(dialect.listFlags).toEqual(["--list"]);
    expect(createFilters(["-a.b", `${prefix}...`], dialect).map(({ filter }) => filter)).toEqual([
      ["--exact", "--", "-a.b"],
      ["--", prefix],
    ]);
  });

  it.each([
    ["5.0000 ms\nBenchmarking a: Collecting 10 samples in estimated 25.1 ms (9k iterations)", false],
    ["3.0000 s", true],
    ["5.0000 ms\nBenchmarking a: Collecting 10 samples in estimated 10.000 s (9M iterations)", true],
    ["5.0000 ms\nBenchmarking a: Collecting 10 samples in estimated 80.000 ms (10 iterations)", true],
  ])("after a warm-up of %j, needs quick mode: %s", (schedule, expected) => {
    expect(needsQuickMode(`Benchmarking a: Warming up for ${schedule}`)).toBe(expected);
  });
});

it.each([
  ["excludes the cold sample", "1 µs │ 1.001 ms │ 1 µs │ 12 µs │ 100 │ 100", 199 / 99],
  ["is the median if the cold sample dominates", "1 µs │ 2 s │ 3 µs │ 20 ms │ 100 │ 100", 3],
  ["is the only sample", "4 µs │ 4 µs │ 4 µs │ 4 µs │ 1 │ 1", 4],
])("Divan's warm mean %s", (_title, cells, expected) => {
  const table = `shop    fastest │ slowest │ median │ mean │ samples │ iters\n╰─ get  ${cells}\n\n`;
  expect(readDivanOutput(table, "warm-mean")).toMatchObject([
    { name: "shop::get", value: expect.closeTo(expected), unit: "µs" },
  ]);
});

describe("JMH", () => {
  it("lists each parameter combination in one time-based mode", () => {
    const listing =
      "A.get\tavgt\t&n=1&n=2&s=a%2C+b\nA.get\tthrpt\t&n=1&n=2&s=a%2C+b\nA.put\tsample\t\nA.put\tss\t\n";
    expect(parseListing(listing)).toEqual([
      { method: "A.get", mode: "thrpt", parameters: { n: "1", s: "a, b" } },
      { method: "A.get", mode: "thrpt", parameters: { n: "2", s: "a, b" } },
      { method: "A.put", mode: "avgt", parameters: {} },
      { method: "A.put", mode: "ss", parameters: {} },
    ]);
  });

  it.each([
    ["thrpt", "1.5E3\tops/ms\ttrue\n", [{ name: "A.get", value: 1500, unit: "ops/ms", better: "higher" }]],
    ["avgt", "2.5\tns/op\tfalse\n", [{ value: 2.5, better: "lower" }, { name: UNSTEADY_METRIC }]],
  ])("reads a %s score, and whether its warm-up ended", (mode, output, expected) => {
    expect(readScore(output, "A.get", mode)).toMatchObject(expected);
  });
});
