import { describe, expect, test } from "vitest";
import { read, readFixture } from "./support.ts";

const formatRunningLine = (packageName, target, hash) =>
  `     Running benches/${target}.rs (target/release/build/${packageName}/${hash}/out/${target}-${hash})\n`;
const CRITERION_RESULT = "parse                   time:   [139.20 ns 140.00 ns 140.90 ns]\n";

describe("Divan", () => {
  const text = readFixture("divan.txt");

  test("gates the median of each leaf, under its path in the tree", () => {
    const gating = Object.entries(read(text)).filter(([, summary]) => summary.endsWith("primary"));
    expect(Object.fromEntries(gating)).toEqual({
      "checksum::prints": "41.33 µs lower primary",
      "checksum::sleeps": "2.075 ms lower primary",
      "checksum::sum": "1.165 µs lower primary",
      "checksum::text::a b": "263.6 ns lower primary",
      "checksum::text::c  d": "93.91 ns lower primary",
      "checksum::table::shared::t=1": "776.9 ns lower primary",
      "checksum::table::shared::t=2": "778.2 ns lower primary",
      "checksum::table::fill::u8::4": "40.37 ns lower primary",
      "checksum::table::fill::u8::64": "39.99 ns lower primary",
      "checksum::table::fill::u64::4": "73.57 ns lower primary",
      "checksum::table::fill::u64::64": "90.16 ns lower primary",
      "plain::sum": "701.8 ns lower primary",
    });
  });

  test("reports counters and allocations as secondary metrics", () => {
    expect(read(text, "divan")).toMatchObject({
      "checksum::table::fill::u8::64 throughput": "1.6 GB/s higher secondary",
      "checksum::table::fill::u8::64 items": "1600000000 items/s higher secondary",
      "checksum::table::fill::u8::64 alloc count": "1 allocs lower secondary",
      "checksum::table::fill::u8::64 max alloc bytes": "64 B lower secondary",
    });
  });

  test.each(["├─ sum", "   ╰─ fill", "85.13 ns"])("rejects output that is truncated before %j", (marker) => {
    expect(() => read(text.slice(0, text.indexOf(marker)))).toThrow("the rest of Divan's table");
  });
});

describe("Cargo targets", () => {
  test.each(["auto", "criterion", "divan", "cargo-bench"] as const)("%s reads every harness", (format) => {
    const text = [
      readFixture("divan.txt"),
      formatRunningLine("codec", "header", "0a"),
      CRITERION_RESULT,
      formatRunningLine("codec", "builtin", "0b"),
      readFixture("cargo-bench.txt"),
    ].join("");
    expect(Object.keys(read(text, format))).toEqual(expect.arrayContaining(["plain::sum", "parse", "sum"]));
  });

  test.each([
    [formatRunningLine("a", "x", "0a"), formatRunningLine("a", "y", "0b"), ["x", "y"]],
    [formatRunningLine("a", "x", "0a"), formatRunningLine("b", "x", "0b"), ["a/x", "b/x"]],
    ["Running b.rs (target/deps/x-0a)\n", "Running b.rs (target/deps/x-0b)\n", ["x#1", "x#2"]],
  ])("separate benchmarks of the same name: %j", (first, second, targets) => {
    expect(Object.keys(read(first + CRITERION_RESULT + second + CRITERION_RESULT))).toEqual(
      targets.map((target) => `parse/target=${target}`),
    );
  });

  test("a target of an unsupported harness is an error, and one without benchmarks is not", () => {
    const prefix = formatRunningLine("a", "x", "0a") + CRITERION_RESULT + formatRunningLine("a", "iai", "0b");
    expect(() => read(`${prefix}parse\n  Instructions: 1735\n`)).toThrow('target "iai" cannot be read');
    expect(Object.keys(read(`${prefix}Timer precision: 20 ns\n`))).toEqual(["parse"]);
  });
});

test("trailing spaces do not change the result", () => {
  expect(read(readFixture("divan.txt").replaceAll("\n", "  \n"))).toEqual(read(readFixture("divan.txt")));
});

test("Gungraun: perf's event sets are all read, and a unit is not part of the name", () => {
  const text = `codec::text::encode
  ======= PERF =======
  ## pid: 41 part: 1          |N/A
  instructions/u:          500|N/A
  ## pid: 41 part: 2          |N/A
  task-clock/u [us]:    20.500|N/A
Gungraun result: Ok.`;
  expect(read(text)).toEqual({
    "codec::text::encode perf instructions/u": "500 instructions lower primary",
    "codec::text::encode perf task-clock/u": "20.5 us lower secondary",
  });
});
