import { UserError } from "../util/errors.ts";

/** An input error at a known line number. */
export class LineError extends UserError {
  constructor(line: number, reason: string) {
    super(`line ${line}: ${reason}`);
  }
}

/** Calls `read`, and prefixes the message of any UserError with `source`. */
export function withSourceName<T>(source: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const separator = error instanceof LineError ? "," : ":";
    throw new UserError(`${source}${separator} ${error.message}`, { cause: error });
  }
}
