import { type ExecFileOptions, execFile } from "node:child_process";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

export interface SubprocessOptions extends Pick<ExecFileOptions, "cwd" | "env" | "signal" | "timeout"> {
  /** Written to standard input, which is then closed. */
  readonly input?: string | Readable;
  /** Exit codes other than 0 that count as success. */
  readonly allowedExitCodes?: readonly number[];
}

/** A program could not start, was killed, or exited with a code that is not allowed. */
export class SubprocessError extends Error {
  override readonly name: string = "SubprocessError";
  /** Undefined if the program did not start or a signal killed it. */
  readonly exitCode: number | undefined;
  readonly signal: NodeJS.Signals | undefined;
  readonly stderr: string;

  constructor(cause: Error & { code?: unknown; signal?: NodeJS.Signals | null }, stderr: string) {
    super(cause.message, { cause });
    this.exitCode = typeof cause.code === "number" ? cause.code : undefined;
    this.signal = cause.signal ?? undefined;
    this.stderr = stderr.trim();
  }
}

const MAX_OUTPUT_BYTES = 2 ** 29;

/** Runs `program` without a shell and returns its standard output. Rejects with a `SubprocessError`. */
export function runSubprocess(
  program: string,
  args: readonly string[],
  { input = "", allowedExitCodes = [], ...options }: SubprocessOptions = {},
): Promise<string> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const child = execFile(
    program,
    args,
    { ...options, maxBuffer: MAX_OUTPUT_BYTES },
    (error, stdout, stderr) => {
      if (!error || allowedExitCodes.some((code) => code === error.code)) resolve(stdout);
      else reject(new SubprocessError(error, stderr));
    },
  );
  // The program may exit before it reads its input. Its exit code then reports the cause, and EPIPE adds nothing.
  if (child.stdin) pipeline(typeof input === "string" ? [input] : input, child.stdin).catch(() => {});
  return promise;
}
