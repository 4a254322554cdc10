import type { Failure } from "../result/result.ts";
import {
  escapeMarkdown,
  escapeTerminalLines,
  escapeTerminalText,
  formatMarkdownBlock,
} from "../util/escape.ts";
import { formatMarkdownTable, formatTextTable } from "../util/table.ts";
import type { Section } from "./html/report-data.ts";
import { formatErrorContext, getOutputTail } from "./summary.ts";

export function renderSectionsAsText(sections: readonly Section[]): string {
  const parts = sections.map(({ title, lines = [], table, code }) =>
    [
      [title, ...lines].map(escapeTerminalText),
      table
        ? formatTextTable(
            table.columns,
            table.rows.map((row) => row.map(escapeTerminalText)),
          )
        : [],
      code ? escapeTerminalLines(code) : [],
    ]
      .filter((paragraph) => paragraph.length > 0)
      .map((paragraph) => paragraph.join("\n")),
  );
  return `${parts.flat().join("\n\n")}\n`;
}

export function renderSectionsAsMarkdown(sections: readonly Section[]): string {
  const parts = sections.flatMap(({ title, lines = [], table, code }) => [
    `### ${escapeMarkdown(title)}`,
    lines.map((line) => `- ${escapeMarkdown(line)}`).join("\n"),
    table &&
      formatMarkdownTable(
        table.columns,
        table.rows.map((row) => row.map(escapeMarkdown)),
      ),
    code && formatMarkdownBlock(code),
  ]);
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

export function createErrorSection(error: Failure): Section {
  const context = formatErrorContext(error);
  return {
    title: "Error",
    lines: [...error.message.split("\n"), ...(context ? [`At ${context}.`] : [])],
    code: getOutputTail(error),
  };
}
