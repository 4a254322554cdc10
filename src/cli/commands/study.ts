import { type Command, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import type { Study } from "../../commands/study/study.ts";
import { countSchema, type Level, levelSchema } from "../../config/study-schema.ts";
import { percentSchema } from "../../config/values.ts";
import { DEFAULT_STACK } from "../../ec2/names.ts";
import { renderSectionsAsMarkdown, renderSectionsAsText } from "../../report/sections.ts";
import { createStudySections } from "../../report/study.ts";
import { serializeResult } from "../../result/file.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import {
  addMeasuringOptions,
  collectRepeatedFlag,
  createFlagParser,
  createSessionOptions,
  type MeasuringFlags,
} from "../measuring.ts";
import { addFileOptions, printAndWrite, type Renderers, type ReportOptions } from "../reports.ts";

interface Flags extends MeasuringFlags, ReportOptions {
  readonly from?: string;
  readonly trials?: number;
  readonly clusters?: number;
  readonly variant?: string[];
  readonly baseline?: string;
  readonly goal?: number;
  readonly need?: Record<string, Level>;
  readonly aa?: number;
  readonly ec2?: boolean;
  readonly cost?: boolean;
  readonly stack?: string;
  readonly region?: string;
  readonly sshFrom?: string;
}

const COUNT_HELP = "write a whole number from 1 to 1000";
const parseCount = createFlagParser(
  z
    .string()
    .transform(Number)
    .refine((value) => countSchema.safeParse(value).success, COUNT_HELP),
);
const DESIGN_FLAGS = ["trials", "clusters", "variant"];
const CLOUD_FLAGS = ["cost", "stack", "region", "sshFrom"] as const;
const MEASURING_FLAGS = ["config", "task", "tag", "budget", "seed", "logs", "inventory"];

function collectNeed(text: string, earlier: Flags["need"]): Flags["need"] {
  const separatorIndex = text.lastIndexOf("=");
  if (separatorIndex < 1) throw new InvalidArgumentError("Please write a metric and its level: copy=20000.");
  return {
    ...earlier,
    [text.slice(0, separatorIndex).trim()]: createFlagParser(levelSchema)(text.slice(separatorIndex + 1)),
  };
}

export function registerCommand(program: Command): void {
  const from = new Option("--from <file>", "analyse a CSV with the columns series, host and value");
  const aa = new Option("--aa [runs]", "run the real gate on unchanged code, and count its false alarms");
  const command = program
    .command("study")
    .description("measure how noisy one build is, here, on an inventory or on fresh EC2 clusters")
    .addOption(from.conflicts([...DESIGN_FLAGS, ...CLOUD_FLAGS, ...MEASURING_FLAGS, "aa", "ec2"]))
    .option("--trials <count>", "trials on each cluster (default: 5)", parseCount)
    .option(
      "--clusters <count>",
      "clusters for each variant, or repeats on one machine (default: 5)",
      parseCount,
    )
    .option("--variant <name>", "take only this variant of the config; may be repeated", collectRepeatedFlag)
    .option("--baseline <name>", "the variant that speeds are a ratio to (default: the first)")
    .option(
      "--goal <percent>",
      "the goal for (max - min) / median (default: 10%)",
      createFlagParser(percentSchema),
    )
    .option(
      "--need <metric=level>",
      "find the cheapest variant that reaches this; may be repeated",
      collectNeed,
    )
    .addOption(
      aa
        .preset("20")
        .argParser(parseCount)
        .conflicts([...DESIGN_FLAGS, "baseline", "goal", "need"]),
    )
    .addOption(new Option("--ec2", "measure on fresh EC2 clusters").conflicts("inventory"))
    .option("--cost", "with --ec2, show the cost and start nothing")
    .option("--stack <name>", `with --ec2, the stack's name (default: ${DEFAULT_STACK})`)
    .option("--region <region>", "with --ec2, the stack's region (default: as for the AWS CLI)")
    .option(
      "--ssh-from <range>",
      "with --ec2, who may reach the nodes (default: this machine's public address)",
    );
  addFileOptions(addMeasuringOptions(command), {
    json: "write the study, with every sample (- for standard output)",
    markdown: "write the report as Markdown",
  }).action(async (flags: Flags) => {
    const study = await runStudyCommand(flags);
    if (!study) return;
    const sections = createStudySections(study);
    const renderers: Renderers = {
      json: async () => serializeResult(study),
      markdown: async () => renderSectionsAsMarkdown(sections),
      html: async () => (await import("../../report/html/study-page.ts")).renderStudyHtml(study),
    };
    if (study.error) process.exitCode = EXIT_CODES.error;
    await printAndWrite(flags, renderers, {
      failed: study.error !== undefined,
      text: () => renderSectionsAsText(sections),
    });
  });
}

/** Imports only the modules that the flags need. Returns undefined for `--cost`. */
async function runStudyCommand(flags: Flags): Promise<Study | undefined> {
  const {
    from,
    trials,
    clusters,
    variant: variants,
    baseline,
    goal,
    need: needs,
    stack = DEFAULT_STACK,
    sshFrom,
  } = flags;
  if (from !== undefined)
    return (await import("../../commands/study/from-csv.ts")).studyFile(from, { baseline, goal, needs });
  if (!flags.ec2 && CLOUD_FLAGS.some((flag) => flags[flag] !== undefined)) {
    throw new UserError("--cost, --stack, --region and --ssh-from are for a study on EC2. Add --ec2.");
  }
  const ec2 = flags.ec2 ? await import("../../ec2/index.ts") : undefined;
  const cloud = ec2?.createClusterProvider({ aws: ec2.connectAws({ region: flags.region }), stack, sshFrom });
  const options = {
    ...createSessionOptions(flags),
    trials,
    clusters,
    variants,
    baseline,
    goal,
    needs,
    cloud,
  };
  const { quoteStudy, study } = await import("../../commands/study/live.ts");
  if (flags.cost) {
    console.log((await quoteStudy(options, flags.aa)).join("\n"));
    return undefined;
  }
  return flags.aa
    ? (await import("../../commands/study/gate-rates.ts")).studyGate(flags.aa, options)
    : study(options);
}
