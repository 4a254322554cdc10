import type { Metric } from "../result/metric.ts";
import type { Mode } from "../result/plan.ts";
import { escapeMarkdown, formatMarkdownCode } from "../util/escape.ts";
import { formatCount, formatPercent } from "../util/format.ts";
import { formatMarkdownRow, formatMarkdownTable } from "../util/table.ts";
import { toSlowdownFraction } from "./figures.ts";
import { createMetricTable } from "./metric-table.ts";
import { formatVerdictLabel, getStatus, STATUSES } from "./rows.ts";

export function getByteLength(text: string): number {
  return Buffer.byteLength(text);
}

/** `summary` is not escaped, so it must not contain user text. */
export function renderDetails(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}

/** As many rows as fit in `maxBytes` bytes, and a count of those that do not. `modes` is by task name. */
export function renderMetricTable(
  metrics: readonly Metric[],
  modes: ReadonlyMap<string, Mode>,
  maxBytes: number,
): string {
  const table = createMetricTable(metrics, modes);
  const heading = formatMarkdownTable(
    [{ title: "Verdict" }, { title: "Metric" }, ...table.columns, { title: "Threshold", align: "right" }],
    [],
  );
  return fitLines(metrics, maxBytes, {
    heading: table.prefixNote ? `${escapeMarkdown(table.prefixNote)}\n\n${heading}` : heading,
    line: (metric) =>
      formatMarkdownRow([
        `${STATUSES[getStatus(metric)].emoji} ${formatVerdictLabel(metric)}`,
        formatMarkdownCode(table.formatName(metric)),
        ...table.formatCells(metric).map(escapeMarkdown),
        formatThreshold(metric),
      ]),
    noun: "row",
  });
}

/** Where higher is better, also gives the change at which the slowdown reaches the threshold. */
function formatThreshold(metric: Metric): string {
  const threshold = formatPercent(metric.threshold);
  if (metric.better === "lower") return threshold;
  return `${threshold} (${formatPercent(toSlowdownFraction(metric.threshold, metric))})`;
}

/** A line for each item while they fit in `maxBytes` bytes, then a count of the rest. Empty if the count does not fit either. */
export function fitLines<Item>(
  items: readonly Item[],
  maxBytes: number,
  { heading, line, noun }: { heading?: string; line(item: Item): string; noun: string },
): string {
  const formatOmitted = (count: number): string =>
    `${formatCount(count, `more ${noun}`)} in the JSON result.`;
  let remainingBytes = maxBytes - getByteLength(formatOmitted(items.length)) - 2;
  if (items.length === 0 || remainingBytes < 0) return "";
  remainingBytes -= getByteLength(heading ?? "");
  const lines: string[] = [];
  for (const item of items) {
    const text = line(item);
    remainingBytes -= getByteLength(text) + 1;
    if (remainingBytes < 0) break;
    lines.push(text);
  }
  if (lines.length === 0) return formatOmitted(items.length);
  const rest = items.length - lines.length;
  return `${heading ? `${heading}\n` : ""}${lines.join("\n")}${rest > 0 ? `\n\n${formatOmitted(rest)}` : ""}`;
}
