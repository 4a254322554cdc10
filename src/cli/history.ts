import type { Command } from "commander";
import type { Analysis } from "../commands/history/analysis.ts";
import { openProject, type Project } from "../commands/history/project.ts";
import { openBucketStore } from "../ec2/history-store.ts";
import { renderHistory } from "../report/history.ts";
import { EXIT_CODES } from "../result/verdicts.ts";

export interface StoreFlags {
  readonly store?: string;
  readonly shard?: string;
  readonly config?: string;
}

export function addStoreOptions(command: Command): Command {
  return command
    .option("--store <location>", "branch:NAME, s3://BUCKET or a directory (default: the config's)")
    .option("--shard <name>", "one cluster's tasks, which have a history of their own");
}

export function openProjectFromFlags(flags: StoreFlags): Promise<Project> {
  return openProject({ ...flags, openBucket: openBucketStore });
}

/** Prints the analysis. An open alert sets the exit code of a regression. */
export function printHistory(analysis: Analysis): void {
  process.stdout.write(renderHistory(analysis));
  process.exitCode = analysis.alerts.length > 0 ? EXIT_CODES.regression : EXIT_CODES.pass;
}
