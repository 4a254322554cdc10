import { expect, test } from "vitest";
import { analyzeHistory } from "../../../src/commands/history/analysis.ts";
import { History } from "../../../src/commands/history/series.ts";
import { exportCsv, readSeries } from "../../../src/commands/history/series-csv.ts";
import { createNightlyRunEntry } from "../../support/simulated-history.ts";

function createHistory(entries, renames = {}) {
  const history = new History(renames);
  for (const entry of entries) history.add(entry);
  return history;
}
const getValuesById = (history) => Object.fromEntries(history.series.map(({ id, values }) => [id, values]));

test("a renamed metric or task keeps its history, through a chain of renames in any order", () => {
  const nightlyRuns = [
    { "old/put": 1, "old/get": 5 },
    { "load/put": 2, "load/get": 6 },
    { "load/insert": 3 },
  ];
  const history = createHistory(
    nightlyRuns.map((metrics, day) => createNightlyRunEntry(day, metrics)),
    { "load/put": "load/insert", "old/*": "load/*" },
  );
  expect(getValuesById(history)).toEqual({ "load/insert": [1, 2, 3], "load/get": [5, 6] });
  expect(history.series[0]).toMatchObject({ task: "load", name: "insert" });
});

test("a new unit converts the earlier points, unless the units are not convertible", () => {
  const history = createHistory([
    createNightlyRunEntry(0, { "load/a": 1500, "load/b": 10 }),
    createNightlyRunEntry(1, { "load/a": { patch: 2, unit: "s" }, "load/b": { patch: 100, unit: "ops/s" } }),
  ]);
  expect(getValuesById(history)).toEqual({
    "load/a": [1.5, 2],
    "load/b (ms, until night 1)": [10],
    "load/b": [100],
  });
});

test("an export can be read back, and no name in it is a spreadsheet formula", () => {
  const csv = exportCsv(
    createHistory([0, 1].map((day) => createNightlyRunEntry(day, { 'a,"b"/c': day - 1.5, "=1+1/x": 7 }))),
  );
  expect(Object.fromEntries(readSeries(csv, "export"))).toEqual({
    'a,"b"/c': [-1.5, -0.5],
    "'=1+1/x": [7, 7],
  });
});

test("a step with no reference has no known cause, unless the commit is the same or the fingerprint changed", () => {
  const getCauses = (createFields) => {
    const nightlyRuns = Array.from({ length: 20 }, (_, day) =>
      createNightlyRunEntry(day, { "load/a": day < 10 ? 100 : 130 }, createFields(day)),
    );
    return [...analyzeHistory(createHistory(nightlyRuns)).steps.values()].flat().map(({ cause }) => cause);
  };
  expect(getCauses(() => ({}))).toEqual(["unknown"]);
  expect(getCauses(() => ({ commit: "a".repeat(40) }))).toEqual(["platform"]);
  expect(getCauses((day) => ({ platform: { kernel: day < 10 ? "6.1" : "6.12" } }))).toEqual(["platform"]);
});

test("drift in a metric too noisy for one run alerts after ten runs, and ends when the series is inactive", () => {
  const reference = { label: "v1.0", commit: "a".repeat(40) };
  const noisy = { patch: 108, base: 100, change: { estimate: 0.08, low: -0.05, high: 0.2 } };
  const countAlerts = (count, unmeasuredCount = 0) =>
    analyzeHistory(
      createHistory(
        Array.from({ length: count + unmeasuredCount }, (_, day) =>
          createNightlyRunEntry(day, day < count ? { "load/a": noisy } : {}, { reference }),
        ),
      ),
    ).alerts.length;
  expect([countAlerts(9), countAlerts(10), countAlerts(10, 6), countAlerts(10, 7)]).toEqual([0, 1, 1, 0]);
});
