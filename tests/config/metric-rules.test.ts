import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  findTighteningRules,
  getMetricRules,
  matchesMetric,
  resolveRuleSettings,
} from "../../src/config/metric-rules.ts";

test.each([
  ["*", "pkg/a.BenchmarkX/size=1", true],
  ["* allocs/op", "pkg/a.BenchmarkX/size=1 allocs/op", true],
  ["a*b*c", "a/b/c", true],
  ["ab*bc", "abc", false],
  ["a*b*c", "a/c", false],
  ["test[1]", "test1", false],
  ["get", "get p99", false],
])("%j against %j is %s", (glob, name, matches) => {
  expect(matchesMetric(glob, name)).toBe(matches);
});

test("any name matches itself", async () => {
  const names = fc.string({ unit: fc.constantFrom(..."a*?[]{}()!\\/.") });
  await fc.assert(
    fc.property(names, (name) => matchesMetric(name, name)),
    { seed: 1 },
  );
});

test("later rules win, setting by setting", () => {
  const rules = [
    { match: "*", threshold: 0.1, gates: true },
    { match: "get", gates: false, threshold: undefined },
    { match: "put", better: "higher" as const },
  ];
  expect(resolveRuleSettings(rules, "get")).toEqual({ threshold: 0.1, gates: false });
});

test("a rule tightens the gate if it gates, sets a direction, or lowers a threshold that may have held", () => {
  const rules = [
    { match: "wide", threshold: 0.3 },
    { match: "less wide", threshold: 0.2 },
    { match: "off", gates: false },
    { match: "narrow", threshold: 0.01 },
    { match: "on", gates: true },
    { match: "up", better: "higher" as const },
    { match: "*", threshold: 0.5 },
    { match: "under the glob", threshold: 0.4 },
  ];
  expect(findTighteningRules(rules, 0.05).map(({ match }) => match)).toEqual([
    "narrow",
    "on",
    "up",
    "under the glob",
  ]);
});

test("a rule for a metric named by a number wins over the glob before it", () => {
  const metrics = { "*": { threshold: 0.5 }, "1024": { threshold: 0.01 } };
  expect(resolveRuleSettings(getMetricRules({ metrics }), "1024")).toEqual({ threshold: 0.01 });
});
