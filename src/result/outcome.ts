import type { Result } from "./result.ts";
import { EXIT_CODES } from "./verdicts.ts";

/** A maintainer's decision to accept one commit despite its verdict. */
export interface Acceptance {
  readonly by: string;
  readonly label: string;
  readonly commit: string;
}

export function allowsInconclusive(result: Result): boolean {
  return (result.plan ?? result).inconclusive === "pass";
}

export function isAllowedInconclusive(result: Result): boolean {
  return result.verdict === "inconclusive" && allowsInconclusive(result);
}

/** A broken base can be accepted, since the patch may be its repair. No other error can. */
export function canBeAccepted(result: Result): boolean {
  return result.verdict === "error" ? result.error?.side === "base" : exitCodeOf(result) !== 0;
}

export function exitCodeOf(result: Result): number {
  return isAllowedInconclusive(result) ? EXIT_CODES.pass : EXIT_CODES[result.verdict];
}
