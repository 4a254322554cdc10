/**
 * An error that the user can fix. Its message names the location and the remedy, and is shown without a stack
 * trace.
 */
export class UserError extends Error {
  override readonly name: string = "UserError";
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
