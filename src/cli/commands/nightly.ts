import type { Command } from "commander";
import { createMeasurer } from "../../commands/history/measurer.ts";
import { runNightly } from "../../commands/history/nightly.ts";
import { createDirectoryStore } from "../../commands/history/stores/directory.ts";
import { renderTerminal } from "../../report/terminal.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { addStoreOptions, openProjectFromFlags, printHistory, type StoreFlags } from "../history.ts";
import { addMeasuringOptions, createSessionOptions, type MeasuringFlags } from "../measuring.ts";

interface Flags extends MeasuringFlags, StoreFlags {
  readonly reference?: string;
  readonly outbox?: string;
}

export function registerCommand(program: Command): void {
  const command = program
    .command("nightly")
    .description("measure HEAD against a reference commit, add it to the history, and explain what changed")
    .option(
      "--reference <ref>",
      "the commit to measure against (default: the config's, or the latest version tag)",
    )
    .option("--outbox <directory>", "write here instead of the store, for `history publish` to add");
  addMeasuringOptions(addStoreOptions(command)).action(async (flags: Flags) => {
    const session = createSessionOptions(flags);
    const { result, analysis } = await runNightly({
      project: await openProjectFromFlags(flags),
      measure: createMeasurer({ ...session, shard: flags.shard }),
      reference: flags.reference,
      outbox: flags.outbox === undefined ? undefined : createDirectoryStore(flags.outbox),
      signal: session.signal,
      onStep: session.progress?.step,
    });
    if (result.error) process.stderr.write(renderTerminal(result));
    if (!result.error || analysis.history.nights.length > 0) printHistory(analysis);
    if (result.error) process.exitCode = EXIT_CODES.error;
  });
}
