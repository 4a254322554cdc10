import type { Bisection } from "../commands/history/bisect.ts";
import { formatMetricName } from "../result/metric-name.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { abbreviateCommit, formatCount } from "../util/format.ts";
import { formatTextTable } from "../util/table.ts";
import { isPassed } from "../verdict/rules.ts";
import { createMetricTable } from "./metric-table.ts";
import { rankProfiles } from "./profiles/describe.ts";
import { formatProfileParagraphs } from "./profiles/text.ts";

export function renderBisection(
  { outcome, suspects, metrics, profiles, steps }: Bisection,
  subjects: ReadonlyMap<string, string>,
): string {
  const isSmall = suspects.length > 0 && metrics.length > 0 && metrics.every(isPassed);
  const headline = {
    commit: isSmall
      ? "Smaller slowdowns add up, and the total passes the threshold at this commit:"
      : "The first slow commit is:",
    range: `The first slow commit is one of these ${formatCount(suspects.length, "commit")}:`,
    none: "There is nothing to find: the slowdown between the two commits is under the threshold.",
    inconclusive: "Cannot tell whether the bad commit is slower than the good one. Try a longer --budget.",
  }[outcome];
  const remarks = { good: "", bad: "", broken: " (does not build or run)", inconclusive: " (inconclusive)" };
  const listed = suspects.map((commit) => {
    const remark = remarks[steps.find((step) => step.commit === commit)?.verdict ?? "bad"];
    return `  ${abbreviateCommit(commit)} ${escapeTerminalText(subjects.get(commit) ?? "")}${remark}`;
  });
  const table = createMetricTable(metrics);
  const rows = metrics.map((metric) =>
    [formatMetricName(metric), ...table.formatCells(metric)].map(escapeTerminalText),
  );
  return [
    headline,
    ...listed,
    "",
    ...formatTextTable([{ title: "Metric" }, ...table.columns], rows),
    ...formatProfileParagraphs(rankProfiles(profiles, metrics)).flatMap((lines) => ["", ...lines]),
  ].join("\n");
}
