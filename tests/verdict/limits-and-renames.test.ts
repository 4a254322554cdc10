import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { expandTasks } from "../../src/config/tasks.ts";
import { createPlan } from "../../src/experiment/plan/create-plan.ts";
import { createSampler } from "../../src/formats/samples.ts";
import { judge } from "../../src/verdict/paired/judge.ts";
import { matchRenames } from "../../src/verdict/renames.ts";

type Values = Record<string, number | ((index: number) => number)>;

function createPolicyPlan(metrics: object) {
  const parseTask = (task: object) =>
    parseConfig(JSON.stringify({ tasks: { task: { run: "true", ...task } } }), "noisegate.yml");
  const patch = parseTask({});
  return createPlan(expandTasks(patch), { patch, policy: parseTask({ metrics }) }, {});
}

/** Judges 20 rounds of sizes under rules that only the base's config has. */
function judgeSizes(base: Values, patch: Values, metrics = {}) {
  const rounds = Array.from({ length: 20 }, (_, index) => ({
    task: "task",
    kind: "measure",
    mode: "lockstep",
    trials: Object.entries({ base, patch }).map(([side, values]) => ({
      side,
      start: 0,
      seconds: 1,
      canaries: [],
      samples: Object.entries(values).map(([name, value]) => ({
        name,
        value: typeof value === "number" ? value : value(index),
        unit: "B",
        better: "lower",
        role: "primary",
      })),
    })),
  }));
  return judge(createPolicyPlan(metrics), rounds as never);
}

describe("absolute amounts", () => {
  test.each([
    [1e6, 1_009_000, "pass"],
    [1e6, 1_010_000, "regression"],
    [1000, 9000, "pass"],
  ])("under a threshold of 10kB, %i to %i bytes is a %s", (base, patch, verdict) => {
    expect(judgeSizes({ app: base }, { app: patch }, { app: { threshold: "10kB" } }).verdict).toBe(verdict);
  });

  test.each([
    [249_000, 250_000, "pass"],
    [249_000, 250_001, "regression"],
    [260_000, 260_000, "pass"],
    [260_000, 260_001, "regression"],
  ])("under a limit of 250kB, %i to %i bytes is a %s", (base, patch, verdict) => {
    expect(judgeSizes({ app: base }, { app: patch }, { app: { limit: "250kB" } }).verdict).toBe(verdict);
  });

  test("a noisy patch at the limit is inconclusive", () => {
    const patch = { app: (index: number) => 1000 + (index % 2 ? 2 : -2) };
    expect(judgeSizes({ app: 990 }, patch, { app: { limit: 1000 } }).verdict).toBe("inconclusive");
  });

  test("an amount in another dimension, or a threshold without a unit, is an error", () => {
    const sample = createSampler(createPolicyPlan({ app: { limit: "5ms" } }).tasks[0]?.rules ?? []);
    expect(() => sample([{ name: "app", value: 1, unit: "B", role: "primary" }])).toThrow(
      /5 ms cannot apply/,
    );
    expect(() => createPolicyPlan({ app: { threshold: 5 } })).toThrow(/10kB/);
  });
});

describe("renames", () => {
  test.each([
    [
      ["parse_small", "parse_large"],
      ["parse_json_large", "parse_json_small"],
      { parse_json_large: "parse_large", parse_json_small: "parse_small" },
    ],
    [["insert"], ["query"], {}],
    [["sort/1000"], ["sort/100"], {}],
    [["encode"], ["encode_a", "encode_b"], {}],
  ])("%j to %j", (removed, added, expected) => {
    expect(Object.fromEntries(matchRenames(removed, added))).toEqual(expected);
  });

  test.each([
    [100, "pass"],
    [120, "regression"],
    [50, "inconclusive"],
  ])("a renamed metric that goes from 100 to %i makes the run %s", (patch, verdict) => {
    const judged = judgeSizes({ bundle: 100 }, { bundles: patch });
    expect(judged.verdict).toBe(verdict);
    expect(judged.metrics).toMatchObject([{ reason: expect.stringContaining("as a rename") }]);
  });

  test("a renamed metric keeps the rules for its old name", () => {
    expect(judgeSizes({ bundle: 100 }, { bundles: 103 }, { bundle: { threshold: "1%" } }).verdict).toBe(
      "regression",
    );
  });
});

test.each([
  ["store.BenchmarkParse/size=10", "store.BenchmarkEncode/size=10"],
  ["tests/test_work.py::test_old", "tests/test_work.py::test_new"],
])("%s is not matched to %s by the parts that a whole suite shares", (removed, added) => {
  expect(matchRenames([removed], [added]).size).toBe(0);
});
