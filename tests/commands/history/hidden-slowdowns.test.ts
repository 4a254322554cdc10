import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { analyzeHistory } from "../../../src/commands/history/analysis.ts";
import { createStoredFiles, loadHistory } from "../../../src/commands/history/archive.ts";
import { backdateRecordedRuns } from "../../../src/commands/history/commit-order.ts";
import { importNightlyRuns } from "../../../src/commands/history/import.ts";
import { findMissingMetrics } from "../../../src/commands/history/missing-metrics.ts";
import { findDefaultReference, requireNotOlder } from "../../../src/commands/history/reference.ts";
import { History } from "../../../src/commands/history/series.ts";
import { createDirectoryStore } from "../../../src/commands/history/stores/directory.ts";
import { renderHistory } from "../../../src/report/history.ts";
import { renderDashboard } from "../../../src/report/html/dashboard.ts";
import { createTempDirectory } from "../../support/paths.ts";
import { createRepository } from "../../support/repository.ts";
import { createMetric, createTestResult } from "../../support/results.ts";
import { createNightlyRunEntry, createSimulatedProject } from "../../support/simulated-history.ts";

const REFERENCE = { label: "v1.0", commit: "a".repeat(40) };

const getAlertKinds = (analyses) => analyses.map(({ alerts }) => alerts.map(({ kind }) => kind).join());

function createHistory(entries, renames = {}) {
  const history = new History(renames);
  for (const entry of entries) history.add(entry);
  return history;
}

function createPairedMetric(base, patch, margin = 0.01) {
  const estimate = patch / base - 1;
  return { base, patch, change: { estimate, low: estimate - margin, high: estimate + margin } };
}

function createCommits(count) {
  const repository = createRepository({ "README.md": "" });
  const commits = Array.from({ length: count }, (_, index) => {
    repository.git("commit", "--quiet", "--allow-empty", "--message", `Commit ${index}`);
    return repository.git("rev-parse", "HEAD");
  });
  return { repository, commits };
}

test("a slowdown in the first nightly run alerts, survives a new reference, and ends on recovery", async () => {
  const simulation = await createSimulatedProject();
  simulation.cost.insert = 10;
  const analyses = await simulation.runNightly(1);
  simulation.reference = simulation.head;
  analyses.push(...(await simulation.runNightly(2)));
  expect(new Set(analyses.map(({ alerts }) => alerts[0].id)).size).toBe(1);
  expect(analyses.at(-1).alerts[0].metrics[0].change.estimate).toBeCloseTo(-0.9, 2);
  simulation.cost.insert = 1;
  analyses.push(...(await simulation.runNightly(1)));
  expect(getAlertKinds(analyses)).toEqual(["drift", "drift", "drift", ""]);
});

test.each([
  [107, "drift"],
  [103, ""],
])(
  "a new reference after one run at %d carries over only a slowdown past the threshold",
  (value, expected) => {
    const first = createNightlyRunEntry(
      0,
      { "load/a": createPairedMetric(100, value, 0.03) },
      { reference: REFERENCE },
    );
    const reference = { label: "v1.1", commit: first.commit };
    const second = createNightlyRunEntry(1, { "load/a": createPairedMetric(value, value) }, { reference });
    const analyses = [[first], [first, second]].map((entries) => analyzeHistory(createHistory(entries)));
    expect(getAlertKinds(analyses)).toEqual(["", expected]);
  },
);

test("a rise from a reference value of zero alerts", () => {
  const entry = createNightlyRunEntry(
    0,
    { "load/allocations": { base: 0, patch: 5 } },
    { reference: REFERENCE },
  );
  expect(getAlertKinds([analyzeHistory(createHistory([entry]))])).toEqual(["drift"]);
});

test("a renamed metric alerts as missing until it is accepted, and mapping the name reveals its slowdown", async () => {
  const simulation = await createSimulatedProject({ insert: 1, scan: 1 });
  await simulation.runNightly(2);
  simulation.cost = { put: 10, scan: 1 };
  const analyses = await simulation.runNightly(9);
  expect(getAlertKinds(analyses)).toEqual(Array(9).fill("missing"));
  expect(renderHistory(analyses.at(-1))).toContain("No result for load/insert");

  const { store } = simulation.project;
  const renamed = analyzeHistory(await loadHistory(store, { "load/insert": "load/put" }));
  expect(renamed.alerts).toMatchObject([{ kind: "unconfirmed", metrics: [{ series: { id: "load/put" } }] }]);

  const time = new Date(simulation.machine.now).toISOString();
  await store.add(
    createStoredFiles({ kind: "acceptance", time, metrics: ["load/insert"], reason: "Removed" }),
  );
  expect(getAlertKinds(await simulation.runNightly(1))).toEqual([""]);
});

test("the metrics of a deleted task are missing, and those of an unselected task are not", () => {
  const metrics = { "load/read": 1, "deleted/read": 1, "unselected/read": 1, "go[BenchmarkGet]/time": 1 };
  const history = createHistory([createNightlyRunEntry(0, metrics, { reference: REFERENCE })]);
  const tasks = [{ name: "load" }, { name: "unselected" }, { name: "go", harness: {} }];
  const result = createTestResult("pass", [
    createMetric("read", "pass"),
    createMetric("time", "new", { task: "go[BenchmarkPut]" }),
  ]);
  expect(findMissingMetrics(history, result, tasks).map(({ task }) => task)).toEqual([
    "deleted",
    "go[BenchmarkGet]",
  ]);
});

