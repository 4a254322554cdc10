import type { ChangePoint } from "../stats/change-points.ts";
import { escapeTerminalText } from "../util/escape.ts";
import {
  formatChange,
  formatCount,
  formatInterval,
  formatNumber,
  NONE,
  truncateMiddle,
} from "../util/format.ts";
import { type Column, formatTextTable } from "../util/table.ts";

interface ChangedSeries {
  readonly name: string;
  readonly points: number;
  readonly changes: readonly ChangePoint[];
}

const MIN_POINTS = 6;
const COLUMNS: readonly Column[] = [
  { title: "Series" },
  ...["Index", "Could be", "Before", "After", "Change", "Interval"].map((title) => ({
    title,
    align: "right" as const,
  })),
];

export function renderChanges(series: readonly ChangedSeries[]): string {
  const rows = series.flatMap(({ name, changes }) =>
    changes.map(({ index, earliest, latest, before, after, change }) => [
      escapeTerminalText(truncateMiddle(name, 80)),
      String(index),
      earliest === latest ? "" : `${earliest} to ${latest}`,
      formatNumber(before),
      formatNumber(after),
      change.estimate === null ? NONE : formatChange(change.estimate),
      formatInterval(change),
    ]),
  );
  const changed = series.filter(({ changes }) => changes.length > 0).length;
  const short = series.filter(({ points }) => points < MIN_POINTS).length;
  const lines = [
    `${formatCount(rows.length, "change point")} in ${formatNumber(changed)} of ${formatNumber(series.length)} series.`,
  ];
  if (short > 0)
    lines.push(`Too short to tell, with under ${MIN_POINTS} points: ${formatNumber(short)} series.`);
  const table = rows.length > 0 ? ["", ...formatTextTable(COLUMNS, rows)] : [];
  return lines.concat(table).join("\n");
}
