import { expect, test } from "vitest";
import { renderJunit } from "../../src/report/junit.ts";
import {
  createHostileResult,
  createMetric,
  createMixedResult,
  createTestResult,
  HOSTILE_NAMES,
} from "../support/results.ts";

test("each metric is a case, and only those that gate can fail", async () => {
  await expect(renderJunit(createMixedResult())).toMatchFileSnapshot("fixtures/junit.xml");
});

test("a run that fails without a failing metric has a failed test case", () => {
  expect(renderJunit(createTestResult("inconclusive", [createMetric("a", "new")]))).toContain(
    'tests="2" failures="1"',
  );
  expect(renderJunit(createTestResult("error", [], { error: { message: "No compiler." } }))).toMatch(
    /errors="1".*No compiler/s,
  );
});

test("an inconclusive run that the config lets through has no failure", () => {
  const result = createTestResult("inconclusive", [createMetric("a", "inconclusive")]);
  result.plan.inconclusive = "pass";
  expect(renderJunit(result)).toContain('tests="2" failures="0" errors="0" skipped="1"');
});

test.each(HOSTILE_NAMES)("user text adds no markup and no character that XML forbids: %j", (text) => {
  const extractMarkup = (xml) => xml.match(/<[^\s>]*|[">]|&(?!#\d+;)/g);
  const xml = renderJunit(createHostileResult(text));
  expect(extractMarkup(xml)).toEqual(extractMarkup(renderJunit(createHostileResult("plain"))));
  expect(xml.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});
