import { getErrorMessage, UserError } from "../util/errors.ts";
import type { Redactor } from "./redact.ts";
import type { Failure } from "./result.ts";

export type ErrorContext = Omit<Failure, "message">;

/** An error of a build, a workload or a host, with the task, side, round and host where it occurred. */
export class RunFailure extends UserError {
  context: ErrorContext;

  constructor(message: string, context: ErrorContext) {
    super(message);
    this.context = context;
  }
}

/** Adds context to an error. Fields that `error` already has take precedence. */
export function withErrorContext(error: unknown, context: ErrorContext): RunFailure {
  return new RunFailure(getErrorMessage(error), {
    ...context,
    ...(error instanceof RunFailure && error.context),
  });
}

/** Redacts `error` in place, so that it keeps its class. */
export function redactError(error: unknown, redactor: Redactor): unknown {
  if (!(error instanceof Error)) return error;
  const { message, ...context } = redactor.redactFailure(toFailure(error));
  // The message of a DOMException is a read-only accessor.
  Object.defineProperty(error, "message", { value: message, writable: true, configurable: true });
  error.stack &&= redactor.redactText(error.stack);
  if (error instanceof RunFailure) error.context = context;
  redactError(error.cause, redactor);
  return error;
}

export function toFailure(error: unknown): Failure {
  return { message: getErrorMessage(error), ...(error instanceof RunFailure && error.context) };
}
