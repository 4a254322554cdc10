import { stripVTControlCharacters } from "node:util";

/** Control characters, lone surrogates, noncharacters and bidirectional controls. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\ufffe\uffff]/gu;

/** Converts untrusted `text` to one line of printable characters. */
export function toSingleLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\t\n\r\u2028\u2029]+/g, " ")
    .replace(UNPRINTABLE, "\ufffd");
}

/** Splits untrusted `text` into lines of printable characters. */
export function toPrintableLines(text: string): string[] {
  return text.split(/\r\n|[\n\r]/).map((line) => toSingleLine(line.replaceAll("\t", "    ")));
}

/** One line that neither a terminal nor a CI runner reads as a command (`::error::`, `##[error]`). */
export function escapeTerminalText(text: string): string {
  return toSingleLine(text)
    .replace(/^(\s*):(?=:)/, "$1: ")
    .replace(/##(?=\w*\[)/g, "## ");
}

/** Like `escapeTerminalText`, but preserves line breaks. */
export function escapeTerminalLines(text: string): string[] {
  return toPrintableLines(text).map(escapeTerminalText);
}

/** Escapes `text` for XML and HTML content and attribute values. */
export function escapeXml(text: string): string {
  return toPrintableLines(text)
    .join("\n")
    .replace(/[&<>"']/g, toNumericEntity);
}

function toNumericEntity(character: string): string {
  return `&#${character.codePointAt(0)};`;
}

function createCodeFence(text: string, minLength: number): string {
  const runs = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((length, run) => Math.max(length, run.length + 1), minLength));
}

/** Formats inline code that is safe in a table cell. GitHub does not link @name or #123 inside code. */
export function formatMarkdownCode(text: string): string {
  const line = toSingleLine(text).trim();
  if (line === "") return "";
  // Parsers disagree on how a code span in a table escapes a pipe.
  if (line.includes("|")) return `<code>${line.replace(/[!-/:-@[-`{-~]/g, toNumericEntity)}</code>`;
  const fence = createCodeFence(line, 1);
  return fence.length === 1 ? `\`${line}\`` : `${fence} ${line} ${fence}`;
}

const WORD = /`([^`]+)`(?=[.,;:)]*(?:\s|$))|\S+/g;
const PLAIN_WORD = /^(?!.*(?:www\.|gh-\d))[\p{L}\p{N}.,;%'"()+=/?!–…±×-]*:?$/iu;

/**
 * Escapes a sentence that may contain untrusted text. Any word that GitHub could interpret is formatted as
 * code.
 */
export function escapeMarkdown(text: string): string {
  return toSingleLine(text)
    .trim()
    .replace(WORD, (word, quoted?: string) =>
      PLAIN_WORD.test(word) ? word : formatMarkdownCode(quoted ?? word),
    );
}

export function formatMarkdownBlock(text: string, language = "text"): string {
  const body = toPrintableLines(text).join("\n");
  const fence = createCodeFence(body, 3);
  return `${fence}${language}\n${body}\n${fence}`;
}

/** Quotes `args` as one command line for a POSIX shell. */
export function formatShellCommand(args: readonly string[]): string {
  return args
    .map((arg) => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** Returns the shell command that enters the relative path `directory`, whatever CDPATH holds. */
export function formatChangeDirectory(directory: string): string {
  return formatShellCommand(["cd", `./${directory}`]);
}
