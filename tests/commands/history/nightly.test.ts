import { expect, test } from "vitest";
import { createStoredFiles, readAllFiles } from "../../../src/commands/history/archive.ts";
import { runNightly } from "../../../src/commands/history/nightly.ts";
import { renderHistory } from "../../../src/report/history.ts";
import { createSimulatedProject } from "../../support/simulated-history.ts";

const getAlertKinds = (analyses) => analyses.map(({ alerts }) => alerts.map(({ kind }) => kind).join());
const getLatestSteps = (analyses) => [...analyses.at(-1).steps.values()].flat();
const acceptCurrentLevel = (simulation) =>
  simulation.project.store.add(
    createStoredFiles({
      kind: "acceptance",
      time: new Date(simulation.machine.now).toISOString(),
      metrics: ["load/insert"],
      reason: "Intended",
    }),
  );

test("a 30% platform drop that recovers after nine runs is attributed to the platform and never alerts", async () => {
  const simulation = await createSimulatedProject();
  const analyses = await simulation.runNightly(12);
  const oldCommit = simulation.head;
  Object.assign(simulation.machine, { speed: 0.7, microcode: "0x2" });
  analyses.push(...(await simulation.runNightly(9)));
  Object.assign(simulation.machine, { speed: 1, microcode: "0x3" });
  analyses.push(...(await simulation.runNightly(6)));

  expect(new Set(getAlertKinds(analyses))).toEqual(new Set([""]));
  const [drop, recovery, ...others] = getLatestSteps(analyses);
  expect(others).toEqual([]);
  expect(drop).toMatchObject({ index: 12, cause: "platform" });
  expect(recovery).toMatchObject({ index: 21, cause: "platform" });
  expect(drop.change.estimate).toBeCloseTo(-0.3, 1);
  expect(drop.evidence.join(" ")).toMatch(
    /Rerun on the same host.*reference moved.*canary cpu on local moved.*microcode.*0x1 to 0x2/,
  );
  expect(simulation.machine.runs.filter(({ base }) => base === oldCommit)).toHaveLength(1);
});

test("four 2% steps raise the drift alert, though no single step is a regression", async () => {
  const simulation = await createSimulatedProject();
  const alerts = [];
  for (let step = 0; step <= 4; step++) {
    alerts.push(getAlertKinds(await simulation.runNightly(4)).at(-1));
    simulation.cost.insert *= 1.02;
  }
  expect(alerts).toEqual(["", "", "", "drift", "drift"]);
  simulation.cost.insert = 1.01;
  expect(getAlertKinds(await simulation.runNightly(1))).toEqual([""]);
});

test("a slow commit is confirmed in its first nightly run and attributed to the code, and the alert ends on recovery", async () => {
  const simulation = await createSimulatedProject({ insert: 1, scan: 1, read: 1 });
  await simulation.runNightly(6);
  const from = simulation.head;
  simulation.cost = { insert: 1.1, scan: 1.3, read: 1 };
  const analyses = await simulation.runNightly(1);
  const to = simulation.head;
  analyses.push(...(await simulation.runNightly(5)));
  expect(getAlertKinds(analyses)).toEqual(Array(6).fill("regression"));
  const [alert] = analyses.at(-1).alerts;
  expect(alert).toMatchObject({
    from,
    to,
    metrics: [{ series: { id: "load/scan" } }, { series: { id: "load/insert" } }],
  });
  expect(getLatestSteps(analyses)).toMatchObject([
    { index: 6, cause: "code" },
    { index: 6, cause: "code" },
  ]);
  expect(renderHistory(analyses.at(-1))).toContain(
    `noisegate bisect ${from.slice(0, 12)} ${to.slice(0, 12)} --task load --metric scan`,
  );
  expect(simulation.machine.runs).toHaveLength(13);

  simulation.cost = { insert: 1, scan: 1, read: 1 };
  expect(getAlertKinds(await simulation.runNightly(3))).toEqual(["regression", "", ""]);
});

