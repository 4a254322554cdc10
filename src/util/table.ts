export interface Column {
  readonly title: string;
  readonly align?: "right";
}

export type Row = readonly string[];

/**
 * Returns a header line and one aligned line for each row. Cells must be escaped and contain no ANSI codes.
 */
export function formatTextTable(columns: readonly Column[], rows: readonly Row[]): string[] {
  const lines = [columns.map((column) => column.title), ...rows];
  const widths = columns.map((_, index) =>
    lines.reduce((width, row) => Math.max(width, row[index]?.length ?? 0), 0),
  );
  const padCell = (cell: string, index: number): string =>
    columns[index]?.align === "right" ? cell.padStart(widths[index] ?? 0) : cell.padEnd(widths[index] ?? 0);
  return lines.map((row) => row.map(padCell).join("  ").trimEnd());
}

export function formatMarkdownRow(row: Row): string {
  return `| ${row.join(" | ")} |`;
}

/** Cells must already be escaped. */
export function formatMarkdownTable(columns: readonly Column[], rows: readonly Row[]): string {
  const delimiterRow = columns.map((column) => (column.align === "right" ? "--:" : ":--"));
  return [columns.map((column) => column.title), delimiterRow, ...rows].map(formatMarkdownRow).join("\n");
}
