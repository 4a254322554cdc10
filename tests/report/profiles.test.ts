import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { createCheckRun } from "../../src/evergreen/documents.ts";
import { renderHtml } from "../../src/report/html/result-page.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { createAnnotations } from "../../src/report/profiles/annotations.ts";
import { renderTerminal } from "../../src/report/terminal.ts";
import {
  createDifference,
  createFunction,
  createProfile,
  createProfiledResult,
} from "../support/profiles.ts";
import { createMetric, createTestResult, HOSTILE_NAMES } from "../support/results.ts";

const GENERIC_ADVICE = "Reproduce the slowdown";
const createResource = (name, base, patch, significant = true) => ({
  name,
  significant,
  ...createDifference(base, patch),
});

function createManyRegressions(count: number, padding = "") {
  const names = Array.from({ length: count }, (_, index) => `metric${index}`);
  const createFunctions = (name) =>
    Array.from({ length: 7 }, (_, index) =>
      createFunction(`${name}.f${index}${padding}`, { file: `${name}${padding}.c`, changedLine: index + 1 }),
    );
  const metrics = names.map((name, index) =>
    createMetric(name, "regression", { change: { estimate: 0.2 + index, low: 0.1, high: 1 + index } }),
  );
  return createTestResult("regression", metrics, {
    profiles: names.map((name) => createProfile(name, { functions: createFunctions(name) })),
  });
}

test("the comment names the functions right after the verdict, in place of the generic advice", () => {
  const comment = renderMarkdown(createProfiledResult(), { acceptLabel: "accept" });
  expect(comment.split("\n\n").slice(1, 4)).toEqual([
    "Functions that got slower in `load: insert`, in CPU time per run:",
    [
      "| Function | Source | In the patch | Change in self time | Change in total time |",
      "| :-- | :-- | :-- | --: | --: |",
      "| `appendRecord` | `src/log.c:42` | changed | +6 ms (+5.4 to +6.6) | +7 ms (+6.3 to +7.7) |",
    ].join("\n"),
    "To merge this commit as it is, a maintainer adds the label `accept`.",
  ]);
  expect(comment).not.toContain(GENERIC_ADVICE);
});

test("the comment shows five functions of the worst metric, and collapses the other profiles", () => {
  const [visible, collapsed] = renderMarkdown(createManyRegressions(2)).split("<details>");
  expect(visible.match(/metric\d\.f\d/g)).toEqual([0, 1, 2, 3, 4].map((index) => `metric1.f${index}`));
  expect(visible).toContain("2 more functions");
  expect(collapsed).toContain("metric0.f0");
});

test("a profile that two metrics of a task share is shown once", () => {
  const metrics = [createMetric("a", "regression"), createMetric("b", "regression")];
  const result = createTestResult("regression", metrics, {
    profiles: [createProfile("a"), createProfile("b")],
  });
  expect(renderMarkdown(result).match(/appendRecord/g)).toHaveLength(1);
});

test.each([65_536, 9000, 1000])("profiles leave room for the metric table within %i bytes", (maxBytes) => {
  const comment = renderMarkdown(createManyRegressions(100, "é|".repeat(20)), { maxBytes });
  expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(maxBytes);
  expect(comment).toContain("| Verdict |");
  expect(comment).toContain(maxBytes > 1000 ? "Functions that got slower" : GENERIC_ADVICE);
});

test.each([
  [{ status: "no-function" }, "No function stands out in `load: insert` after 8 pairs of profiles.", true],
  [
    { status: "failed", message: "perf is not installed." },
    "could not be profiled. perf is not installed.",
    true,
  ],
  [{ status: "skipped", message: "The time limit was reached." }, "was not profiled. The time limit", true],
  [
    { status: "no-function", cause: "waiting", resources: [createResource("waiting", 0, 0.05)] },
    "The added time is mostly waiting: +50 ms (+45 to +55) per run.",
    false,
  ],
  [
    {
      status: "no-function",
      resources: [
        createResource("page-faults", 1000, 3000),
        createResource("io", 1, 2, false),
        createResource("instructions", 100, 110, false),
      ],
    },
    "Per run: page faults +2,000 (+1,800 to +2,200), instructions +10 (+9 to +11).",
    true,
  ],
])("every report explains the profile %j", (fields, expected, hasGenericAdvice) => {
  const result = createProfiledResult({ functions: [], ...fields });
  for (const render of [renderMarkdown, renderTerminal, renderJunit])
    expect(render(result)).toContain(expected);
  expect(renderMarkdown(result).includes(GENERIC_ADVICE)).toBe(hasGenericAdvice);
});

test("the terminal explains a speed-up, and names the service and node", () => {
  const difference = createDifference(3e-7, 1e-7);
  const functions = [
    createFunction("lookUp", { self: difference, total: difference, service: "api", node: "db-1" }),
  ];
  const result = createProfiledResult({ functions, unit: "iteration" });
  expect(renderTerminal(result)).toMatch(
    /got faster in `load: insert`, in CPU time per iteration:\n.*\n +lookUp +src\/log.c:42 +api on db-1 +changed +-200 ns \(-220 to -180\)/,
  );
  expect(createAnnotations(result, true)).toEqual([]);
});

test.each(HOSTILE_NAMES)("a profile's text stays text: %j", (text) => {
  const createResult = (value) =>
    createProfiledResult({
      message: value,
      functions: [createFunction(value, { file: value, service: value, node: value })],
    });
  const renderWithoutCode = (value) =>
    new MarkdownIt({ html: true })
      .render(renderMarkdown(createResult(value)))
      .replace(/<code[^>]*>[^<]*<\/code>/g, "");
  expect(renderWithoutCode(text).match(/<[^>]*>/g)).toEqual(renderWithoutCode("plain").match(/<[^>]*>/g));
  expect(renderWithoutCode(text)).not.toMatch(/[@#$]|www\.|:\/\//);
  expect(renderTerminal(createResult(text))).not.toMatch(/^\s*::|##\[|[^\P{Cc}\n]/mu);
});

test("the HTML report embeds the flame graph's library only if it has a call tree", () => {
  expect(renderHtml(createProfiledResult())).toContain("d3-flame-graph");
  expect(renderHtml(createProfiledResult({ targets: [] }))).not.toContain("d3-flame-graph");
});

test("an annotation marks the changed line, or else the function's first line", () => {
  const functions = [createFunction("a"), createFunction("b", { changed: false, changedLine: undefined })];
  expect(createAnnotations(createProfiledResult({ functions }), false)).toMatchObject([
    { path: "src/log.c", start_line: 42, annotation_level: "failure", title: "a got slower" },
    { start_line: 40, message: expect.stringContaining("does not change") },
  ]);
  expect(createAnnotations(createManyRegressions(20), false)).toHaveLength(50);
});

test.each([
  ...["", "/etc/hosts", "../a.c", "a/../../b.c", "a//b.c", "a\n.c"].map((file) => ({ file })),
  { inRepository: false },
  { line: undefined, changedLine: undefined },
  { changedLine: 2 ** 40 },
])("a function with %j gets no annotation", (fields) => {
  expect(
    createAnnotations(createProfiledResult({ functions: [createFunction("a", fields)] }), false),
  ).toEqual([]);
});

test("Evergreen's check run has annotations, in which it can expand nothing", () => {
  const expansion = `$\{secret}`;
  const functions = [createFunction(expansion), createFunction("b", { file: expansion })];
  const checkRun = createCheckRun(createProfiledResult({ functions }), {});
  expect(checkRun.annotations).toMatchObject([{ path: "src/log.c" }]);
  expect(JSON.stringify(checkRun)).not.toContain("${");
});
