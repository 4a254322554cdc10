import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { getHeapStatistics } from "node:v8";
import { parseChunked, stringifyChunked } from "@discoveryjs/json-ext";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { writeWholeFile } from "../util/write.ts";
import type { Result } from "./result.ts";

const MIB = 2 ** 20;
/** Parsing and validating a result takes up to this many bytes of heap per byte of JSON. */
const HEAP_BYTES_PER_FILE_BYTE = 3;

/** A run's or a study's result as one line of JSON, in chunks: it may exceed V8's string limit of 512 MiB. */
export function* serializeResult(result: object): Generator<string> {
  yield* stringifyChunked(result, { highWaterMark: MIB });
  yield "\n";
}

export function writeResult(path: string, result: Result): Promise<void> {
  return writeWholeFile(path, serializeResult(result));
}

/** Validates the whole file, which may come from a job that ran a patch's code. */
export async function readResult(path: string): Promise<Result> {
  return validateResult(await readDocument(path), path);
}

/** As `readResult`, for `text` that is already read. `source` names it in error messages. */
export async function parseResult(text: string, source: string): Promise<Result> {
  const document = await parseChunked([text]).catch(() => {
    throw createInvalidResultError(source, "it is not JSON, or it is truncated");
  });
  return validateResult(document, source);
}

async function validateResult(document: unknown, path: string): Promise<Result> {
  const { RESULT_FORMAT, resultSchema } = await import("./result.ts");
  const format = document instanceof Object && "format" in document ? document.format : undefined;
  if (typeof format === "number" && format !== RESULT_FORMAT) {
    throw new UserError(
      `${path} has result format ${format}, and this Noisegate reads format ${RESULT_FORMAT}. Read it with the version that wrote it.`,
    );
  }
  const parsed = resultSchema.safeParse(document);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw createInvalidResultError(path, `${issue?.path.join(".") || "top level"}: ${issue?.message}`);
}

async function readDocument(path: string): Promise<unknown> {
  const throwUnreadable = (error: unknown): never => {
    throw new UserError(`Cannot read the result ${path}: ${getErrorMessage(error)}`);
  };
  const stats = await stat(path).catch(throwUnreadable);
  if (!stats.isFile()) throw createInvalidResultError(path, "it is not a regular file");
  const requiredHeapBytes = stats.size * HEAP_BYTES_PER_FILE_BYTE;
  if (requiredHeapBytes > getHeapStatistics().heap_size_limit) {
    throw new UserError(
      `${path} has ${Math.ceil(stats.size / MIB)} MiB, which is over the limit for a result: a third of Node's heap. Set NODE_OPTIONS=--max-old-space-size=${Math.ceil(requiredHeapBytes / MIB)} to read it.`,
    );
  }
  // The parser's own decoder is shared between calls, so concurrent reads would corrupt split characters.
  const chunks = ReadableStream.from(createReadStream(path, { highWaterMark: MIB })).pipeThrough(
    new TextDecoderStream(),
  );
  return parseChunked(chunks).catch((error) => {
    if (error instanceof Error && "syscall" in error) throwUnreadable(error);
    // The parser's message quotes the file, which may be a link to one that must not be published.
    throw createInvalidResultError(path, "it is not JSON, or it is truncated");
  });
}

function createInvalidResultError(path: string, reason: string): UserError {
  return new UserError(`${path} is not a Noisegate result (${reason}). Give a file that --json wrote.`);
}
