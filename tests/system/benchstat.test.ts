import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testBenchstat } from "../../bench/accuracy/peers.ts";
import { SIDES } from "../../src/result/verdicts.ts";
import { createTempDirectory, TOOLS } from "../support/paths.ts";
import { createNoise } from "../support/scripted.ts";

test.each([
  { size: 10, digits: 6 },
  { size: 10, digits: 0 },
  { size: 40, digits: 6 },
  { size: 100, digits: 0 },
])("the benchstat rule agrees with the program on $size samples of $digits decimals", ({ size, digits }) => {
  const next = createNoise(0.05);
  const drawValues = (factor: number) =>
    Array.from({ length: size }, () => Number((500 * factor * next()).toFixed(digits)));
  // A slowdown that is detected with about 50% power, so that many p-values are near alpha.
  const cases = Array.from({ length: 300 }, () => ({
    base: drawValues(1),
    patch: drawValues(1 + 0.14 / Math.sqrt(size)),
  }));
  const directory = createTempDirectory();
  for (const side of SIDES) {
    const lines = cases.flatMap((sides, index) =>
      sides[side].map((value) => `BenchmarkCase${index} 1 ${value} ns/op\n`),
    );
    writeFileSync(join(directory, side), lines.join(""));
  }
  const table = execFileSync(join(TOOLS, "benchstat/bin/benchstat"), SIDES, {
    cwd: directory,
    encoding: "utf8",
  });
  const flagged = Array.from(table.matchAll(/^Case(\d+) .* \+[\d.]+% \(p=/gm), (match) => Number(match[1]));
  expect(flagged.length).toBeGreaterThan(100);
  expect(cases.flatMap((sides, index) => (testBenchstat(sides) ? index : []))).toEqual(flagged);
});
