import { expect, test } from "vitest";
import { mergeShards } from "../../../src/commands/shards/merge.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { expandTasks } from "../../../src/config/tasks.ts";
import { createCombinedPlan } from "../../../src/experiment/plan/shards.ts";
import { createProfile } from "../../support/profiles.ts";

const config = parseConfig("tasks: { pack: { run: pack }, micro: { harness: go } }", "noisegate.yml");
const shards = expandTasks(config).map((task, index) => ({
  name: ["driver", "other"][index],
  tasks: [task],
}));
const plan = createCombinedPlan(shards, { patch: config, policy: config }, { seed: 1 });
const sides = { base: { label: "a", commit: "a".repeat(40) }, patch: { label: "b", commit: "b".repeat(40) } };
const mergeResults = (results, jobFailures = []) =>
  mergeShards({ sides, shards, plan }, results, jobFailures);

function createRounds(task, patchCost) {
  return Array.from({ length: 30 }, (_, index) => ({
    task,
    kind: "measure",
    mode: "serial",
    trials: Object.entries({ base: 100, patch: patchCost }).map(([side, value]) => ({
      side,
      start: index,
      seconds: 1,
      samples: [{ name: "cost", value, unit: "ms", better: "lower", role: "primary" }],
      canaries: [{ host: "local", name: "cpu", value: 1, unit: "ms", better: "lower" }],
    })),
  }));
}

/** A shard result that claims a pass, under its own threshold and `errorShare`. */
function createShardResult(definition, costs, more = {}) {
  const plannedTask = { ...plan.tasks.find(({ name }) => name === definition), threshold: 9, errorShare: 1 };
  const tasks = Object.entries(costs).map(([name, cost]) => ({
    ...plannedTask,
    name,
    parentTask: name === definition ? undefined : definition,
    presence: cost ? "both" : "removed",
  }));
  const rounds = Object.entries(costs).flatMap(([name, cost]) => (cost ? createRounds(name, cost) : []));
  return { verdict: "pass", sides, plan: { ...plan, tasks }, rounds, notes: [], hosts: [], ...more };
}
const createPackResult = (cost = 100, more = {}) => createShardResult("pack", { pack: cost }, more);
const micro = createShardResult("micro", { "micro[A]": 100, "micro[B]": 100 });
const brokenBase = { verdict: "error", error: { message: "It broke.", side: "base" } };

test("the verdict comes from the samples, under the gate's thresholds and alpha fractions", () => {
  const merged = mergeResults([createPackResult(150), micro]);
  expect(merged.verdict).toBe("regression");
  expect(merged.plan.tasks.map(({ name, threshold, errorShare }) => [name, threshold, errorShare])).toEqual([
    ["pack", 0.05, 0.5],
    ["micro[A]", 0.05, 0.25],
    ["micro[B]", 0.05, 0.25],
  ]);
  expect(merged.plan.tasks.map(({ shard }) => shard)).toEqual(["driver", "other", "other"]);
  expect(merged.health.canaries.map(({ host }) => host)).toEqual(["driver/local", "other/local"]);
});

test("a shard's rounds of another shard's task are ignored", () => {
  expect(
    mergeResults([
      createPackResult(100, { rounds: [...createRounds("pack", 100), ...createRounds("micro[A]", 900)] }),
      micro,
    ]).verdict,
  ).toBe("pass");
});

test("a profile is kept only for its shard's own task, and only if the gate finds that regression", () => {
  const createProfiles = (...tasks) => tasks.map((task) => createProfile("cost", { task }));
  const merged = mergeResults([
    createPackResult(150, { profiles: createProfiles("pack", "pack", "micro[B]") }),
    createShardResult(
      "micro",
      { "micro[A]": 100, "micro[B]": 150 },
      { profiles: createProfiles("micro[A]") },
    ),
  ]);
  expect(merged.profiles).toEqual(createProfiles("pack"));
});

test("a benchmark that the patch dropped prevents a pass", () => {
  expect(
    mergeResults([createPackResult(), createShardResult("micro", { "micro[A]": 100, "micro[B]": null })])
      .verdict,
  ).toBe("inconclusive");
});

test.each([
  ["is missing", [micro], 'no result for the shard "driver"'],
  ["is there twice", [createPackResult(), createPackResult(150), micro], '2 results for the shard "driver"'],
  [
    "has another patch",
    [createPackResult(100, { sides: { ...sides, patch: sides.base } }), micro],
    "as the patch",
  ],
  [
    "has another base",
    [createPackResult(100, { sides: { ...sides, base: sides.patch } }), micro],
    "as the base",
  ],
  [
    "has uncommitted changes",
    [createPackResult(100, { sides: { ...sides, patch: { ...sides.patch, dirty: true } } }), micro],
    "uncommitted",
  ],
  [
    "failed",
    [createPackResult(100, { verdict: "error", error: { message: "It crashed." } }), micro],
    "It crashed.",
  ],
])("a shard that %s is an error", (_case, results, message) => {
  expect(mergeResults(results)).toMatchObject({
    verdict: "error",
    error: { message: expect.stringContaining(message) },
  });
});

test("a broken base, which can be accepted, hides neither a missing shard nor a failed job", () => {
  expect(mergeResults([createPackResult(100, brokenBase), micro]).error.side).toBe("base");
  expect(mergeResults([createPackResult(100, brokenBase)]).error).toEqual({
    code: "incomplete-shards",
    message: expect.stringContaining("no result"),
  });
  expect(mergeResults([createPackResult(100, brokenBase), micro], ["A job failed."]).error).toEqual({
    code: "incomplete-shards",
    message: "A job failed.",
  });
});

test("a base that does not build is the result for every shard", () => {
  expect(mergeResults([{ ...brokenBase, rounds: [], notes: [], hosts: [] }]).error.side).toBe("base");
});

test("a shard's verdict notes are dropped by their code, and its other notes stay", () => {
  const noteDetails = [
    { code: "verdict", message: "Derived from one shard's samples." },
    { code: "serial-fallback", message: "Measured in serial rounds." },
  ];
  const notes = noteDetails.map(({ message }) => message);
  expect(mergeResults([createPackResult(100, { notes, noteDetails }), micro]).notes).toEqual([
    noteDetails[1],
  ]);
  expect(mergeResults([createPackResult(100, { notes: ["No code."] }), micro]).notes).toEqual([
    { message: "No code." },
  ]);
});
