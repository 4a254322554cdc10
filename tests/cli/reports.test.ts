import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { expect, onTestFinished, test, vi } from "vitest";
import { addReportOptions, emitReports } from "../../src/cli/reports.ts";
import { createTempDirectory } from "../support/paths.ts";
import { createMixedResult, createTestResult } from "../support/results.ts";

function captureOutput() {
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    vi.spyOn(process[name], "write").mockImplementation((text) => {
      printed[name] += text;
      return true;
    });
  }
  onTestFinished(() => {
    vi.restoreAllMocks();
    process.exitCode = undefined;
  });
  return printed;
}

test.each([
  ["pass", "fail", 0],
  ["regression", "pass", 1],
  ["error", "pass", 2],
  ["inconclusive", "fail", 3],
  ["inconclusive", "pass", 0],
])("%s with `inconclusive: %s` exits %i", async (verdict, inconclusive, code) => {
  captureOutput();
  const result = createTestResult(verdict, []);
  await emitReports({ ...result, plan: { ...result.plan, inconclusive } }, {});
  expect(process.exitCode).toBe(code);
});

test("with --json -, standard output holds only the result", async () => {
  const printed = captureOutput();
  await emitReports(createMixedResult(), { json: "-" });
  expect(JSON.parse(printed.stdout)).toEqual(createMixedResult());
  expect(printed.stderr).toContain("Regression:");
});

test("a report that cannot be written does not prevent the others", async () => {
  const printed = captureOutput();
  const directory = createTempDirectory();
  const junit = join(directory, "junit.xml");
  await expect(emitReports(createMixedResult(), { json: directory, junit })).rejects.toThrow(
    `Cannot write ${directory}`,
  );
  expect(readFileSync(junit, "utf8")).toContain("</testsuites>");
  expect(printed.stdout).toContain("Regression:");
});

test("two reports to one file are refused before anything is measured", () => {
  const measure = vi.fn();
  const command = addReportOptions(new Command()).action(measure);
  expect(() => command.parse(["--json", "out", "--junit", "out"], { from: "user" })).toThrow("Two reports");
  expect(measure).not.toHaveBeenCalled();
});
