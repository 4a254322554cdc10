import { Command } from "commander";
import { EXIT_CODES } from "../result/verdicts.ts";
import { getErrorMessage } from "../util/errors.ts";
import { registerCommand } from "./commands/tune.ts";

// The entry point of a bundle with only `noisegate tune`, which an EC2 node downloads at boot.
const program = new Command("noisegate");
registerCommand(program);
program.parseAsync().catch((error: unknown) => {
  console.error(`noisegate: ${getErrorMessage(error)}`);
  process.exitCode = EXIT_CODES.error;
});
