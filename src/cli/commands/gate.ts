import { type Command, Option } from "commander";
import { gate } from "../../commands/shards/gate.ts";
import { SIDES } from "../../result/verdicts.ts";
import { addReportOptions, emitReports, PPROF_OPTION, type ReportOptions } from "../reports.ts";
import { addScheduleOptions, createSideOptions, type SideFlags } from "../sharding.ts";

export function registerCommand(program: Command): void {
  const command = addScheduleOptions(program.command("gate"))
    .description("give one verdict from the samples of every shard")
    .argument("[results...]", "the files that `run --shard --json` wrote, or directories of them")
    .option(...PPROF_OPTION)
    .addOption(
      new Option("--policy <side>", "whose thresholds and gates hold").choices(SIDES).default("base"),
    );
  addReportOptions(command).action(async (results: string[], flags: SideFlags & ReportOptions) => {
    await emitReports(await gate({ ...createSideOptions(flags), results }), flags);
  });
}
