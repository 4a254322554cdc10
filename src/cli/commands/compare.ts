import { existsSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { type Command, InvalidArgumentError, Option } from "commander";
import type * as z from "zod";
import { compare } from "../../commands/compare/compare.ts";
import { findFiles } from "../../commands/compare/inputs.ts";
import { refuseOverwrite } from "../../commands/compare/overwrite.ts";
import { FORMAT_NAMES, type FormatName } from "../../config/format-names.ts";
import { CONFIG_FILE, loadConfig } from "../../config/load.ts";
import { percentSchema, regexSchema } from "../../config/values.ts";
import type { MetricRule } from "../../result/plan.ts";
import { UserError } from "../../util/errors.ts";
import { addReportOptions, emitReports, type ReportOptions } from "../reports.ts";

interface Flags extends ReportOptions {
  readonly config?: string;
  readonly task?: string;
  readonly format?: FormatName;
  readonly pattern?: string[];
}

export function registerCommand(program: Command): void {
  // The flags that set metrics share one list, so that a later flag wins as a later line of the config does.
  const rules: MetricRule[] = [];
  let threshold: number | undefined;
  const createRuleParser = (set: Omit<MetricRule, "match">) => (match: string) =>
    rules.push({ match, ...set });
  const setThreshold = (text: string): void => {
    const separatorIndex = text.lastIndexOf("=");
    const value = parseArgument(percentSchema, text.slice(separatorIndex + 1));
    if (separatorIndex < 0) threshold = value;
    else rules.push({ match: text.slice(0, separatorIndex), threshold: value });
  };
  const addPattern = (text: string, previous: string[] = []): string[] => [
    ...previous,
    parseArgument(regexSchema, text),
  ];

  const command = program
    .command("compare")
    .description("compare saved benchmark results")
    .argument("<base>", "a file, a directory, a glob in quotes, or - for standard input")
    .argument("<patch>", "the same, for the patch")
    .allowExcessArguments()
    .addOption(new Option("--format <name>", "the files' format (default: auto)").choices(FORMAT_NAMES))
    .option("--pattern <regex>", "read with a pattern that has groups named value, name and unit", addPattern)
    .option("--threshold <[glob=]percent>", "for all metrics or those that match (default: 5%)", setThreshold)
    .option("--gate <glob>", "let these metrics fail the run", createRuleParser({ gates: true }))
    .option("--ungate <glob>", "only show these metrics", createRuleParser({ gates: false }))
    .option("--higher <glob>", "these metrics are better when higher", createRuleParser({ better: "higher" }))
    .option("--lower <glob>", "these metrics are better when lower", createRuleParser({ better: "lower" }))
    .option("--config <file>", `take settings from this config (default: ${CONFIG_FILE}, if there is one)`)
    .option("--task <name>", "the task in the config that the files are results of");

  addReportOptions(command).action(async (base: string, patch: string, flags: Flags) => {
    if (command.args.length > 2) {
      throw new UserError(
        `compare takes one base and one patch, and got ${command.args.length} names. Put each glob in quotes.`,
      );
    }
    // A side that cannot be found is reported with the result.
    const inputs = await Promise.all([base, patch].map((side) => findFiles(side).catch(() => [])));
    await refuseOverwrite(inputs.flat(), [flags.json, flags.markdown, flags.junit, flags.html]);
    // V8 grows the heap to several times the live data. Earlier garbage collection halves peak memory on large files.
    setFlagsFromString("--heap-growing-percent=25 --semi-space-growth-factor=1");
    const configFile = flags.config ?? (existsSync(CONFIG_FILE) ? CONFIG_FILE : undefined);
    const result = await compare({
      base,
      patch,
      config: configFile === undefined ? undefined : await loadConfig(configFile),
      task: flags.task,
      format: flags.format,
      pattern: flags.pattern,
      threshold,
      rules,
      command: ["noisegate", ...program.args],
    });
    await emitReports(result, flags);
  });
}

function parseArgument<Value>(schema: z.ZodType<Value>, text: string): Value {
  const { data, error } = schema.safeParse(text);
  if (error) throw new InvalidArgumentError(`${error.issues[0]?.message}.`);
  return data;
}
