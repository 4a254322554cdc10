import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { formatShellCommand } from "../../src/util/escape.ts";
import { formatChange, formatDuration, formatInterval, formatValue } from "../../src/util/format.ts";

test.each([
  [51234.4, "ops/s", "51,234 ops/s"],
  [1234567, "ns/op", "1.235 ms/op"],
  [0.001, "s", "1 ms"],
  [4000, "s", "4,000 s"],
  [3 * 2 ** 20, "bytes", "3 MiB"],
  [0, "B/op", "0 B/op"],
  [-0.5, "", "-0.5"],
  [1e-9, "J", "1.000e-9 J"],
  [null, "ms", "–"],
])("%s %s is shown as %s", (value, unit, shown) => {
  expect(formatValue(value, unit)).toBe(shown);
});

test("a value can take the unit of the one beside it", () => {
  expect(formatValue(1200, "ms", 900)).toBe("1,200 ms");
});

test("changes keep their sign, and an interval says which bound it lacks", () => {
  expect([0, 0.1234, -0.0004, 25].map(formatChange)).toEqual(["0%", "+12.3%", "-0.04%", "+2,500%"]);
  expect(formatInterval({ low: 0.1, high: null })).toBe("+10.0% or more");
  expect(formatInterval({ low: null, high: 0.1 })).toBe("+10.0% or less");
});

test("durations round into the next unit", () => {
  expect([0.44, 59.6, 185, 3599.9, 4800].map(formatDuration)).toEqual([
    "0.4s",
    "1m",
    "3m 5s",
    "1h",
    "1h 20m",
  ]);
});

test("a shell reads a quoted command as the same arguments", () => {
  const args = ["it's", "$(echo no)", "load[THREADS=4]", "", "a b"];
  expect(
    execFileSync("sh", ["-c", formatShellCommand(["printf", "%s\\n", ...args])], { encoding: "utf8" }),
  ).toBe(`${args.join("\n")}\n`);
});
