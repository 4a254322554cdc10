import * as core from "@actions/core";
import { EXIT_CODES } from "../result/verdicts.ts";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { escapeTerminalLines } from "../util/escape.ts";
import { limitHeapGrowth } from "../util/heap.ts";
import { COMMANDS } from "./commands.ts";
import { readStep } from "./step.ts";

limitHeapGrowth();

// A cancelled step gets SIGINT, then SIGTERM. The second must not interrupt the clean-up that the first
// began.
const cancel = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => cancel.abort(new UserError("The run was cancelled.")));
}

try {
  const step = await readStep(cancel.signal);
  await (await COMMANDS[step.inputs.command]()).executeCommand(step);
} catch (error) {
  core.error(escapeTerminalLines(getErrorMessage(error)).join("\n"));
  process.exitCode = EXIT_CODES.error;
}
