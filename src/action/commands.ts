import type { Step } from "./step.ts";

export interface ActionCommand {
  /** Sets `process.exitCode` for a verdict. Whatever it throws fails the step with the error code. */
  executeCommand(step: Step): Promise<void>;
}

/** Each command loads only when it is used. */
export const COMMANDS: Record<Step["inputs"]["command"], () => Promise<ActionCommand>> = {
  run: () => import("./commands/run.ts"),
  measure: () => import("./commands/measure.ts"),
  publish: () => import("./commands/publish.ts"),
  compare: () => import("./commands/compare.ts"),
  plan: () => import("./commands/plan.ts"),
  build: () => import("./commands/build.ts"),
  gate: () => import("./commands/gate.ts"),
  start: () => import("./commands/start.ts"),
  watch: () => import("./commands/watch.ts"),
  stop: () => import("./commands/stop.ts"),
  "check-ec2": () => import("./commands/check-ec2.ts"),
  "fetch-history": () => import("./commands/fetch-history.ts"),
  study: () => import("./commands/study.ts"),
  "study-cost": () => import("./commands/study-cost.ts"),
  nightly: () => import("./commands/nightly.ts"),
  history: () => import("./commands/history.ts"),
};
