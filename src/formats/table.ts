import Papa from "papaparse";
import { UserError } from "../util/errors.ts";
import { getLineNumber } from "./lines.ts";
import { type DecimalMark, parseWithDecimalMark, quoteExcerpt } from "./numbers.ts";
import { LineError, withSourceName } from "./source.ts";

/** Column names, in lower case, and what each holds. */
export type Columns = Readonly<Record<string, "text" | "number">>;
type Cells<C extends Columns> = { [Name in keyof C]: C[Name] extends "number" ? number : string };
export type CsvRow<Required extends Columns, Optional extends Columns> = Cells<Required> &
  Partial<Cells<Optional>> & { line: number };

type Row = Record<string, string | number> & { line: number };

interface Header {
  readonly delimiter: string;
  readonly linesBefore: number;
  readonly names: readonly string[];
  /** The names with their units. */
  readonly headings: readonly string[];
  /** Each column's unit as written in the header, such as `ms` for `Value (ms)`. */
  readonly units: readonly (string | undefined)[];
}

/** The tab is first so that, in a file of one column, `1,5` stays one cell. */
const DELIMITERS = ["\t", ";", ","];
const SUMMARY_CELL = /(?:^|[,;\t])"?((?:grand )?total|sum|average|mean):?"?(?:[,;\t]|$)/i;
const NAME_WITH_UNIT = /^(\w+) ?[([](.*)[)\]]$/;
/** The number of trailing rows that are checked for a summary, such as an average or a standard deviation. */
const SUMMARY_ROWS = 8;
const HEADER_SEARCH_CHARACTERS = 100_000;

/**
 * Reads the named columns of a CSV file, with each row's line number. Returns at least one row.
 * An empty cell is an error in a required column, and undefined in an optional one.
 *
 *     readCsvColumns(text, { source, required: { series: "text", value: "number" }, optional: { host: "text" } })
 */
export function readCsvColumns<
  const Required extends Columns,
  const Optional extends Columns = Record<never, never>,
>(
  text: string,
  { source, required, optional }: { source: string; required: Required; optional?: Optional },
): CsvRow<Required, Optional>[] {
  return withSourceName(source, () => readColumns(text, required, optional));
}

/** A spreadsheet's total row would be read as a sample. A label that also occurs in other rows is a series name. */
function rejectSummaryRows(text: string, count: number): void {
  let end = text.length;
  for (let remainingCount = count; remainingCount > 0 && end > 0;) {
    const start = text.lastIndexOf("\n", end - 1) + 1;
    const row = text.slice(start, end);
    const label = SUMMARY_CELL.exec(row)?.[1];
    if (label && text.indexOf(label) >= start && text.lastIndexOf(label) < end) {
      throw new LineError(
        getLineNumber(text, start),
        `"${label}" looks like a summary of the rows above, not a measurement. Remove the row, or give it a fuller name.`,
      );
    }
    if (/[^\s,;]/.test(row)) remainingCount--;
    end = start - 1;
  }
}

/** As `readCsvColumns`, for a caller that names the source itself. */
export function readColumns<const Required extends Columns, const Optional extends Columns>(
  text: string,
  required: Required,
  optional?: Optional,
  summaryRows = SUMMARY_ROWS,
): CsvRow<Required, Optional>[] {
  const content = normalizeText(text);
  const header = findHeader(content, Object.keys(required));
  if (!header) {
    const names = Object.keys(required).join(",");
    throw new UserError(`found no header row that names these columns: ${names}. Add one above the data.`);
  }
  const columns: Columns = { ...required, ...optional };
  const rows = readRows(content, header, columns, required);
  if (rows.length === 0) throw new UserError(`there are no rows under the header.`);
  rejectSummaryRows(content, Math.min(summaryRows, rows.length - 1));
  for (const [name, kind] of Object.entries(columns)) {
    if (kind === "number") parseColumn(rows, name, header.delimiter);
  }
  return rows as CsvRow<Required, Optional>[];
}

/** Concatenated files have a byte-order mark at each boundary. */
function normalizeText(text: string): string {
  return text.replaceAll("\ufeff", "").replace(/\r\n?/g, "\n");
}

/** Finds the first row that has all `required` names, with the delimiter that gives it the most columns. */
export function findHeader(text: string, required: readonly string[]): Header | undefined {
  const start = normalizeText(text.slice(0, HEADER_SEARCH_CHARACTERS));
  const searchHeader = (quoteChar: string): Header | undefined =>
    DELIMITERS.flatMap((delimiter) => {
      let linesBefore = 0;
      for (const cells of Papa.parse<string[]>(start, { delimiter, quoteChar, newline: "\n" }).data) {
        const headings = cells.map(normalizeHeading);
        const names = getColumnNames(headings);
        if (required.every((name) => names.includes(name))) {
          const units = cells.map((cell) => NAME_WITH_UNIT.exec(stripQuotes(cell.trim()))?.[2]?.trim());
          return [{ delimiter, linesBefore, names, headings, units }];
        }
        linesBefore += countLines(cells);
      }
      return [];
    }).sort((a, b) => b.names.length - a.names.length)[0];
  // A stray quotation mark in a title makes the following rows part of one cell.
  return searchHeader('"') ?? (start.includes('"') ? searchHeader("\0") : undefined);
}

/** `Value (ms)` is the column `value`, unless another column has exactly that name. */
function getColumnNames(headings: readonly string[]): string[] {
  return headings.map((heading) => {
    const bare = NAME_WITH_UNIT.exec(heading)?.[1];
    return bare === undefined || headings.includes(bare) ? heading : bare;
  });
}

