import type { Architecture } from "../config/ec2-constants.ts";
import type { RunnerProgram } from "../github/runners.ts";
import type { Aws } from "./aws.ts";
import type { BootstrapStore } from "./bootstrap-store.ts";
import type { TagValues } from "./resources.ts";
import type { Stack } from "./stack.ts";

/** The state that the clusters of one start share after it leaves the queue. */
export interface LaunchSession {
  readonly aws: Aws;
  readonly stack: Stack;
  readonly bootstrapStore: BootstrapStore;
  /** The prefix of every resource name, unique to this start. */
  readonly prefix: string;
  readonly tags: TagValues;
  readonly deadline: Date;
  /** Epoch milliseconds by which every node must be ready. */
  readonly readyBy: number;
  readonly runnerPrograms?: Readonly<Record<Architecture, RunnerProgram>>;
  readonly sshFrom?: string;
  readonly signal: AbortSignal;
  onStep(text: string): void;
}
