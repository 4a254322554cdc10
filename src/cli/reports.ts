import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { renderTerminal } from "../report/terminal.ts";
import { serializeResult } from "../result/file.ts";
import { exitCodeOf } from "../result/outcome.ts";
import { saveProfileFiles } from "../result/profile-files.ts";
import type { Result } from "../result/result.ts";
import { UserError } from "../util/errors.ts";
import { waitForAll } from "../util/promises.ts";
import { writeWholeFile } from "../util/write.ts";

const KINDS = ["json", "markdown", "junit", "html"] as const;
type Kind = (typeof KINDS)[number];
export type ReportOptions = { readonly [Key in Kind]?: string | undefined };
export type Renderers = { readonly [Key in Kind]?: () => Promise<string | Iterable<string>> };

const STANDARD_OUTPUT = "-";

/** Adds `--html`, and a flag for each other kind that has a description. */
export function addFileOptions(command: Command, descriptions: ReportOptions): Command {
  const all = { ...descriptions, html: "write the report as one HTML file, with charts" };
  for (const [kind, description] of Object.entries(all)) command.option(`--${kind} <file>`, description);
  return command.hook("preAction", () => {
    const paths = KINDS.flatMap((kind) => command.opts<ReportOptions>()[kind] ?? []);
    const shared = paths.find((path, index) => paths.indexOf(path) !== index);
    if (shared !== undefined)
      throw new UserError(`Two reports would be written to ${shared}. Give each its own file.`);
  });
}

export function addReportOptions(command: Command): Command {
  return addFileOptions(command, {
    json: "write the result, with every sample (- for standard output)",
    markdown: "write the report as Markdown, as in the pull request comment",
    junit: "write the report as JUnit XML",
  });
}

export const PPROF_OPTION = [
  "--pprof <directory>",
  "write the profiles as files that pprof and speedscope open",
] as const;

/** Prints the report, writes the files asked for and sets the exit code. */
export async function emitReports(
  result: Result,
  options: ReportOptions & { readonly pprof?: string },
): Promise<void> {
  const renderers: Renderers = {
    json: async () => serializeResult(result),
    markdown: async () => (await import("../report/markdown.ts")).renderMarkdown(result),
    junit: async () => (await import("../report/junit.ts")).renderJunit(result),
    html: async () => (await import("../report/html/result-page.ts")).renderHtml(result),
  };
  process.exitCode = exitCodeOf(result);
  await printAndWrite(options, renderers, {
    failed: result.verdict === "error",
    text: (colour) => renderTerminal(result, { colour }),
  });
  if (options.pprof !== undefined) await saveProfileFiles(options.pprof, result.profiles);
}

/**
 * Prints the text, to stderr if a file goes to stdout, and writes the files. One failed write does not
 * prevent the others.
 */
export async function printAndWrite(
  options: ReportOptions,
  renderers: Renderers,
  { failed, text }: { readonly failed: boolean; text(colour: boolean): string },
): Promise<void> {
  const piped = KINDS.some((kind) => options[kind] === STANDARD_OUTPUT);
  const stream = piped || failed ? process.stderr : process.stdout;
  stream.write(text(stream.isTTY && stream.hasColors()));
  const writes = KINDS.map(async (kind) => {
    const [path, render] = [options[kind], renderers[kind]];
    if (path === undefined || !render) return;
    if (path === STANDARD_OUTPUT)
      await pipeline(Readable.from(await render()), process.stdout, { end: false });
    else await writeWholeFile(path, await render());
  });
  await waitForAll(writes);
}
