import { describeCost } from "../result/describe-cost.ts";
import { formatMetricName } from "../result/metric-name.ts";
import { type Acceptance, canBeAccepted } from "../result/outcome.ts";
import type { Mode } from "../result/plan.ts";
import type { Failure, Result } from "../result/result.ts";
import { escapeMarkdown, formatMarkdownBlock, formatMarkdownCode } from "../util/escape.ts";
import { abbreviateCommit, formatCount, truncateMiddle } from "../util/format.ts";
import { type Advice, createAdvice } from "./advice.ts";
import { formatHealthLine } from "./health.ts";
import { renderReproduction, renderStatistics } from "./markdown-details.ts";
import { fitLines, getByteLength, renderDetails, renderMetricTable } from "./markdown-parts.ts";
import { getTaskModes } from "./modes.ts";
import { hasExplanation, rankProfiles } from "./profiles/describe.ts";
import { renderProfilesMarkdown } from "./profiles/markdown.ts";
import { arrangeRows, type Rows, STATUSES } from "./rows.ts";
import {
  countByStatus,
  describeSuite,
  formatErrorContext,
  formatHeadline,
  formatNextStep,
  formatUngatedCount,
  getOutputTail,
  VERDICT_TITLES,
} from "./summary.ts";

export interface MarkdownOptions {
  /** The maximum output size in UTF-8 bytes, which also bounds the character count. */
  readonly maxBytes?: number;
  readonly acceptance?: Acceptance | undefined;
  /** The label that accepts a result, where there is a pull request to put it on. */
  readonly acceptLabel?: string | undefined;
  /** The gate and the CI run that published it. */
  readonly source?: {
    readonly name: string;
    readonly commit: string;
    readonly url: string;
    readonly reportUrl?: string;
  };
}

const VERDICT_EMOJI = { pass: "✅", regression: "🔴", inconclusive: "❓", error: "💥" } as const;
const SEPARATOR = "\n\n";

export function renderMarkdown(result: Result, options: MarkdownOptions = {}): string {
  const rows = arrangeRows(result.metrics);
  const [advice, modes] = [createAdvice(result, rows), getTaskModes(result)];
  let remainingBytes = options.maxBytes ?? Number.POSITIVE_INFINITY;
  const reserveSpace = (text: string): string => {
    const size = getByteLength(text) + SEPARATOR.length;
    if (text === "" || size > remainingBytes) return "";
    remainingBytes -= size;
    return text;
  };

  // Parts reserve bytes in priority order, so collapsed sections are dropped first.
  const title = reserveSpace(renderTitle(result, rows, options));
  const profiles = rankProfiles(result.profiles, rows.notable);
  const causes = reserveSpace(renderProfilesMarkdown(profiles, remainingBytes / 3));
  const isExplained = result.verdict === "regression" && causes !== "" && profiles.some(hasExplanation);
  const step = isExplained ? "" : formatNextStep(result, rows, advice);
  const action = reserveSpace(renderNextStep(result, step, options));
  const counts = reserveSpace(renderCounts(result, rows));
  const suite = reserveSpace(describeSuite(result, rows).map(escapeMarkdown).join(SEPARATOR));
  const failure = reserveSpace(result.error ? renderFailure(result.error) : "");
  const health = reserveSpace(renderHealth(result));
  const cost = reserveSpace(
    result.cost ? `**EC2:** ${escapeMarkdown(truncateMiddle(describeCost(result.cost), 500))}` : "",
  );
  const link = reserveSpace(renderSource(options));
  const notes = reserveSpace(fitLines(result.notes, remainingBytes / 4, { line: renderNote, noun: "note" }));
  const findings = reserveSpace(renderAdvice(advice, remainingBytes / 3));
  const table = reserveSpace(renderMetricTable(rows.notable, modes, remainingBytes - SEPARATOR.length));
  const commits = reserveSpace(renderReproduction(result));
  const figures = reserveSpace(renderStatistics(result));
  const others = reserveSpace(renderOtherMetrics(rows, modes, remainingBytes - SEPARATOR.length));

  const parts = [
    title,
    ...(result.error ? [action, failure, causes] : [causes, action]),
    counts,
    table,
    suite,
    findings,
    notes,
    health,
    cost,
    others,
    figures,
    commits,
    link,
  ];
  return `${parts.filter(Boolean).join(SEPARATOR)}\n`;
}

function renderTitle(result: Result, rows: Rows, { acceptance }: MarkdownOptions): string {
  const title = VERDICT_TITLES[result.verdict];
  const lead = acceptance ? `☑️ ${title}, accepted` : `${VERDICT_EMOJI[result.verdict]} ${title}`;
  return `### ${lead}: ${escapeMarkdown(formatHeadline(result, rows))}`;
}

function renderNextStep(result: Result, step: string, { acceptance, acceptLabel }: MarkdownOptions): string {
  if (acceptance) {
    const { by, label, commit } = acceptance;
    return `${formatMarkdownCode(by)} accepted this result for commit ${formatMarkdownCode(abbreviateCommit(commit))} with the label ${formatMarkdownCode(label)}. The acceptance does not apply to later commits.`;
  }
  if (!acceptLabel || !canBeAccepted(result)) return step;
  return `${step} To merge this commit as it is, a maintainer adds the label ${formatMarkdownCode(acceptLabel)}.`.trimStart();
}

function renderCounts(result: Result, rows: Rows): string {
  const gating = countByStatus(rows).map(({ status, text }) => `${STATUSES[status].emoji} ${text}`);
  return [...gating, ...formatUngatedCount(result, rows)].join(" · ");
}

function renderFailure(error: Failure): string {
  const [context, output] = [formatErrorContext(error), getOutputTail(error)];
  return [
    formatMarkdownBlock(truncateMiddle(error.message, 2000)),
    ...(context ? [escapeMarkdown(`At ${context}.`)] : []),
    ...(output ? ["The end of its output:", formatMarkdownBlock(output)] : []),
  ].join(SEPARATOR);
}

function renderHealth(result: Result): string {
  const line = formatHealthLine(result);
  return line ? `**Machine:** ${escapeMarkdown(line)}` : "";
}

function renderSource({ source }: MarkdownOptions): string {
  if (!source) return "";
  const report = source.reportUrl ? `[HTML report](${source.reportUrl}) · ` : "";
  return `<sub>${escapeMarkdown(source.name)}, for commit ${abbreviateCommit(source.commit)} · ${report}[logs and full summary](${source.url})</sub>`;
}

function renderNote(note: string): string {
  return `- **Note:** ${escapeMarkdown(truncateMiddle(note, 1000))}`;
}

function renderAdvice({ findings, config }: Advice, remainingBytes: number): string {
  const snippet = config
    ? `To get a verdict, put this in the base branch's config:${SEPARATOR}${formatMarkdownBlock(config, "yaml")}`
    : "";
  const list = fitLines(findings, remainingBytes / 2, {
    line: ({ metric, text }) => `- ${formatMarkdownCode(formatMetricName(metric))}: ${escapeMarkdown(text)}`,
    noun: "explanation",
  });
  return [list, getByteLength(snippet) < remainingBytes / 2 ? snippet : ""].filter(Boolean).join(SEPARATOR);
}

function renderOtherMetrics(
  { notable, others }: Rows,
  modes: ReadonlyMap<string, Mode>,
  remainingBytes: number,
): string {
  const summary = formatCount(others.length, notable.length > 0 ? "other metric" : "metric");
  const table = renderMetricTable(others, modes, remainingBytes - getByteLength(renderDetails(summary, "")));
  return table && renderDetails(summary, table);
}
