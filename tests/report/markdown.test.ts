import * as fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { resolveRuleSettings } from "../../src/config/metric-rules.ts";
import { configSchema } from "../../src/config/schema.ts";
import { suggestConfig } from "../../src/config/suggest-config.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import {
  createHostileResult,
  createMetric,
  createMixedResult,
  createTestResult,
  HOSTILE_NAMES,
} from "../support/results.ts";

const parser = new MarkdownIt({ html: true });

/** The rendered HTML, without code spans and blocks. */
function renderWithoutCode(text: string) {
  return parser.render(renderMarkdown(createHostileResult(text))).replace(/<code[^>]*>[^<]*<\/code>/g, "");
}

function expectOnlyText(text: string) {
  const extractTags = (page) => page.match(/<[^>]*>/g);
  const page = renderWithoutCode(text);
  expect(extractTags(page)).toEqual(extractTags(renderWithoutCode("plain")));
  expect(page).not.toMatch(/[@#$]|www\.|:\/\/|GH-\d|:\w+:/);
}

test("the comment gives the verdict, counts, changed rows and health, and folds the rest", async () => {
  const source = { name: "Noisegate", commit: "2".repeat(40), url: "https://github.com/o/r/actions/runs/1" };
  const comment = renderMarkdown(createMixedResult(), { acceptLabel: "noisegate: accept", source });
  await expect(comment).toMatchFileSnapshot("fixtures/comment.md");
});

test.each(HOSTILE_NAMES)("user text is escaped: %j", expectOnlyText);

test("any mix of Markdown's own characters stays text", async () => {
  const piece = fc.constantFrom(..."`|\\ \n*_[]()<>!#@&-.=:", "``", "```", "<b>", "@a", "word");
  const texts = fc.array(piece, { maxLength: 10 }).map((pieces) => pieces.join(""));
  await fc.assert(
    fc.property(
      texts.filter((text) => text.trim() !== ""),
      expectOnlyText,
    ),
    { seed: 1, numRuns: 300 },
  );
});

test("a name is shown exactly as it was reported", () => {
  const name = "Sort<T>/a|b\\|`c`_*";
  const page = parser.render(renderMarkdown(createTestResult("pass", [createMetric(name, "pass")])));
  expect(page).toContain(`<code>load: ${parser.utils.escapeHtml(name)}</code>`);
});

test.each([2000, 10_000, 65_535])(
  "5,000 regressions fit %i bytes, worst first, and collapsed sections are dropped first",
  (maxBytes) => {
    const metrics = Array.from({ length: 5000 }, (_, index) =>
      createMetric(`größe-${index}`, "regression", {
        change: { estimate: 0.1 + index / 1e4, low: 0.1, high: 0.9 },
      }),
    );
    const comment = renderMarkdown(
      { ...createMixedResult(), metrics: [createMetric("quiet", "pass"), ...metrics] },
      { maxBytes },
    );
    expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(maxBytes);
    const shown = comment.match(/^\| 🔴/gm).length;
    expect(comment).toContain(`${(5000 - shown).toLocaleString("en-US")} more rows`);
    expect(comment).toMatch(/größe-4999.*5,000 regressions.*größe-4999.*größe-4998.*Machine:/s);
    expect(comment).not.toContain("quiet");
  },
);

test("with 5,000 passes, rows are cut before the command that reproduces the run", () => {
  const metrics = Array.from({ length: 5000 }, (_, index) => createMetric(`m${index}`, "pass"));
  const comment = renderMarkdown(createTestResult("pass", metrics), { maxBytes: 65_535 });
  expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(65_535);
  expect(comment).toMatch(/more rows.*<\/details>.*noisegate run --base/s);
});

test("very long strings neither exceed maxBytes nor displace the verdict", () => {
  const comment = renderMarkdown(createHostileResult("|@".repeat(50_000)), { maxBytes: 65_535 });
  expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(65_535);
  expect(comment).toMatch(/^### 🔴 Regression/);
});

test("the suggested config is valid, and gives a matrix the widest threshold that its tasks need", () => {
  const name = 'get: {"a"} [p50] #1';
  const metrics = [0.0741, 0.031].map((threshold, index) =>
    createMetric(name, "inconclusive", {
      task: `load[THREADS=${index}]`,
      needs: { threshold, budgetSeconds: 1130 },
    }),
  );
  const pasted = parse(suggestConfig(createTestResult("inconclusive", metrics), metrics));
  const config = configSchema.parse({ ...pasted, tasks: { load: { run: "true", ...pasted.tasks.load } } });
  const rules = Object.entries(config.tasks.load.metrics).map(([match, settings]) => ({
    match,
    ...settings,
  }));
  expect(config.budget).toBe(19 * 60);
  expect(resolveRuleSettings(rules, name)).toEqual({ threshold: 0.08 });
});

test("an error shows its task, side, round, host and the end of the output", () => {
  const output = `${"noise\n".repeat(5000)}Segmentation fault\n`;
  const error = {
    message: "It exited with 139.",
    task: "load",
    side: "patch",
    round: 3,
    host: "node-1",
    output,
  };
  const comment = renderMarkdown(createTestResult("error", [], { error }), { acceptLabel: "accept" });
  expect(comment).toContain("At task `load`, side `patch`, round `3`, host `node-1`.");
  expect(comment).toContain("noise\nSegmentation fault\n```");
  expect(comment.length).toBeLessThan(2000);
  expect(comment).not.toContain("label");
});

test("an accepted result says who accepted which commit", () => {
  const comment = renderMarkdown(createMixedResult(), {
    acceptance: { by: "octocat", label: "ok", commit: "abcdef0123" },
  });
  expect(comment).toMatch(
    /^### ☑️ Regression, accepted: .*\n\n`octocat` accepted this result for commit `abcdef0`/,
  );
});
