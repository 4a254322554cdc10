import { UserError } from "../util/errors.ts";

const PLAIN = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
/** Digits in groups of three, or in Indian grouping. */
const GROUPED = /^[+-]?[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|(?:,\d{3})+)(?:\.\d+)?$/;
const SPACE_IN_THOUSANDS = /(?<=\d)[ '’_\u00a0\u202f](?=\d{3}(?!\d))/g;

export type DecimalMark = "." | ",";

/** Parses `text` with the decimal separator `mark`. Returns NaN if it is not a finite number. */
export function parseWithDecimalMark(mark: DecimalMark, text: string): number {
  let plain = mark === "." ? text : text.replace(/[.,]/g, (separator) => (separator === "," ? "." : ","));
  if (!PLAIN.test(plain)) {
    plain = plain.replace(SPACE_IN_THOUSANDS, ",");
    if (!GROUPED.test(plain)) return Number.NaN;
    plain = plain.replaceAll(",", "");
  }
  const value = Number(plain);
  return Number.isFinite(value) ? value : Number.NaN;
}

/** Parses a number that a tool printed. `1,234` has a thousands separator; `1,5` and `1.234,5` have a decimal comma. */
export function parseNumber(text: string | undefined): number {
  const digits = text?.trim() ?? "";
  const withPoint = parseWithDecimalMark(".", digits);
  const value = Number.isNaN(withPoint) ? parseWithDecimalMark(",", digits) : withPoint;
  if (Number.isNaN(value)) throw new UserError(`${quoteExcerpt(digits)} is not a finite number.`);
  return value;
}

/** Quotes `text` for an error message, truncated to 200 characters. */
export function quoteExcerpt(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}