function normalizeHeading(cell: string): string {
  return stripQuotes(cell.trim()).toLowerCase();
}

/** The parser does not remove quotation marks that follow a space. */
function stripQuotes(cell: string): string {
  return cell.length > 1 && cell.startsWith('"') && cell.endsWith('"') ? cell.slice(1, -1) : cell;
}

function countLines(cells: readonly string[]): number {
  let lines = 1;
  for (const cell of cells) if (cell.includes("\n")) lines += cell.split("\n").length - 1;
  return lines;
}

function readRows(text: string, header: Header, columns: Columns, required: Columns): Row[] {
  const selectedColumns = Object.keys(columns)
    .map((name) => ({ name, index: header.names.indexOf(name), isRequired: name in required }))
    .filter(({ index }) => index >= 0);
  const duplicate = selectedColumns.find(({ name, index }) => header.names.lastIndexOf(name) !== index);
  if (duplicate) throw new UserError(`two columns are named "${duplicate.name}". Rename one.`);
  const width = header.names.findLastIndex((name) => name !== "") + 1;
  const rows: Row[] = [];
  const headerLine = header.linesBefore + 1;
  let start = 0;
  for (let line = 1; line < headerLine; line++) start = text.indexOf("\n", start) + 1;
  let nextLine = headerLine;
  Papa.parse<string[]>(text.slice(start), {
    delimiter: header.delimiter,
    newline: "\n",
    step({ data: cells, errors }) {
      const line = nextLine;
      nextLine += countLines(cells);
      if (line === headerLine || isComment(cells)) return;
      if (errors.length > 0) throw new LineError(line, "a quotation mark is misplaced or not closed.");
      if (
        cells.every(isBlank) ||
        selectedColumns.every(({ index }) => isHeading(cells[index], header.headings[index]))
      )
        return;
      if (cells.length > width && !cells.slice(width).every(isBlank)) {
        throw new LineError(
          line,
          `the row has more cells than the header's ${width}. If a comma is part of a name or number, put it in quotes.`,
        );
      }
      const row: Row = { line };
      for (const { name, index, isRequired } of selectedColumns) {
        const cell = getCell(cells, index);
        if (cell.includes("\ufffd")) {
          throw new LineError(
            line,
            `"${name}" is not valid UTF-8. Save the file as UTF-8: in a spreadsheet, as "CSV UTF-8".`,
          );
        }
        if (cell) row[name] = cell;
        else if (isRequired) throw new LineError(line, `"${name}" is empty. Fill it in or remove the row.`);
      }
      rows.push(row);
    },
  });
  return rows;
}

function getCell(cells: readonly string[], index: number): string {
  const cell = cells[index] ?? "";
  return cell.startsWith(" ") ? stripQuotes(cell.trim()) : cell.trim();
}

function isBlank(cell: string): boolean {
  return cell.trim() === "";
}

/** Concatenated files repeat their header. A header with another unit must not be skipped. */
function isHeading(cell: string | undefined, heading: string | undefined): boolean {
  return cell !== undefined && normalizeHeading(cell) === heading;
}

/** A row with more cells may be data whose first cell is `#12`, and `#N/A` is a spreadsheet's failed formula. */
function isComment([first = "", ...others]: readonly string[]): boolean {
  return first.startsWith("# ") && others.every(isBlank);
}

/** A column has one decimal mark, so a cell such as `1,5` determines how `1,234` is parsed. */
function parseColumn(allRows: readonly Row[], name: string, delimiter: string): void {
  const rows = allRows.filter((row) => name in row);
  const cells = rows.map((row) => (row[name] as string).replace("\u2212", "-"));
  const createCellError = (index: number, reason: string): UserError =>
    new LineError(
      rows[index]?.line ?? 0,
      `${quoteExcerpt(cells[index] ?? "")} in column "${name}" ${reason}`,
    );
  const findInvalidIndex = (mark: DecimalMark): number =>
    cells.findIndex((cell) => Number.isNaN(parseWithDecimalMark(mark, cell)));
  const [pointErrorIndex, commaErrorIndex] = [findInvalidIndex("."), findInvalidIndex(",")];
  if (pointErrorIndex >= 0 && commaErrorIndex >= 0) {
    const index = Math.max(pointErrorIndex, commaErrorIndex);
    const isNumber = !Number.isNaN(
      parseWithDecimalMark(index === pointErrorIndex ? "," : ".", cells[index] ?? ""),
    );
    throw createCellError(
      index,
      isNumber
        ? "mixes decimal points and decimal commas. Use one."
        : "is not a finite number. Write the number alone, or remove the row.",
    );
  }
  let mark: DecimalMark = pointErrorIndex < 0 ? "." : ",";
  if (pointErrorIndex < 0 && commaErrorIndex < 0) {
    const index = cells.findIndex((cell) => /[.,]/.test(cell));
    mark = cells[index]?.includes(",") ? "," : ".";
    // Spreadsheets write semicolons where the comma is the decimal mark. Beside `987`, either mark may group thousands.
    const isAmbiguous = delimiter === ";" ? cells.some((cell) => /^\d{3}$/.test(cell)) : mark === ",";
    if (index >= 0 && isAmbiguous) {
      throw createCellError(
        index,
        `is ambiguous: "${mark}" may mark decimals or thousands. Write it as 1234 or 1.2340.`,
      );
    }
  }
  rows.forEach((row, index) => {
    row[name] = parseWithDecimalMark(mark, cells[index] as string);
  });
}
