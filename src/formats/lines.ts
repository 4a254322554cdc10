import { UserError } from "../util/errors.ts";
import { parseNumber } from "./numbers.ts";
import { LineError } from "./source.ts";

/** Splits `text` before each match of `start`, and discards the text before the first match. */
export function splitRuns(text: string, start: RegExp): string[] {
  const starts = Array.from(text.matchAll(new RegExp(start.source, "gm")), ({ index }) => index);
  return starts.map((offset, index) => text.slice(offset, starts[index + 1]));
}

export function getLineNumber(text: string, index: number): number {
  return text.slice(0, index).split("\n").length;
}

export function findText(text: string, pattern: RegExp): string | undefined {
  return pattern.exec(text)?.[1];
}

export function findNumber(text: string, pattern: RegExp): number | undefined {
  const match = findText(text, pattern);
  return match === undefined ? undefined : parseNumber(match);
}

/** As `findNumber`, but throws if there is no match. For values that every complete report has. */
export function requireNumber(text: string, pattern: RegExp, description: string): number {
  const value = findNumber(text, pattern);
  if (value === undefined) throw createTruncationError(description);
  return value;
}

export function createTruncationError(description: string): UserError {
  return new UserError(`the output lacks ${description}, so the run failed or its output is truncated.`);
}

/** Throws an error that quotes the first line that matches `failurePattern`. */
export function rejectFailure(text: string, failurePattern: RegExp): void {
  const match = failurePattern.exec(text);
  if (!match) return;
  const precedingLines = text.slice(0, match.index).split("\n");
  const line = `${precedingLines.at(-1)?.slice(-200)}${text.slice(match.index, match.index + 200).split("\n")[0]}`;
  throw new LineError(precedingLines.length, `the run failed: ${line.trim()}`);
}
