import { expect, test } from "vitest";
import { findJobFailures } from "../../src/action/commands/gate.ts";

test("a job that neither succeeded nor was skipped is a failure, even if its result is unknown", () => {
  expect(
    findJobFailures(["plan=success", "build=skipped", "start=cancelled", "measure=failure", "own="]),
  ).toEqual([
    expect.stringContaining('"start" was cancelled'),
    expect.stringContaining('"measure" failed'),
    expect.stringContaining('"own" failed'),
  ]);
});
