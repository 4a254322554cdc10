import { type Command, Option } from "commander";
import { run } from "../../commands/run.ts";
import { percentSchema } from "../../config/values.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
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
  readonly policy?: Side;
  readonly threshold?: number;
  readonly precision?: number;
  readonly keep?: boolean;
  readonly shard?: string;
  readonly ignorePaths?: boolean;
  readonly measureAll?: boolean;
  readonly profile: boolean;
  readonly baseArtifact?: string;
  readonly patchArtifact?: string;
}

export function registerCommand(program: Command): void {
  const policy = new Option(
    "--policy <side>",
    "whose thresholds and gates hold (default: base in CI, else patch)",
  );
  const command = addComparisonOptions(program.command("run"))
    .description("measure the work tree against the base, and give a verdict")
    .option(...PPROF_OPTION)
    .option(
      "--threshold <percent>",
      "in place of the config's top-level and task thresholds",
      createFlagParser(percentSchema),
    )
    .option(
      "--precision <percent>",
      "measure until each change is known to within this, such as 1%",
      createFlagParser(percentSchema),
    )
    .option("--keep", "keep both checkouts until the next run, and print their paths")
    .option("--shard <name>", "measure one shard of `noisegate plan`, for `noisegate gate` to judge")
    .option("--ignore-paths", "with --shard, take tasks whatever paths the patch changes")
    .option("--measure-all", "also measure the tasks that the patch cannot affect")
    .option("--no-profile", "do not profile the tasks that regress")
    .option("--base-artifact <path>", "a directory or tar file to use in place of building the base")
    .option("--patch-artifact <path>", "the same for the patch")
    .addOption(policy.choices(SIDES));
  addReportOptions(addMeasuringOptions(command)).action(async (flags: Flags) => {
    const { base, patch, policy, shard, ignorePaths, measureAll } = flags;
    const { bench: benchmarks, threshold, precision, keep } = flags;
    const artifacts = { base: flags.baseArtifact, patch: flags.patchArtifact };
    await emitReports(
      await run({
        ...createSessionOptions(flags),
        benchmarks,
        threshold,
        precision,
        keep,
        base,
        patch,
        policy,
        shard,
        ignorePaths,
        measureAll,
        artifacts,
        ...(!flags.profile && { profile: false }),
      }),
      flags,
    );
  });
}
