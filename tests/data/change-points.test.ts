import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCases, readTraces, scoreDetections } from "../../bench/changes/cases.ts";
import { readSeries } from "../../src/commands/history/series-csv.ts";
import { findChangePoints } from "../../src/stats/change-points.ts";
import { SHARED_DATA } from "../support/paths.ts";

const cases = createCases(await readTraces(), 40);
const findChangeIndexes = (values) => findChangePoints(values).map(({ index }) => index);
const scoreCases = (kind) =>
  scoreDetections(
    cases[kind],
    cases[kind].map(({ values }) => findChangeIndexes(values)),
  );

test("a shuffled year of fresh cloud VMs has at most 0.05 false change points", () => {
  expect(scoreCases("Shuffled, no change").falsePerSeries).toBeLessThanOrEqual(0.05);
});

test("a planted 5% step is found within five points at least 80% of the time", () => {
  expect(scoreCases("Shuffled, one 5% step").found).toBeGreaterThanOrEqual(0.8);
});

test("most of several steps, and of large steps in the last five points, are found", () => {
  expect(scoreCases("Shuffled, three 5% steps").found).toBeGreaterThan(0.75);
  expect(scoreCases("Shuffled, a 30% step in the last five points").found).toBeGreaterThan(0.65);
});

test("the plain steps of real projects are marked, and noise with two modes is not", () => {
  const real = readSeries(readFileSync(join(SHARED_DATA, "history/real-projects.csv"), "utf8"), "real");
  expect(findChangeIndexes(real.get("tigerbeetle/load_accepted"))).toEqual(expect.arrayContaining([15, 71]));
  expect(findChangeIndexes(real.get("mongodb/insert_capped_indexes-wiredTiger/8"))).toEqual([4]);
  expect(findChangeIndexes(real.get("mongodb/removemulti_jtrue-wiredTiger/32"))).toEqual([39]);
  expect(findChangeIndexes(real.get("rocksdb/fillseq.wal_disabled.v400/ops_sec"))).toEqual([]);
});
