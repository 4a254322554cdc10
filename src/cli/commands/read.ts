import { type Command, Option } from "commander";
import { refuseOverwrite } from "../../commands/compare/overwrite.ts";
import { FORMAT_NAMES, type FormatName } from "../../config/format-names.ts";
import { readWithFormat } from "../../formats/index.ts";
import { listMetrics } from "../../formats/listing.ts";
import { mergeOutputs } from "../../formats/outputs.ts";
import { renderMetricList } from "../../report/listing.ts";
import { formatSourceName, readTextFile } from "../../util/text-files.ts";
import { writeWholeFile } from "../../util/write.ts";

interface Options {
  readonly format: FormatName;
  readonly pattern?: string[];
  readonly json?: string;
}

export function registerCommand(program: Command): void {
  program
    .command("read")
    .description("show the metrics that Noisegate reads from a benchmark's output")
    .argument("<files...>", "the tool's output (- for standard input)")
    .addOption(new Option("--format <name>", "the tool's format").choices(FORMAT_NAMES).default("auto"))
    .addOption(
      new Option(
        "--pattern <regex>",
        "your own pattern, with groups named value, name and unit; may be repeated",
      )
        .argParser((pattern, previous: string[] = []) => [...previous, pattern])
        .implies({ format: "pattern" }),
    )
    .option("--json <file>", "write the metrics, with every value (- for standard output)")
    .action(printMetrics);
}

async function printMetrics(files: readonly string[], { format, pattern, json }: Options): Promise<void> {
  await refuseOverwrite(files, [json]);
  const outputs = [];
  for (const file of files)
    outputs.push(
      readWithFormat(await readTextFile(file), { format, pattern, source: formatSourceName(file) }),
    );
  const formats = [...new Set(outputs.map((output) => output.format))];
  const metrics = listMetrics(mergeOutputs(outputs.map(({ readings }) => readings)));
  const serializeMetrics = (): string => `${JSON.stringify({ formats, metrics })}\n`;
  process.stdout.write(json === "-" ? serializeMetrics() : renderMetricList(formats, metrics));
  if (json !== undefined && json !== "-") await writeWholeFile(json, serializeMetrics());
}
