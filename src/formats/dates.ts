import type { UserError } from "../util/errors.ts";
import { quoteExcerpt } from "./numbers.ts";
import { LineError } from "./source.ts";

const NUMERIC_DATE = /^(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?(?:(?:T|,? +)(.+))?$/;
const COMPACT_DATE = /^(\d{4})()(\d\d)(\d\d)T(.+)$/;
const PLAIN_NUMBER = /^\d+(?:[.,]\d+)?$/;
/** `Date.parse` finds a date in almost any text with a digit, so it only gets text with a month and a number. */
const MONTH_NAME = /(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W.*\d\d/i;
const TIME_ZONE = /(?:Z|UTC?|GMT|[ECMP][SD]T|:\d\d(?:\.\d+)? ?[+-]\d\d(?::?\d\d)?|[+-]\d{4})(?: ?\(.*\))?$/;

type FieldOrder = "day first" | "month first";

export interface DatedRow {
  readonly line: number;
  readonly date?: string | undefined;
}

/** Whether `text` is a calendar date. A plain number may as well be a duration. */
export function isCalendarDate(text: string): boolean {
  if (PLAIN_NUMBER.test(text)) return false;
  return !Number.isNaN(parseDate(text, "day first")) || !Number.isNaN(parseDate(text, "month first"));
}

/** Sorts each group of rows by `date`, oldest first. All groups must use one date format. */
export function sortByDate<Row extends DatedRow>(groups: readonly (readonly Row[])[]): Row[][] {
  const rows = groups.flat();
  const [dayFirst, monthFirst] = [parseDates(rows, "day first"), parseDates(rows, "month first")];
  const findInvalid = (times: Map<Row, number>): Row | undefined =>
    rows.find((row) => Number.isNaN(times.get(row)));
  const validTimes = [dayFirst, monthFirst].filter((times) => !findInvalid(times));
  const candidates = validTimes.map((times) => groups.map((group) => sortByTime(group, times)));
  const [first, second = first] = candidates;
  if (!first || !second) {
    const row = rows.find((row) => Number.isNaN(dayFirst.get(row)) && Number.isNaN(monthFirst.get(row)));
    throw createDateError(
      row ?? (findInvalid(dayFirst) as Row),
      row ? "is not a date" : "has its day and month in another order than other rows",
    );
  }
  // Rows that are already sorted under one interpretation confirm it.
  const confirmed = candidates.find((sorted) => sorted.flat().every((row, index) => row === rows[index]));
  if (confirmed) return confirmed;
  const secondRows = second.flat();
  if (first.flat().every((row, index) => row === secondRows[index])) return first;
  const ambiguous = rows.find((row) => dayFirst.get(row) !== monthFirst.get(row)) as Row;
  throw createDateError(
    ambiguous,
    "is ambiguous, and the row order depends on whether the day or the month is first",
  );
}

function createDateError({ line, date = "" }: DatedRow, reason: string): UserError {
  return new LineError(
    line,
    `the date ${quoteExcerpt(date)} ${reason}. Write dates as 2026-04-30 or 2026-04-30T14:05:00Z.`,
  );
}

function parseDates<Row extends DatedRow>(rows: readonly Row[], order: FieldOrder): Map<Row, number> {
  const timesByText = new Map<string, number>();
  for (const { date = "" } of rows) if (!timesByText.has(date)) timesByText.set(date, parseDate(date, order));
  return new Map(rows.map((row) => [row, timesByText.get(row.date ?? "") as number]));
}

/** In a newest-first list, rows with equal times are also newest first. */
function sortByTime<Row>(rows: readonly Row[], times: ReadonlyMap<Row, number>): Row[] {
  const compareTimes = (a: Row, b: Row): number => (times.get(a) as number) - (times.get(b) as number);
  const isNewestFirst = compareTimes(rows[0] as Row, rows.at(-1) as Row) > 0;
  return (isNewestFirst ? rows.toReversed() : [...rows]).sort(compareTimes);
}

/** Returns a sort key, or NaN. Unix times, spreadsheet serial dates and `20260430` sort as numbers. */
function parseDate(text: string, order: FieldOrder): number {
  if (PLAIN_NUMBER.test(text)) return Number(text.replace(",", "."));
  const [, first = "", separator, second = "", third = "", time = "00:00"] =
    NUMERIC_DATE.exec(text) ?? COMPACT_DATE.exec(text) ?? [];
  if (separator === undefined) return MONTH_NAME.test(text) ? parseWithDefaultZone(text) : Number.NaN;
  const isDayFirst = order === "day first" || separator === ".";
  let [year, month, day] = isDayFirst ? [third, second, first] : [third, first, second];
  if (first.length === 4) [year, month, day] = [first, second, third];
  if (Number(month) > 12) return Number.NaN;
  return parseWithDefaultZone(`${month}/${day}/${year} ${time.replace(/^(\d\d)(\d\d)(\d\d)/, "$1:$2:$3")}`);
}

/** A time without a zone is UTC, so that the order does not depend on the local daylight saving rules. */
function parseWithDefaultZone(text: string): number {
  return Date.parse(TIME_ZONE.test(text) ? text : `${text} UTC`);
}
