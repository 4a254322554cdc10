import type { Command } from "commander";
import { profile } from "../../commands/run.ts";
import { durationSchema } from "../../config/values.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import {
  addComparisonOptions,
  addMeasuringOptions,
  type ComparisonFlags,
  createFlagParser,
  createSessionOptions,
  type MeasuringFlags,
} from "../measuring.ts";
import { addReportOptions, emitReports, PPROF_OPTION, type ReportOptions } from "../reports.ts";

interface Flags extends ComparisonFlags, MeasuringFlags, ReportOptions {
  readonly time?: number;
}

export function registerCommand(program: Command): void {
  const command = addComparisonOptions(program.command("profile"))
    .description("measure the work tree against the base, and name the functions that got slower or faster")
    .option(...PPROF_OPTION)
    .option(
      "--time <time>",
      "the maximum time to spend profiling each task, such as 90s",
      createFlagParser(durationSchema),
    );
  addReportOptions(addMeasuringOptions(command)).action(async (flags: Flags) => {
    const { base, patch, bench: benchmarks, time } = flags;
    const result = await profile({ ...createSessionOptions(flags), base, patch, benchmarks, profile: time });
    await emitReports(result, flags);
    // This command is not a gate, so a regression is not a failure.
    const isProfiled = result.profiles?.some(({ status }) => status === "found" || status === "no-function");
    process.exitCode = isProfiled ? EXIT_CODES.pass : EXIT_CODES.error;
  });
}
