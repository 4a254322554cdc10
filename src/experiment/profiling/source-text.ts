// Finds functions in source text by conventions that C, C++, Go, Java, JavaScript, Python and Rust share. Few
// profilers give a function's first line, and none gives its last.

const STATEMENT_KEYWORD = /\b(return|if|else|for|while|switch|case|new|throw|await|match|let|in|go|defer)\b/;
const KEYWORD_DEFINITION = /\b(?:fn|def|function\*?|func(?: \([^)]*\))?) +([\w$]+)/;
/** Return type and qualifiers, then the name and its opening parenthesis. */
const TYPED_DEFINITION = /^([\w\s:<>,*&[\]~.@?]*?)\b([\w$]+)\s*\(/;
const MAX_DEFINITION_LENGTH = 500;

/** Returns the name of the function whose definition starts on `line`, if any. */
export function parseDefinitionName(line: string): string | undefined {
  if (line.length > MAX_DEFINITION_LENGTH || isCommentOrBlank(line) || /^[^{]*;\s*$/.test(line))
    return undefined;
  const keywordName = KEYWORD_DEFINITION.exec(line)?.[1];
  if (keywordName) return keywordName;
  const [head, prefix = "", name] =
    TYPED_DEFINITION.exec(line.replace(/__attribute__\(\(.*?\)\)/g, "")) ?? [];
  if (head === undefined || STATEMENT_KEYWORD.test(head) || prefix.endsWith(".")) return undefined;
  const hasReturnType = /\S[\s*&]/.test(prefix);
  return hasReturnType || /^\S|\{\s*$/.test(line) ? name : undefined;
}

/** Splits a symbol such as `<store::Log as Write>::append::{closure#0}` into `store`, `Log` and `append`. */
export function splitSymbol(symbol: string): string[] {
  let text = symbol.replace(/^<&?(?:mut )?([\w:]+)/, "$1<").replace(/lambda\$(\w+)(?:\$\d+)?/, "$1");
  for (let previous = ""; previous !== text;) {
    previous = text;
    text = text.replace(/<[^<>]*>|\{[^{}]*\}|\([^()]*\)|\[[^[\]]*\]/g, "");
  }
  const words = text
    .replace(/ const\b/g, "")
    .trim()
    .split(" ");
  return (words.at(-1)?.match(/[A-Za-z_$][\w$]*/g) ?? []).filter((word) => word !== "operator");
}

export function isCommentOrBlank(line: string): boolean {
  return /^\s*($|\/\/|\/\*.*\*\/\s*$|\/\*(?!.*\*\/)|\*(\s|\/|$)|#(\s|$))/.test(line);
}

/** Returns the last line of the function that starts at `startLine`, by its indentation. Lines count from 1. */
export function findFunctionEnd(lines: readonly string[], startLine: number): number {
  let index = startLine - 1;
  while (/^\s*@[^{]*$/.test(lines[index] ?? "")) index++;
  const getIndentation = (line: string): number => line.length - line.trimStart().length;
  const indentation = getIndentation(lines[index] ?? "");
  let endIndex = index;
  while (++index < lines.length) {
    const line = lines[index] as string;
    if (isCommentOrBlank(line)) continue;
    if (getIndentation(line) <= indentation) {
      if (/^\s*\}/.test(line)) return index + 1;
      // The rest of the signature, a label or a preprocessor directive does not end the function.
      if (!/^\s*([{)]|where\b|\w+:\s*$|#\s*(if|el|endif|pragma))/.test(line)) break;
    }
    endIndex = index;
  }
  return endIndex + 1;
}

/** A line of the patch's version of a file. With `isDeletion`, code was removed after it. */
export interface ChangedLine {
  readonly line: number;
  readonly isDeletion: boolean;
}

/** Parses the `--unified=0` diff of one file. Comments and blank lines are not changes. */
export function parseChangedLines(diff: string): ChangedLine[] {
  return diff
    .split(/^(?=@@ )/m)
    .slice(1)
    .flatMap((hunk): ChangedLine[] => {
      const [header = "", ...rows] = hunk.split("\n");
      const start = Number(/ \+(\d+)/.exec(header)?.[1]);
      const selectRows = (sign: string): string[] =>
        rows.filter((row) => row.startsWith(sign)).map((row) => row.slice(1));
      const added = selectRows("+").flatMap((text, offset) =>
        isCommentOrBlank(text) ? [] : { line: start + offset, isDeletion: false },
      );
      if (added.length > 0 || selectRows("-").every(isCommentOrBlank)) return added;
      return [{ line: Math.max(1, start), isDeletion: true }];
    });
}
