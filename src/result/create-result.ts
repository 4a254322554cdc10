import { VERSION } from "../util/version.ts";
import { toFailure } from "./failure.ts";
import type { Note } from "./note.ts";
import { Redactor } from "./redact.ts";
import { RESULT_FORMAT, type Result } from "./result.ts";

export interface ResultFields
  extends Partial<Omit<Result, "format" | "noisegate" | "startedAt" | "notes" | "noteDetails">> {
  readonly notes?: readonly (Note | string)[];
  readonly startedAt: Date;
}

/** The only constructor of a result, so that no interface can publish one that is not redacted. */
export function createResult(
  { startedAt, notes = [], ...fields }: ResultFields,
  redactor = new Redactor(),
): Result {
  const noteDetails = notes.map((note) => (typeof note === "string" ? { message: note } : note));
  return redactor.redactResult({
    format: RESULT_FORMAT,
    noisegate: VERSION,
    kind: "run",
    startedAt: startedAt.toISOString(),
    seconds: (Date.now() - startedAt.getTime()) / 1000,
    rounds: [],
    metrics: [],
    notes: noteDetails.map(({ message }) => message),
    noteDetails,
    hosts: [],
    command: [],
    ...fields,
    verdict: fields.error ? "error" : (fields.verdict ?? "error"),
  });
}

/** Converts an exception to an `error` result, so that it is published and replaces any earlier verdict. */
export async function catchAsErrorResult(produce: () => Promise<Result>): Promise<Result> {
  const startedAt = new Date();
  try {
    return await produce();
  } catch (error) {
    return createErrorResult(error, startedAt);
  }
}

export function createErrorResult(error: unknown, startedAt: Date): Result {
  return createResult({ startedAt, error: toFailure(error) });
}
