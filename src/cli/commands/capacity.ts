import { type Command, Option } from "commander";
import * as z from "zod";
import { type CapacityRequest, computeCapacityFromFile } from "../../commands/study/capacity-file.ts";
import { percentSchema } from "../../config/values.ts";
import { renderCapacity } from "../../report/capacity.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";
import { createFlagParser } from "../measuring.ts";

const TARGET_HELP = "write a number above zero in the samples' unit, with no commas: 20000";
const targetSchema = z.coerce.number(TARGET_HELP).min(1e-100, TARGET_HELP).max(1e100, TARGET_HELP);
const confidenceSchema = percentSchema.refine(
  (fraction) => fraction === 1 || fraction < 0.99999901,
  "write at most 99.9999%, or 100% for the worst case",
);

export function registerCommand(program: Command): void {
  const confidence = new Option(
    "--confidence <percent>",
    "the required probability that the nodes reach the target",
  );
  program
    .command("capacity")
    .description("find how many nodes reach a total, from one node's samples")
    .argument("<file>", "CSV with the column value (- for standard input)")
    .requiredOption(
      "--target <number>",
      "the total to reach, in the samples' unit",
      createFlagParser(targetSchema),
    )
    .addOption(confidence.argParser(createFlagParser(confidenceSchema)).default(0.99, "99%"))
    .option("--series <name>", "take only this series of the file")
    .option("--variant <name>", "take only this variant of the file")
    .option(...JSON_OPTION)
    .action(async (file: string, { json, ...question }: CapacityRequest & { json?: string }) => {
      const answer = await computeCapacityFromFile(file, question);
      await emitHostReport(answer, renderCapacity(answer), json);
    });
}
