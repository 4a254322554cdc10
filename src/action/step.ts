import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import * as core from "@actions/core";
import type { GitHub } from "../github/client.ts";
import { type Context, readContext } from "../github/context.ts";
import { UserError } from "../util/errors.ts";
import { escapeTerminalText } from "../util/escape.ts";
import { type Inputs, parseInputs } from "./inputs.ts";

/** In bytes. GitHub drops a step summary of over 1 MiB. */
export const SUMMARY_LIMIT = 1_000_000;

/** The arguments of every command. */
export interface Step {
  readonly inputs: Inputs;
  readonly context: Context;
  /** The working directory, which is also the process's. */
  readonly cwd: string;
  /** An absolute path. */
  readonly resultPath: string;
  /** Aborts when the job is cancelled. */
  readonly signal: AbortSignal;
}

export async function readStep(signal: AbortSignal): Promise<Step> {
  const inputs = parseInputs(core.getInput);
  const context = await readContext(process.env);
  const cwd = resolve(inputs.workingDirectory);
  if (!existsSync(cwd)) throw new UserError(`Input "working-directory": there is no directory ${cwd}.`);
  process.chdir(cwd);
  const defaultResultPath = join(
    context.temporaryDirectory,
    "noisegate",
    `${encodeURIComponent(inputs.name)}.json`,
  );
  return { inputs, context, cwd, resultPath: resolve(inputs.result ?? defaultResultPath), signal };
}

/** A client for the workflow's repository. */
export async function connectStep({ context, signal }: Step, token: string): Promise<GitHub> {
  const { connectGitHubClient: connect } = await import("../github/client.ts");
  const { apiUrl, owner, repo } = context;
  return connect({
    token,
    apiUrl,
    owner,
    repo,
    signal,
    onWait: (text) => core.info(escapeTerminalText(text)),
  });
}
