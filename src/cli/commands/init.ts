import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { type Command, Option } from "commander";
import { calibrate } from "../../commands/calibrate.ts";
import { repositorySchema } from "../../commands/init/callers.ts";
import { addThresholds } from "../../commands/init/config.ts";
import { CI_SYSTEMS, type InitOptions, type InitResult, initRepository } from "../../commands/init/init.ts";
import { describeBudgetEstimate, tryConfig } from "../../commands/init/try-config.ts";
import { CONFIG_FILE } from "../../config/load.ts";
import { commandSchema, durationSchema } from "../../config/values.ts";
import { findRoot } from "../../git/repository.ts";
import { renderCalibration } from "../../report/calibration.ts";
import { formatFailureLines } from "../../report/terminal.ts";
import { toFailure } from "../../result/failure.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { UserError } from "../../util/errors.ts";
import { escapeTerminalText } from "../../util/escape.ts";
import { writeWholeFile } from "../../util/write.ts";
import { createFlagParser, createSessionOptions } from "../measuring.ts";

interface Flags extends InitOptions {
  readonly calibrate?: boolean;
  readonly try: boolean;
}

export function registerCommand(program: Command): void {
  program
    .command("init")
    .description(
      "find this repository's benchmarks, and write a config and the files for CI; overwrites nothing",
    )
    .addOption(
      new Option("--ci <system>", "default: evergreen if it has a project file, else github").choices(
        CI_SYSTEMS,
      ),
    )
    .option("--ec2", "have the required check measure on EC2")
    .addOption(
      new Option("--runs-on <label>", "have the required check measure on this runner").conflicts("ec2"),
    )
    .option(
      "--from <owner/name>",
      "the repository that holds Noisegate's workflows",
      createFlagParser(repositorySchema),
    )
    .option(
      "--run <command>",
      "time this command, in place of the benchmarks found",
      createFlagParser(commandSchema),
    )
    .option("--build <command>", "build each side with this command", createFlagParser(commandSchema))
    .option("--no-try", "do not try the new config, and so run none of the repository's code")
    .option("--calibrate", "measure this machine's noise, and write thresholds that it allows (default: ask)")
    .option("--no-calibrate", "do not ask")
    .option(
      "--budget <time>",
      "the config's budget, which a calibration keeps to",
      createFlagParser(durationSchema),
    )
    .action(async (flags: Flags) => {
      if (flags.calibrate && !flags.try)
        throw new UserError("--calibrate runs the repository's code, so it conflicts with --no-try.");
      const root = await findRoot(process.cwd());
      const outcome = await initRepository(root, flags);
      printLines(describeInitResult(outcome));
      // A calibration tries the config too. Measuring needs Linux, but writing the files does not.
      const shouldTry = flags.try && !flags.calibrate && outcome.proposal && process.platform === "linux";
      const isWorking = shouldTry ? await tryAndReport() : false;
      const calibrates = flags.calibrate ?? (isWorking && (await offerCalibration()));
      if (calibrates) await calibrateConfig(root, flags, outcome);
      const steps = [
        "Run `noisegate run` to measure your changes against the default branch.",
        ...(calibrates
          ? []
          : [
              "Run `noisegate calibrate` where the gate will run, to learn which thresholds its noise allows.",
            ]),
        ...outcome.steps,
      ];
      printLines(["", "Next:", ...steps.map((step, index) => `  ${index + 1}. ${step}`)]);
    });
}

function printLines(lines: readonly string[]): void {
  console.log(lines.map(escapeTerminalText).join("\n"));
}

function describeInitResult({ proposal, files }: InitResult): string[] {
  return [
    ...(proposal?.tasks ?? []).flatMap(({ name, definition: { run, harness, format }, comment }) => [
      `Task ${name}: ${harness ? `every benchmark of the ${harness} harness` : run}`,
      ...(comment && !format ? [comment] : []),
    ]),
    ...(proposal?.notes ?? []),
    ...files.map(({ path, written }) => (written ? `Wrote ${path}` : `Kept ${path}, which exists`)),
  ];
}

/** Returns whether the config works. A failure sets the exit code, and leaves the files for the user to correct. */
async function tryAndReport(): Promise<boolean> {
  printLines(["", "Trying the config, which builds and runs the repository's code. --no-try skips this."]);
  try {
    printLines(describeBudgetEstimate(await tryConfig(createSessionOptions({}))));
    return true;
  } catch (error) {
    const lines = [
      `The files are written, but trying ${CONFIG_FILE} failed.`,
      ...formatFailureLines(toFailure(error)),
    ];
    console.error(lines.join("\n"));
    process.exitCode = EXIT_CODES.error;
    return false;
  }
}

async function offerCalibration(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal
    .question(
      "\nCalibrate the thresholds on this machine now? It builds twice and can take ten minutes. [y/N] ",
    )
    .catch(() => "")
    .finally(() => terminal.close());
  return /^\s*y/i.test(answer);
}

async function calibrateConfig(root: string, { budget }: Flags, { proposal }: InitResult): Promise<void> {
  const result = await calibrate(createSessionOptions({ budget })).catch((error) => {
    throw new UserError(
      ["The files are written, but calibrating failed.", ...formatFailureLines(toFailure(error))].join("\n"),
    );
  });
  console.log(`\n${renderCalibration(result)}`);
  if (!proposal || result.metrics.every(({ proposed }) => proposed === undefined)) return;
  const path = join(root, CONFIG_FILE);
  await writeWholeFile(path, addThresholds(await readFile(path, "utf8"), result));
  console.log(`\nThese thresholds are now in ${CONFIG_FILE}.`);
}
