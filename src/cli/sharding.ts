import type { Command } from "commander";
import type { SessionOptions } from "../experiment/session.ts";
import type { Side } from "../result/verdicts.ts";
import { collectRepeatedFlag, createSessionOptions, type MeasuringFlags } from "./measuring.ts";

export interface SideFlags extends MeasuringFlags {
  readonly base?: string;
  readonly patch?: string;
  readonly policy?: Side;
  readonly ignorePaths?: boolean;
}

/** Adds the flags with which `build`, `plan` and `gate` resolve the same two sides as `run`. */
export function addSideOptions(command: Command): Command {
  return command
    .option("--base <ref>", "what to compare with (default: the merge base with the default branch)")
    .option("--patch <ref>", "this commit in place of the work tree")
    .option("--config <file>", "the config (default: noisegate.yml at the repository's root)");
}

/** Adds the side flags, and those with which `plan` and `gate` compute the same shards as `run --shard`. */
export function addScheduleOptions(command: Command): Command {
  return addSideOptions(command)
    .option("--task <name>", "only this task; may be a glob, and may be repeated", collectRepeatedFlag)
    .option("--tag <tag>", "only the tasks with this tag; may be repeated", collectRepeatedFlag)
    .option("--ignore-paths", "take tasks whatever paths the patch changes");
}

export function createSideOptions(flags: SideFlags): SessionOptions {
  const { base, patch, policy, ignorePaths } = flags;
  return { ...createSessionOptions(flags), base, patch, policy, ignorePaths };
}
