import { type Command, InvalidArgumentError, Option } from "commander";
import { renderDiagnosis } from "../../report/doctor.ts";
import { diagnoseHost } from "../../system/doctor.ts";
import { emitHostReport, JSON_OPTION } from "../host-output.ts";

export function registerCommand(program: Command): void {
  program
    .command("doctor")
    .description("show this machine's state and noise, and what would help. It changes nothing")
    .option("--directory <directory>", "where the disk canaries run", ".")
    .option("--seconds <number>", "how long to watch the machine", parseSeconds, 5)
    .option(...JSON_OPTION)
    .addOption(
      new Option("--root <directory>", "the directory to read in place of /").default("/").hideHelp(),
    )
    .action(async (flags: { directory: string; seconds: number; root: string; json?: string }) => {
      const examination = await diagnoseHost(flags);
      await emitHostReport(examination, renderDiagnosis(examination), flags.json);
    });
}

function parseSeconds(text: string): number {
  const seconds = Number(text.replace(/s$/, ""));
  if (seconds >= 1 && seconds <= 3600) return seconds;
  throw new InvalidArgumentError("Give a number from 1 to 3600.");
}
