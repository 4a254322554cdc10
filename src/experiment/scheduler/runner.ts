import type { Round } from "../../result/log.ts";
import type { Side } from "../../result/verdicts.ts";

export interface RoundRequest {
  readonly task: string;
  readonly kind: "warmup" | "measure";
  readonly order: readonly Side[];
  /** The fresh code layout to run both sides on, which the round must record. Absent for the initial build. */
  readonly layout?: number;
  /** Whether the task has looked slower. The runner then re-randomizes what state it can before the round. */
  readonly isSuspected?: boolean;
}

/** The round loop's source of measurements: real hosts, or a recorded trace. */
export interface Runner {
  /**
   * Runs one round, and returns it last, after any cross-check rounds. While a cross-check is unresolved, a later call
   * returns it. It has only the patch's trial if the task is new, and another mode after a fallback to serial.
   */
  round(request: RoundRequest): Promise<Round[]>;
  /** Called after the last round. Returns those whose cross-check stayed unresolved, which do not count. */
  takeWithheldRounds?(): Round[];
  /** Tasks with the same batch share processes, if their rounds are requested at the same time. */
  getBatch?(task: string): object | undefined;
  /** Seconds of the budget spent so far. */
  elapsed(): number;
  /** Called after the last round. Throws for an error that is detectable only in the complete `log`. */
  review?(log: readonly Round[]): void;
}
