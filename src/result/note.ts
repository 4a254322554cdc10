import * as z from "zod";

export const noteSchema = z.object({
  /** A `NoteCode`. Any string is accepted, so that a later release can add codes within the same format. */
  code: z.string().optional(),
  message: z.string(),
});
export type Note = z.infer<typeof noteSchema>;

/** `verdict` marks a note that `judge` derives from the samples, and so derives again when shards are merged. */
export type NoteCode =
  | "verdict"
  | "unmatched-rule"
  | "short-budget"
  | "serial-fallback"
  | "new-task"
  | "no-steady-state"
  | "metric-left-out"
  | "canary-unavailable"
  | "cleanup-failed";

export type NoteListener = (message: string, code?: NoteCode) => void;

export function createNotes(code: NoteCode, messages: readonly string[] = []): Note[] {
  return messages.map((message) => ({ code, message }));
}
