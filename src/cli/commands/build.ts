import { type Command, Option } from "commander";
import { buildArtifacts } from "../../commands/shards/build.ts";
import { getOutputTail } from "../../report/summary.ts";
import { toFailure } from "../../result/failure.ts";
import { SIDES, type Side } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { addSideOptions, createSideOptions, type SideFlags } from "../sharding.ts";

export function registerCommand(program: Command): void {
  addSideOptions(program.command("build"))
    .description("build each side into an artifact, for `run` to measure on another machine")
    .requiredOption("--output <directory>", "where base.tar and patch.tar go; keep it out of the work tree")
    .addOption(new Option("--side <side>", "build only this side").choices(SIDES))
    .option("--logs <directory>", "where to keep the builds' logs")
    .action(async (flags: SideFlags & { output: string; side?: Side }) => {
      const { output, side } = flags;
      const { files } = await buildArtifacts({ ...createSideOptions(flags), output, side }).catch((error) => {
        const failure = toFailure(error);
        const subject = failure.side ? `The ${failure.side} does not build. ` : "";
        throw new UserError(`${subject}${failure.message}\n${getOutputTail(failure)}`.trim());
      });
      console.log(files.join("\n"));
    });
}
