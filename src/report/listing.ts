import type { ListedMetric } from "../formats/listing.ts";
import { formatDirectionAdvice } from "../formats/samples.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { formatCount, formatNumber, formatValue } from "../util/format.ts";
import { type Column, formatTextTable } from "../util/table.ts";

const COLUMNS: readonly Column[] = [
  { title: "Metric" },
  { title: "Median", align: "right" },
  { title: "Values", align: "right" },
  { title: "Better" },
  { title: "Gates" },
];

/** What `noisegate read` prints. */
export function renderMetricList(formats: readonly string[], metrics: readonly ListedMetric[]): string {
  const rows = metrics.map(({ name, value, unit, values, better, role }) => [
    escapeTerminalText(name),
    escapeTerminalText(formatValue(value, unit)),
    formatNumber(values.length),
    better ?? "not set",
    role === "secondary" ? "no" : "yes",
  ]);
  const unset = metrics.find(({ better, role }) => better === null && role !== "secondary");
  return [
    `${formatCount(metrics.length, "metric")}, read as ${formats.join(" and ")}.`,
    "",
    ...formatTextTable(COLUMNS, rows),
    ...(unset ? ["", escapeTerminalText(formatDirectionAdvice(unset.name, unset.unit))] : []),
    "",
  ].join("\n");
}
