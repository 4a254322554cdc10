import type { Command } from "commander";
import { durationSchema } from "../../config/values.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";
import { createFlagParser } from "../measuring.ts";
import { addScheduleOptions, createSideOptions, type SideFlags } from "../sharding.ts";

export function registerCommand(program: Command): void {
  addScheduleOptions(program.command("plan"))
    .description(
      "list the shards that a patch needs, by the paths that it changes, and estimate their minutes",
    )
    .option("--budget <duration>", "in place of the config's budget", createFlagParser(durationSchema))
    .option("--ec2", "also estimate the price of one EC2 cluster for each shard")
    .option(...JSON_OPTION)
    .action(async (flags: SideFlags & { json?: string; ec2?: boolean }) => {
      const { describePricedPlan, planShardsWithCost } = await import("../../ec2/plan.ts");
      const plan = await planShardsWithCost(createSideOptions(flags), flags.ec2 ?? false);
      await emitHostReport(plan, describePricedPlan(plan), flags.json);
    });
}
