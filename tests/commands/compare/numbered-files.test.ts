import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare } from "../../../src/commands/compare/compare.ts";

/** Writes the file `STEM-N.txt` with 20 samples around each of a side's `medians`. */
async function compareFiles(stem: string, medians: { base: number[]; patch: number[] }) {
  using directory = mkdtempDisposableSync(join(tmpdir(), "noisegate-test-"));
  for (const [side, values] of Object.entries(medians)) {
    mkdirSync(join(directory.path, side));
    for (const [index, median] of values.entries()) {
      const entries = Array.from({ length: 20 }, (_, sampleIndex) => ({
        name: "get",
        unit: "ms",
        value: median * (1 + sampleIndex / 2000),
      }));
      writeFileSync(join(directory.path, side, `${stem}-${index + 1}.txt`), JSON.stringify(entries));
    }
  }
  const result = await compare({ base: join(directory.path, "base"), patch: join(directory.path, "patch") });
  return {
    ...result,
    verdicts: result.metrics.map(({ task, name, verdict }) => `${task} ${name} ${verdict}`.trim()),
  };
}

test("a number after `level` is a parameter, even where the base's values are equal", async () => {
  const { verdicts } = await compareFiles("level", { base: [100, 100], patch: [100, 130] });
  expect(verdicts).toEqual(["level-1 get pass", "level-2 get regression"]);
});

test.each([
  [
    [100, 1000],
    [130, 1002],
    ["regression", "pass"],
  ],
  [
    [100, 120],
    [115, 120],
    ["regression", "pass"],
  ],
  [
    [100, 200, 300],
    [101, 199, 300],
    ["pass", "pass", "pass"],
  ],
])("numbered files that differ on both sides are workloads: %j and %j", async (base, patch, expected) => {
  const { verdicts, notes } = await compareFiles("query", { base, patch });
  expect(verdicts).toEqual(expected.map((verdict, index) => `get/file=${index + 1} ${verdict}`));
  expect(notes[0]).toMatch(/query-1.txt and .*query-2.txt .* different workloads/);
});

test.each([
  [
    [100, 101, 99],
    [101, 100, 100],
  ],
  [
    [100, 112, 95, 104],
    [110, 97, 103, 99],
  ],
  [
    [150, 100, 101],
    [100, 101, 100],
  ],
])("numbered files that differ by chance are pooled, with a note: %j and %j", async (base, patch) => {
  const { metrics, notes } = await compareFiles("query", { base, patch });
  expect(metrics.map(({ name }) => name)).toEqual(["get"]);
  expect(notes[0]).toContain("are pooled as runs of one workload");
});