test("a regression is detected when an equal platform speed-up offsets it", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(6);
  [simulation.cost.insert, simulation.machine.speed] = [1.2, 1.2];
  expect(getAlertKinds(await simulation.runNightly(2))).toEqual(["regression", "regression"]);
});

test("a partly reverted improvement alerts, though the code is still faster than the reference", async () => {
  const simulation = await createSimulatedProject();
  simulation.cost.insert = 0.5;
  await simulation.runNightly(4);
  simulation.cost.insert = 0.6;
  expect(getAlertKinds(await simulation.runNightly(1))).toEqual(["regression"]);
});

test("a fix of most of a large regression leaves the alert open", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(3);
  simulation.cost.insert = 2;
  await simulation.runNightly(2);
  simulation.cost.insert = 1.2;
  expect(getAlertKinds(await simulation.runNightly(4)).at(-1)).toBe("regression");
});

test("an accepted change stops alerting, and a further one alerts again", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(4);
  simulation.cost.insert = 1.2;
  await simulation.runNightly(1);
  await acceptCurrentLevel(simulation);
  expect(getAlertKinds(await simulation.runNightly(12))).toEqual(Array(12).fill(""));
  simulation.cost.insert = 1.4;
  expect(getAlertKinds(await simulation.runNightly(3))).toEqual(Array(3).fill("regression"));
});

test("a new reference neither hides a regression nor counts as a recovery", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(4);
  simulation.cost.insert = 1.2;
  await simulation.runNightly(1);
  simulation.reference = simulation.head;
  expect(getAlertKinds(await simulation.runNightly(4))).toEqual(Array(4).fill("regression"));
  await acceptCurrentLevel(simulation);
  simulation.reference = simulation.head;
  simulation.cost.insert = 1.5;
  expect(getAlertKinds(await simulation.runNightly(3))).toEqual(Array(3).fill("regression"));
});

test("a run whose canary is an outlier is stored as excluded and repeated", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(6);
  simulation.machine.nextSpeeds = [0.6];
  const [{ history }] = await simulation.runNightly(1);
  expect(history.excluded).toMatchObject([
    { disturbed: expect.stringMatching(/cpu on local is \+6\d.\d% from its recent median/) },
  ]);
  expect(history.nights).toHaveLength(7);
  expect(history.series[0].values.at(-1)).toBeGreaterThan(48_000);
  expect(await readAllFiles(simulation.project.store)).toHaveLength(2 * 8);
});

test("a platform that has become noisier is reported", async () => {
  const simulation = await createSimulatedProject();
  expect((await simulation.runNightly(16)).at(-1).warnings).toEqual([]);
  let last = null;
  for (let runIndex = 0; runIndex < 10; runIndex++) {
    simulation.machine.speed = runIndex % 2 ? 0.96 : 1.04;
    [last] = await simulation.runNightly(1);
  }
  expect(last.warnings).toEqual([
    expect.stringMatching(/^The platform is noisier since 2026-01-1\d: cpu on local varies by/),
  ]);
  expect(last.alerts).toEqual([]);
});

test("a nightly run whose build fails is stored and reported, and adds no point", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(2);
  simulation.cost = undefined;
  const [{ history, warnings }] = await simulation.runNightly(1);
  expect(history.series[0].values).toHaveLength(2);
  expect(warnings).toEqual([expect.stringContaining("The build failed.")]);
});

test("unchanged code on a noisy machine never alerts", async () => {
  const metrics = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`metric ${index}`, 1]));
  const simulation = await createSimulatedProject(metrics, { noise: 0.1 });
  expect(new Set(getAlertKinds(await simulation.runNightly(25)))).toEqual(new Set([""]));
});

test("a commit older than the last measured commit is rejected", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(2);
  simulation.repository.git("checkout", "--quiet", "HEAD~1");
  await expect(runNightly({ project: simulation.project, measure: expect.unreachable })).rejects.toThrow(
    "which is newer",
  );
});
