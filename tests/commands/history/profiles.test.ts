import { gunzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { readAllFiles } from "../../../src/commands/history/archive.ts";
import { bisectCommits } from "../../../src/commands/history/bisect.ts";
import { publishHistory } from "../../../src/commands/history/publish.ts";
import { renderBisection } from "../../../src/report/bisect.ts";
import { renderAlertMarkdown } from "../../../src/report/history.ts";
import { createSimulatedMachine, createSimulatedProject } from "../../support/simulated-history.ts";

test.each([
  [["0", "1", "2", "3", "4", "5"], "changed(2..3)"],
  [["2", "3"], "changed(2..3)"],
])("bisecting %j profiles only the culprit against its parent", async (commits, expected) => {
  const measure = vi.fn(createSimulatedMachine((commit) => ({ insert: Number(commit) < 3 ? 1 : 1.3 })).run);
  const bisection = await bisectCommits({ commits, measure });
  expect(measure.mock.calls.filter(([{ profile }]) => profile !== false)).toHaveLength(1);
  expect(renderBisection(bisection, new Map())).toContain(expected);
});

test("a regression's alert has the profile of its rerun, and the store has no call tree", async () => {
  const simulation = await createSimulatedProject();
  await simulation.runNightly(2);
  const from = simulation.head;
  simulation.cost.insert = 1.3;
  await simulation.runNightly(1);
  const { alerts } = await publishHistory(simulation.project, {});
  expect(renderAlertMarkdown(alerts[0])).toContain(`changed(${from}..${simulation.head})`);
  const files = await readAllFiles(simulation.project.store);
  expect(files.map(({ bytes }) => gunzipSync(bytes)).join()).not.toContain("memcpy");
});

test("a drift alert has the profile against the reference", async () => {
  const simulation = await createSimulatedProject();
  simulation.cost.insert = 1.3;
  const { alerts } = (await simulation.runNightly(2)).at(-1);
  expect(alerts).toMatchObject([{ kind: "drift" }]);
  expect(renderAlertMarkdown(alerts[0])).toContain(`changed(${simulation.reference}..${simulation.head})`);
});
