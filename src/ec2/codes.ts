/** Whether `error` is an AWS error with one of `codes`. */
export function hasErrorCode(error: unknown, ...codes: readonly string[]): boolean {
  return error instanceof Error && codes.includes(error.name);
}

/** Returns a `catch` handler that suppresses errors with one of `codes` and rethrows all others. */
export function ignoreErrorCodes(...codes: readonly string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasErrorCode(error, ...codes)) throw error;
  };
}
