import { type Command, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import { durationSchema } from "../config/values.ts";
import type { SessionOptions } from "../experiment/session.ts";
import { createProgress } from "../util/progress.ts";

export interface MeasuringFlags {
  readonly config?: string;
  readonly task?: string[];
  readonly tag?: string[];
  readonly budget?: number;
  readonly seed?: number;
  readonly logs?: string;
  readonly inventory?: string;
}

/** Creates a flag parser from the `schema` that the config uses for the same kind of value. */
export function createFlagParser<Value>(schema: z.ZodType<Value>): (text: string) => Value {
  return (text) => {
    const parsed = schema.safeParse(text);
    if (parsed.success) return parsed.data;
    throw new InvalidArgumentError(`Please ${parsed.error.issues[0]?.message}.`);
  };
}

export const collectRepeatedFlag = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const seedSchema = z
  .string()
  .regex(/^\d{1,10}$/, "write a whole number")
  .transform(Number);

/** Adds the flags of every command that runs tasks. */
export function addMeasuringOptions(command: Command): Command {
  return command
    .option("--config <file>", "the config (default: noisegate.yml at the repository's root)")
    .option("--task <name>", "run only this task; may be a glob, and may be repeated", collectRepeatedFlag)
    .option("--tag <tag>", "run only the tasks with this tag; may be repeated", collectRepeatedFlag)
    .option(
      "--budget <time>",
      "the maximum time to spend measuring, such as 90s",
      createFlagParser(durationSchema),
    )
    .addOption(
      new Option("--seed <number>", "fixes the order of the trials").argParser(createFlagParser(seedSchema)),
    )
    .option("--logs <directory>", "where to keep the logs and samples")
    .option(
      "--inventory <file>",
      "the hosts that clusters run on (default: $NOISEGATE_INVENTORY, or this machine)",
    );
}

export interface ComparisonFlags {
  readonly base?: string;
  readonly patch?: string;
  readonly bench?: string[];
}

/** Adds the flags that choose the two sides and their benchmarks. */
export function addComparisonOptions(command: Command): Command {
  return command
    .option("--base <ref>", "what to compare with (default: the merge base with the default branch)")
    .option("--patch <ref>", "measure this commit in place of the work tree")
    .option(
      "--bench <pattern>",
      "run only the harness benchmarks whose name contains this; may be repeated",
      collectRepeatedFlag,
    );
}

export function createSessionOptions(flags: MeasuringFlags): SessionOptions {
  const { config, task, tag, budget, seed, logs, inventory } = flags;
  const progress = createProgress(process.stderr);
  return {
    config,
    tasks: task,
    tags: tag,
    budget,
    seed,
    logs,
    inventory,
    progress,
    signal: createInterruptSignal(),
  };
}

/**
 * Returns a signal that aborts on SIGINT, SIGTERM or SIGHUP. The process keeps running, so that it can save
 * the samples.
 */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => controller.abort());
  return controller.signal;
}
