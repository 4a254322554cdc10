import { constants } from "node:os";
import type { JobOutcome, JobSpec } from "../../agent/job.ts";
import type { Host } from "../../hosts/host.ts";
import { RunFailure } from "../../result/failure.ts";
import type { Side } from "../../result/verdicts.ts";
import { formatDuration } from "../../util/format.ts";
import { MAX_FILE_BYTES } from "../../util/text-files.ts";

const EXIT_STATUS_HINTS: Readonly<Record<number, string>> = {
  127: ": a program was not found. Each side is a fresh checkout without ignored files, so have `build` make or install it.",
  141: ". If it is a pipeline whose reader stops early, as `head` does, put `set +o pipefail;` before it.",
  143: ". If it runs `kill 0`, which ends the command too, leave that out: Noisegate ends whatever is left running.",
};

/** One of the user's commands, on a host. */
export interface Command {
  /** Its name in messages, such as "The build". */
  readonly title: string;
  readonly host: Host;
  readonly spec: JobSpec;
  /** Set for a task's commands. */
  readonly side?: Side;
}

export interface PreparedCommand extends Command {
  readonly job: number;
}

export async function prepareCommand(command: Command): Promise<PreparedCommand> {
  return { ...command, job: await command.host.agent.prepareJob(command.spec) };
}

/** Runs `command` until it exits. Its background processes keep running until its scope is terminated. */
export async function executeCommand(
  command: Command,
  timeoutSeconds: number,
  signal?: AbortSignal,
): Promise<JobOutcome> {
  const prepared = await prepareCommand(command);
  signal?.throwIfAborted();
  return requireSuccess(command, await command.host.agent.runJob(prepared.job, timeoutSeconds));
}

/** Runs `command`, and then terminates its scope. */
export async function executeInNewScope(
  command: Command,
  timeoutSeconds: number,
  signal?: AbortSignal,
): Promise<JobOutcome> {
  try {
    return await executeCommand(command, timeoutSeconds, signal);
  } finally {
    await command.host.agent.terminateScope(command.spec.scope);
  }
}

export async function requireSuccess(command: Command, outcome: JobOutcome): Promise<JobOutcome> {
  if (outcome.status === 0) return outcome;
  throw await createCommandFailure(command, `${command.title} ${describeExit(outcome)}`);
}

/** Creates a failure that includes the tail of the command's output. */
export async function createCommandFailure({ host, spec }: Command, message: string): Promise<RunFailure> {
  const output = await host.agent.readLogTail(spec.stdout ? [spec.stdout, spec.log] : [spec.log]);
  return new RunFailure(message, { host: host.name, ...(output && { output }) });
}

export function describeExit({ status, abortReason: cut, seconds }: JobOutcome): string {
  if (cut === "timeout") {
    return `did not end within ${formatDuration(seconds)}, and was killed. If it needs longer, raise \`timeout\`.`;
  }
  if (cut === "output")
    return `printed more than the limit of ${MAX_FILE_BYTES / 1e6} MB. Have it print less.`;
  const signal = Object.entries(constants.signals).find(([, number]) => number === status - 128)?.[0];
  return `ended with status ${status}${signal ? ` (${signal})` : ""}${EXIT_STATUS_HINTS[status] ?? "."}`;
}
