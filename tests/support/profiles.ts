import type { Difference, Profile, ProfiledFunction } from "../../src/result/profile.ts";
import type { Result } from "../../src/result/result.ts";
import { createMetric, createTestResult } from "./results.ts";

/** The interval is the estimate plus or minus a tenth. */
export function createDifference(base: number, patch: number): Difference {
  const estimate = patch - base;
  const margin = Math.abs(estimate) / 10;
  return { base, patch, added: { estimate, low: estimate - margin, high: estimate + margin } };
}

export function createFunction(name: string, more: Partial<ProfiledFunction> = {}): ProfiledFunction {
  return {
    name,
    file: "src/log.c",
    line: 40,
    inRepository: true,
    changed: true,
    changedLine: 42,
    self: createDifference(0.01, 0.016),
    total: createDifference(0.012, 0.019),
    ...more,
  };
}

/** A profile of the task `load`, in which `main` calls `parse` and the slower `functionName`. */
export function createProfile(
  name: string,
  more: Partial<Profile> = {},
  functionName = "appendRecord",
): Profile {
  const frames = [
    { name: "main", file: "src/main.c", line: 3 },
    { name: functionName, file: "src/log.c", line: 40 },
    { name: "parse", file: "src/parse.c", line: 7 },
    { name: "memcpy", file: "" },
  ];
  const tree = [
    { frame: 0, parent: -1, base: 0.003, patch: 0.003 },
    { frame: 1, parent: 0, base: 0.01, patch: 0.016 },
    { frame: 2, parent: 0, base: 0.025, patch: 0.025 },
    { frame: 3, parent: 1, base: 0.002, patch: 0.003 },
  ];
  return {
    task: "load",
    name,
    status: "found",
    unit: "run",
    pairs: 8,
    seconds: 12,
    functions: [createFunction(functionName)],
    resources: [],
    targets: [{ profilers: ["perf"], frames, tree }],
    ...more,
  };
}

/** A regression of the metric `insert`, with its profile. */
export function createProfiledResult(more: Partial<Profile> = {}, functionName?: string): Result {
  return createTestResult("regression", [createMetric("insert", "regression")], {
    profiles: [createProfile("insert", more, functionName)],
  });
}
