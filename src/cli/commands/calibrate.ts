import type { Command } from "commander";
import { calibrate } from "../../commands/calibrate.ts";
import { renderCalibration } from "../../report/calibration.ts";
import { formatFailureLines } from "../../report/terminal.ts";
import { toFailure } from "../../result/failure.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { writeWholeFile } from "../../util/write.ts";
import { addMeasuringOptions, createSessionOptions, type MeasuringFlags } from "../measuring.ts";

export function registerCommand(program: Command): void {
  const command = program
    .command("calibrate")
    .description("measure unchanged code, and propose a threshold for each metric too noisy for its own");
  addMeasuringOptions(command)
    .option("--json <file>", "also write the findings as JSON")
    .action(async (flags: MeasuringFlags & { readonly json?: string }) => {
      const options = createSessionOptions(flags);
      const result = await calibrate(options).catch((error) => {
        throw new UserError(
          options.signal?.aborted
            ? "The calibration was interrupted."
            : formatFailureLines(toFailure(error)).join("\n"),
        );
      });
      console.log(renderCalibration(result));
      if (flags.json) await writeWholeFile(flags.json, `${JSON.stringify(result, null, 2)}\n`);
      const isSettled = result.metrics.every(({ holds, proposed }) => holds || proposed !== undefined);
      if (!isSettled || result.metrics.length === 0) process.exitCode = EXIT_CODES.inconclusive;
    });
}
