import { getErrorMessage, UserError } from "../util/errors.ts";
import { parseNumber } from "./numbers.ts";
import type { Reader, Reading } from "./reader.ts";
import { createPrimaryReadings } from "./readings.ts";

/** Creates a reader for regular expressions with the named group `value`, and optionally `name` and `unit`. */
export function createPatternReader(patterns: readonly string[]): Reader {
  return {
    name: "pattern",
    usage: "Give a pattern with a group named value.",
    detects: () => false,
    read: (text) =>
      patterns.flatMap((pattern, index) =>
        readMatches(text, pattern, patterns.length > 1 ? `value ${index + 1}` : "value"),
      ),
  };
}

function readMatches(text: string, pattern: string, defaultName: string): Reading[] {
  const readings = Array.from(text.matchAll(compilePattern(pattern))).flatMap(({ groups = {} }) =>
    createPrimaryReadings(
      groups.name?.trim() || defaultName,
      parseNumber(groups.value),
      groups.unit?.trim() ?? "",
    ),
  );
  if (readings.length === 0) throw new UserError(`nothing matches the pattern ${pattern}`);
  return readings;
}

function compilePattern(pattern: string): RegExp {
  if (!pattern.includes("(?<value>")) {
    throw new UserError(`the pattern ${pattern} needs a group named value, such as (?<value>[\\d.]+).`);
  }
  try {
    return new RegExp(pattern, "gm");
  } catch (error) {
    throw new UserError(getErrorMessage(error));
  }
}
