import { Command, CommanderError } from "commander";
import { EXIT_CODES } from "../result/verdicts.ts";
import { getErrorMessage } from "../util/errors.ts";
import { VERSION } from "../util/version.ts";
import { COMMANDS } from "./commands.ts";

/**
 * Commands set `process.exitCode` from the verdict. An error that they throw is printed, and sets the exit
 * code 2.
 */
export async function runProgram(args: readonly string[]): Promise<void> {
  handleOutputErrors();
  const program = new Command("noisegate")
    .description("Did this patch make the system slower, or was that the machine?")
    .version(VERSION)
    .exitOverride();
  const named = Object.entries(COMMANDS).filter(([name]) => name === args[0]);
  for (const [, load] of named.length > 0 ? named : Object.entries(COMMANDS)) {
    (await load()).registerCommand(program);
  }
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.error;
      return;
    }
    console.error(`noisegate: ${getErrorMessage(error)}`);
    process.exitCode = EXIT_CODES.error;
  }
}

/**
 * An unhandled stream error would exit with status 1, which means a regression, before the samples are saved.
 */
function handleOutputErrors(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    // The reader, such as `head`, has closed the pipe.
    if (error.code === "EPIPE") return;
    console.error(`noisegate: Cannot write to standard output: ${error.message}`);
    process.once("exit", () => {
      process.exitCode = EXIT_CODES.error;
    });
  });
}
