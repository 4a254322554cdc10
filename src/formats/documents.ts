import * as z from "zod";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { getLineNumber } from "./lines.ts";

/** The start of a JSON object or array at the start of a line, unlike `[INFO]` or `{worker 1}`. */
const BRACKET = String.raw`[ \t]*(?:\{[ \t]*(?:["}]|$)|\[[ \t]*(?:[{\]]|$))`;
const OPENING = new RegExp(`^${BRACKET}`, "gm");
/** In concatenated files without a trailing newline, a document starts where the previous one ends. */
const ADJACENT_OPENING = new RegExp(BRACKET, "my");
/** A line that cannot be part of a JSON document. */
const LOG_LINE =
  /(?![ \t[]*(?:["{}\],:]|$|(?:-?\d[\d.eE+-]*|true|false|null|NaN|-?Infinity)[ \t]*(?:[,\]}]|$))).+/my;

const TYPE_DESCRIPTIONS: Readonly<Record<string, string>> = { number: "a finite number", map: "an object" };

interface Document {
  readonly json: string;
  readonly start: number;
  readonly end: number;
  readonly isClosed: boolean;
}

/**
 * Parses the JSON documents in `text` that match `signature`, and validates them against `schema`.
 * Log lines and other documents are skipped. A malformed document is an error, since it may hold results.
 */
export function readDocuments<T>(text: string, signature: Pick<RegExp, "test">, schema: z.ZodType<T>): T[] {
  const documents: T[] = [];
  for (const { json, start, isClosed } of scanDocuments(text)) {
    if (isClosed && !signature.test(json)) continue;
    try {
      documents.push(schema.parse(JSON.parse(quoteNonFinite(json)), { reportInput: true }));
    } catch (error) {
      throw new UserError(
        `the JSON that starts on line ${getLineNumber(text, start)} ${describeParseError(error)}`,
      );
    }
  }
  return documents;
}

/** Detects formats that are identified by the start of a document, not by a distinctive key. */
export function hasDocument(text: string, signature: RegExp): boolean {
  for (const { json } of scanDocuments(text)) if (signature.test(json)) return true;
  return false;
}

function* scanDocuments(text: string): Generator<Document> {
  const opening = new RegExp(OPENING);
  for (let match = opening.exec(text); match;) {
    const document = extractDocument(text, match.index);
    yield document;
    opening.lastIndex = document.end;
    ADJACENT_OPENING.lastIndex = document.end;
    match = ADJACENT_OPENING.exec(text) ?? opening.exec(text);
  }
}

/** Extracts the text from the bracket at `start` to its closing bracket, or to the end, without log lines. */
function extractDocument(text: string, start: number): Document {
  let json = "";
  let copiedOffset = start;
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === "\n") {
      inString = false;
      LOG_LINE.lastIndex = index + 1;
      if (!LOG_LINE.test(text)) continue;
      json += text.slice(copiedOffset, index + 1);
      copiedOffset = LOG_LINE.lastIndex;
      index = copiedOffset - 1;
    } else if (inString) {
      if (character === "\\") index++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && --depth === 0) {
      return { json: json + text.slice(copiedOffset, index + 1), start, end: index + 1, isClosed: true };
    }
  }
  return { json: json + text.slice(copiedOffset), start, end: text.length, isClosed: false };
}

/** Python and Google Benchmark write NaN unquoted, which is invalid JSON. Once quoted, it fails only in a field that is read. */
function quoteNonFinite(json: string): string {
  return json.replace(/(?<=[^\\]": ?)-?(?:NaN|Infinity|nan|inf)(?=\s*[,}])/g, '"$&"');
}

function describeParseError(error: unknown): string {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  if (!issue) return `is cut off or malformed: ${getErrorMessage(error)}`;
  const path = z.core.toDotPath(issue.path) || "the top level";
  if (issue.code !== "invalid_type") return `is invalid at ${path}: ${issue.message}`;
  const expected = TYPE_DESCRIPTIONS[issue.expected] ?? `a value of type ${issue.expected}`;
  return `needs ${expected} at ${path}, but has ${describeValue(issue.input)}.`;
}

function describeValue(value: unknown): string {
  if (value === undefined) return "nothing";
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "a list" : "an object";
  return typeof value === "string" ? JSON.stringify(value.slice(0, 100)) : String(value);
}
