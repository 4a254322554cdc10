import type { Round } from "../../result/log.ts";
import type { Mode } from "../../result/plan.ts";
import type { RoundRequest } from "../scheduler/runner.ts";
import type { MeasuredTrial } from "../trial/measure-trials.ts";

/**
 * Runs the rounds of one task in one mode. An instance lives for the whole run, so it may keep state between
 * rounds and delegate to other executors, as a cross-check or as a fallback.
 */
export interface RoundExecutor {
  /** Returns the rounds to log: the requested one, unless a later call returns it, after any cross-check rounds. */
  runRound(request: RoundRequest): Promise<Round[]>;
  /** Removes the rounds that no call has returned yet, and returns them as cross-check rounds. */
  takeWithheldRounds?(): Round[];
}

export function createRound(
  task: string,
  kind: Round["kind"],
  mode: Mode,
  measured: readonly MeasuredTrial[],
): Round {
  return { task, kind, mode, trials: measured.map(({ trial }) => trial) };
}
