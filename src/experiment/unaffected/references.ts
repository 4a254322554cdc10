import { readFileSync } from "node:fs";
import { basename, dirname, extname } from "node:path";
import { resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";
import { getFileStamp, hasCodeExtension } from "../isolation/file-contents.ts";
import { extractElfConstants } from "./elf.ts";
import { MAX_BUFFERED_BYTES } from "./file-comparer.ts";
import { type FileKind, isManifest } from "./file-kinds.ts";

/** The file names that a command, script, program or data file could form. It errs towards too many. */
export interface References {
  readonly format: "text" | "manifest" | "binary";
  /** Whether it has a word with which Python or shell code lists a directory. */
  readonly listsDirectories?: boolean;
  /** Whether it may name the file or directory at `relativePath`. Code is also named without its extension. */
  mayName(relativePath: string, kind: FileKind | "directory"): boolean;
}

const WORD = /[\p{L}\p{N}]+/gu;
const URL_PATTERN = /\bhttps?:\/\/[^\s"'`;|&]+/g;
const HASH_COMMENT = /^[ \t]*#(?!!).*/gm;
const SLASH_COMMENT = /^[ \t]*(\/\/.*|\/\*[\s\S]*?\*\/)/gm;
/** In Python and JavaScript, only these lines can hold a path or a module name. */
const LITERAL_LINE = /["'`/]|\bimport\b|\w\.\w+(\s|$)/;
const LISTING_CALL = /\b(listdir|scandir|[ir]?glob|iterdir|walk|pkgutil)\b|\b(ls|find) |\/\*/;
const SOURCE_EXTENSION = /\.(rs|[ch](c|pp)?(?=\0))/g;
const MAX_SOURCE_PATH_LENGTH = 128;
const CODE_ARCHIVE = /\.(jar|war|pyz|pex|whl|egg|phar|asar)$/;
/** A longer data file has too many words to tell names by. */
const MAX_TEXT_DATA_BYTES = 2 ** 14;
const MAX_SEARCHED_DATA_BYTES = 2 ** 26;
/** A shorter name occurs in any binary by chance, so it counts only as part of a path. */
const MIN_BARE_NAME_LENGTH = 4;
/** The runtimes of Go and Rust have these words, which are also names of output directories. */
const RUNTIME_WORD = /^(build|deps|target|debug|release)$/;

const ANY_NAME: References = { format: "text", mayName: () => true };
const NO_NAME: References = { format: "text", mayName: () => false };

/** A name counts if `text` has each of its words, since a program may join them. Any number may be computed. */
export function parseTextReferences(text: string, format: References["format"] = "text"): References {
  const words = new Set(text.replace(URL_PATTERN, "").match(WORD));
  const hasWord = (word: string): boolean =>
    words.has(word) || /^\d+$/.test(word) || words.has(word.replace(/\d+$/, ""));
  return {
    format,
    listsDirectories: format === "text" && LISTING_CALL.test(text),
    mayName(relativePath) {
      const name = basename(relativePath, hasCodeExtension(relativePath) ? extname(relativePath) : undefined);
      return (name.match(WORD) ?? []).every(hasWord);
    },
  };
}

/** Go and Rust store string literals without delimiters, so any substring counts. */
function parseBinaryReferences(content: Buffer): References {
  const results = new Map<string, boolean>();
  return {
    format: "binary",
    mayName(relativePath, kind) {
      // A compiler records the name of each source, for stack traces and assertions.
      if (kind === "compiled-source") return false;
      const name = basename(relativePath).replace(/(?<=\p{L}{4})[_-]?\d.*/u, "");
      const needles =
        name.length >= MIN_BARE_NAME_LENGTH
          ? [RUNTIME_WORD.test(name) && kind === "directory" ? `${name}/` : name]
          : [`./${name}`, `${basename(dirname(relativePath))}/${name}`, `${name}/%`, `\0${name}/`];
      const result = results.get(relativePath) ?? needles.some((needle) => content.includes(needle));
      results.set(relativePath, result);
      return result;
    },
  };
}

/** Rust's panics and C's assertions embed the paths of their sources, which would name every directory above them. */
function maskSourcePaths(constants: Buffer, trackedPaths: ReadonlySet<string>): Buffer {
  const text = constants.toString("latin1");
  for (const { 0: extension, index } of text.matchAll(SOURCE_EXTENSION)) {
    const end = index + extension.length;
    let start = Math.max(0, end - MAX_SOURCE_PATH_LENGTH);
    while (start < index && !trackedPaths.has(text.slice(start, end))) start++;
    constants.fill(0, start, index);
  }
  return constants;
}

/** Parses each version of a file once. */
export class ReferenceCache {
  private readonly entries = new Map<string, References>();
  private readonly trackedPaths: ReadonlySet<string>;

  constructor(trackedPaths: ReadonlySet<string>) {
    this.trackedPaths = trackedPaths;
  }

  getReferences(path: string, isCode: boolean): References {
    const stats = resolveFile(path)?.stats;
    if (!stats?.isFile()) return NO_NAME;
    const key = `${getFileStamp(stats)}:${path}`;
    const references = this.entries.get(key) ?? readReferences(path, stats.size, isCode, this.trackedPaths);
    this.entries.set(key, references);
    return references;
  }
}

function readReferences(
  path: string,
  size: number,
  isCode: boolean,
  trackedPaths: ReadonlySet<string>,
): References {
  if (CODE_ARCHIVE.test(path) || (isCode && size > MAX_BUFFERED_BYTES)) return ANY_NAME;
  if (!isCode && size > MAX_SEARCHED_DATA_BYTES) return NO_NAME;
  const content = readFileSync(path);
  const constants = extractElfConstants(content);
  if (constants) return parseBinaryReferences(maskSourcePaths(constants, trackedPaths));
  if (content.includes(0) || (!isCode && size > MAX_TEXT_DATA_BYTES)) return parseBinaryReferences(content);
  const text = content.toString();
  if (!isCode) return parseTextReferences(text, isManifest(path) ? "manifest" : "text");
  const isJavaScript = /\.[cm]?[jt]sx?$/.test(path);
  const lines = text.replace(isJavaScript ? SLASH_COMMENT : HASH_COMMENT, "").split("\n");
  const hasQuotedPaths = isJavaScript || path.endsWith(".py");
  const isRelevant = (line: string): boolean =>
    !hasQuotedPaths || LITERAL_LINE.test(line) || LISTING_CALL.test(line);
  return parseTextReferences(lines.filter(isRelevant).join("\n"));
}
