import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { goReader } from "../../src/formats/go.ts";
import { UserError } from "../../src/util/errors.ts";

const readLines = (...lines: string[]) => goReader.read(`${lines.join("\n")}\n`);
const readValuePairs = (...lines: string[]) => readLines(...lines).map(({ name, value }) => [name, value]);
const readNames = (...printed: string[]) =>
  readLines(...printed.map((name) => `${name} \t 10\t 5 ns/op`)).map(({ name }) => name);

describe("the Go reader", () => {
  it("gates on time, and shows the other units under names of their own", () => {
    expect(
      readLines("pkg: a/b", "BenchmarkX-8 \t 100\t 1.5e3 ns/op\t 20.5 MB/s\t 0 allocs/op\t 3 hits"),
    ).toMatchObject([
      { name: "a/b.BenchmarkX", value: 1500, unit: "ns/op", better: "lower", role: "primary" },
      { name: "a/b.BenchmarkX MB/s", value: 20.5, unit: "MB/s", better: "higher", role: "secondary" },
      { name: "a/b.BenchmarkX allocs/op", value: 0, unit: "allocs/op", better: "lower", role: "secondary" },
      { name: "a/b.BenchmarkX hits", value: 3, unit: "hits", role: "secondary" },
    ]);
  });

  it("gates on the first unit of a benchmark that hides its time, in the direction of its Unit line", () => {
    expect(readLines("BenchmarkX 1 3 hits 4 B/op", "Unit hits assume=exact better=higher")).toMatchObject([
      { role: "primary", better: "higher" },
      { role: "secondary" },
    ]);
  });

  it("separates one name in two packages, and keeps repeats", () => {
    const line = "BenchmarkX-2 1 5 ns/op";
    expect(readLines("pkg: a", line, line, "pkg: b", line, "pkg: a", line).map(({ name }) => name)).toEqual([
      "a.BenchmarkX",
      "a.BenchmarkX",
      "b.BenchmarkX",
      "a.BenchmarkX",
    ]);
  });

  it("gives the same names whatever the machine's CPU count", () => {
    const plain = ["BenchmarkA", "BenchmarkB/sha-256", "BenchmarkC/n-1", "BenchmarkC/n-2"];
    for (const suffix of ["", "-2", "-64"]) expect(readNames(...plain.map((n) => n + suffix))).toEqual(plain);
    expect(readNames("BenchmarkB/x-8", "BenchmarkB/y-8")).toEqual(["BenchmarkB/x", "BenchmarkB/y"]);
  });

  it("keeps the CPU counts of one run apart", () => {
    const printed = ["BenchmarkA", "BenchmarkA-2", "BenchmarkA-4"];
    expect(readNames(...printed)).toEqual(printed);
  });

  it("keeps the CPU counts of numbered sub-benchmarks apart", () => {
    const printed = [
      "BenchmarkA",
      "BenchmarkA-2",
      "BenchmarkB/n-1",
      "BenchmarkB/n-1-2",
      "BenchmarkB/n-4",
      "BenchmarkB/n-4-2",
    ];
    expect(readNames(...printed)).toEqual(printed);
  });

  it.each(["4096 17 3\n", "4096 17 ms\n", "4096\t17 MB/s\n", "1 2,5 x\n2\t3 MB/s\n", "4096 17 ms"])(
    "does not take the benchmark's output %j for its result",
    (output) => {
      expect(
        readValuePairs(
          `BenchmarkA-4 \t${output}    2000\t  30 ns/op`,
          "BenchmarkB-4 \t 1\t 7 hits",
          "BenchmarkC-4 \t 1\t 9 ns/op",
        ),
      ).toEqual([
        ["BenchmarkA", 30],
        ["BenchmarkB hits", 7],
        ["BenchmarkC", 9],
      ]);
    },
  );

  it("finds results among a benchmark's own logs", () => {
    expect(
      readValuePairs(
        "Benchmarking 3 4 things",
        "BenchmarkA",
        "BenchmarkA-2   \tconnecting to 10 hosts",
        "retry 3",
        "    1000\t        12.5 ns/op\t 7 B/op\r",
        "no newlineBenchmarkB-2 \tagain     200\t 1,250 ns/op",
      ),
    ).toEqual([
      ["BenchmarkA", 12.5],
      ["BenchmarkA B/op", 7],
      ["BenchmarkB", 1250],
    ]);
  });

  it("omits a custom metric that is not a number", () => {
    expect(readValuePairs("BenchmarkA 1 5 ns/op NaN ratio +Inf rate 2 B/op")).toEqual([
      ["BenchmarkA", 5],
      ["BenchmarkA B/op", 2],
    ]);
  });

  it("joins the lines that go test -json splits", () => {
    const formatEvent = (Package: string, Output: string) =>
      JSON.stringify({ Action: "output", Package, Output });
    const lines = [
      "go: downloading x",
      formatEvent("a", "BenchmarkX-2 \t"),
      formatEvent("b", "BenchmarkX-2 \t 1\t 7 ns/op\n"),
      formatEvent("a", " 1\t 5 ns/op\n"),
    ];
    expect(goReader.detects(lines.join("\n"))).toBe(true);
    expect(readValuePairs(...lines)).toEqual([
      ["a.BenchmarkX", 5],
      ["b.BenchmarkX", 7],
    ]);
  });

  it.each([
    ["BenchmarkB-2 \t--- FAIL: BenchmarkB-2", /line 2.*FAIL: BenchmarkB/],
    ["FAIL\ta/b [build failed]", /build failed/],
    ["panic: boom\n\ngoroutine 7 [running]:", /panic: boom/],
    ["BenchmarkB-2 \t 100\t 12", /ends before BenchmarkB-2/],
    ["BenchmarkB-2 \t 100\t 1,2 ns/op", /line 2: "1,2"/],
  ])("rejects a run that goes on with %j", (ending, message) => {
    expect(() => readLines("BenchmarkA-2 1 5 ns/op", ending)).toThrow(message);
  });

  it("gives finite values or a plain error for garbled output", async () => {
    const piece = fc.constantFrom(
      ...["BenchmarkA", "-2", "/", "\t", " ", "\n", "10", ".", ",", "e999", " ns/op", "pkg: ", "FAIL"],
      '{"Action":"output","Package":',
      '"Output":null}',
    );
    await fc.assert(
      fc.property(fc.array(piece, { maxLength: 60, size: "max" }), (pieces) => {
        try {
          return goReader.read(pieces.join("")).every(({ value }) => Number.isFinite(value));
        } catch (error) {
          return error instanceof UserError;
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});