test.each([
  [1000, "unconfirmed"],
  [102, ""],
])(
  "after a force push removes every measured commit, a value of %d is compared with earlier values",
  (value, expected) => {
    const before = createNightlyRunEntry(
      0,
      { "load/a": createPairedMetric(100, 100) },
      { reference: REFERENCE },
    );
    const after = createNightlyRunEntry(1, { "load/a": createPairedMetric(value, value) });
    after.reference = { label: "HEAD", commit: after.commit };
    const change = { estimate: null, low: null, high: null };
    const metrics = [{ task: "load", name: "a", verdict: "inconclusive", change }];
    const failedRerun = { kind: "rerun", time: after.time, from: before, to: after, metrics };
    expect(getAlertKinds([analyzeHistory(createHistory([before, after, failedRerun]))])).toEqual([expected]);
  },
);

test("a removed reference is replaced by the oldest surviving commit, unless the remote is unreachable", async () => {
  const { repository, commits } = createCommits(3);
  const findReference = (measuredCommits) => {
    const entries = measuredCommits.map((commit, day) =>
      createNightlyRunEntry(day, {}, { commit, reference: REFERENCE }),
    );
    return findDefaultReference(repository.root, createHistory(entries), commits[2]);
  };
  expect(await findReference([REFERENCE.commit, commits[0], commits[1]])).toBe(commits[0]);
  expect(await findReference([REFERENCE.commit])).toBe(commits[2]);
  repository.git("remote", "add", "origin", join(createTempDirectory(), "absent.git"));
  await expect(findReference([REFERENCE.commit])).rejects.toThrow("ls-remote");
});

test("an older commit is measured only if a force push made it the remote branch's tip", async () => {
  const { repository, commits } = createCommits(2);
  const remote = createTempDirectory();
  repository.git("init", "--quiet", "--bare", remote);
  repository.git("remote", "add", "origin", remote);
  repository.git("push", "--quiet", "origin", "HEAD");
  repository.git("reset", "--quiet", "--hard", commits[0]);
  await expect(requireNotOlder(repository.root, commits[0], commits[1])).rejects.toThrow("which is newer");
  repository.git("push", "--quiet", "--force", "origin", "HEAD");
  await expect(requireNotOlder(repository.root, commits[0], commits[1])).resolves.toBeUndefined();
});

test.each(["repository", "timestamps"])("import orders backfilled runs by the %s", async (source) => {
  const { repository, commits } = createCommits(4);
  const runDays = [22, 21, 3, 4];
  const runs = commits.map((id, index) => ({
    // Author dates, which `timestamp` can hold, need not follow the commit order.
    commit: { id, timestamp: `2026-01-0${source === "repository" ? 4 - index : 1 + index}T00:00:00Z` },
    date: Date.UTC(2026, 0, runDays[index], 1),
    tool: "go",
    benches: [{ name: "get", value: index, unit: "ns/op" }],
  }));
  const cwd = source === "repository" ? repository.root : createTempDirectory();
  const nightlyRuns = await importNightlyRuns(JSON.stringify({ entries: { api: runs } }), "data.js", {
    threshold: 0.05,
    cwd,
  });
  const store = createDirectoryStore(createTempDirectory());
  await store.add(nightlyRuns.flatMap((nightlyRun) => createStoredFiles(nightlyRun)));
  expect((await loadHistory(store)).series[0].values).toEqual([0, 1, 2, 3]);
  expect(nightlyRuns[3].time).toBe("2026-01-04T01:00:00.000Z");
});

test("record backdates the results of superseded commits", async () => {
  const { repository, commits } = createCommits(3);
  const nightlyRuns = commits.map((commit, index) =>
    createNightlyRunEntry(0, {}, { commit, time: `2999-01-0${3 - index}T00:00:00.000Z` }),
  );
  const times = (await backdateRecordedRuns(nightlyRuns, repository.root)).map(({ time }) => time);
  expect([...new Set(times)].sort()).toEqual(times);
  expect(times[2]).toBe(nightlyRuns[2].time);
});

test("the reports of an imported history say that drift was not checked, and name its slowdown", () => {
  const entries = Array.from({ length: 20 }, (_, day) =>
    createNightlyRunEntry(day, { "api/get": day < 10 ? 100 : 200 }),
  );
  const analysis = analyzeHistory(createHistory(entries));
  const dashboard = renderDashboard(analysis, undefined);
  expect(dashboard).toContain('"isDriftChecked":false');
  for (const report of [renderHistory(analysis), dashboard]) {
    expect(report).toContain("Drift was not checked for 1 gating metric");
  }
  expect(renderHistory(analysis)).toContain("since 2026-01-11 add up to a slowdown of 100%");
  expect(dashboard).toContain('"slowdowns":[{"id":"api/get","slowdown":1,"runIndex":10}]');
});

test("a directory of the history that cannot be listed is an error", async () => {
  const root = createTempDirectory();
  expect((await loadHistory(createDirectoryStore(root))).nights).toEqual([]);
  mkdirSync(join(root, "v1/entries/2026"), { recursive: true });
  symlinkSync(join(root, "unmounted"), join(root, "v1/entries/2026/02"));
  await expect(loadHistory(createDirectoryStore(root))).rejects.toThrow(/Cannot read the history.*2026\/02/);
  writeFileSync(join(root, "file"), "");
  await expect(loadHistory(createDirectoryStore(join(root, "file")))).rejects.toThrow(
    "Cannot read the history",
  );
});
