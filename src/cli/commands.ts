import type { Command } from "commander";

export interface CommandModule {
  registerCommand(program: Command): void;
}

/** Commands are imported lazily, so that none loads the libraries of another. */
export const COMMANDS: Readonly<Record<string, () => Promise<CommandModule>>> = {
  init: () => import("./commands/init.ts"),
  "update-workflows": () => import("./commands/update-workflows.ts"),
  run: () => import("./commands/run.ts"),
  profile: () => import("./commands/profile.ts"),
  plan: () => import("./commands/plan.ts"),
  build: () => import("./commands/build.ts"),
  gate: () => import("./commands/gate.ts"),
  calibrate: () => import("./commands/calibrate.ts"),
  doctor: () => import("./commands/doctor.ts"),
  ec2: () => import("./commands/ec2.ts"),
  tune: () => import("./commands/tune.ts"),
  read: () => import("./commands/read.ts"),
  compare: () => import("./commands/compare.ts"),
  changes: () => import("./commands/changes.ts"),
  study: () => import("./commands/study.ts"),
  capacity: () => import("./commands/capacity.ts"),
  nightly: () => import("./commands/nightly.ts"),
  history: () => import("./commands/history.ts"),
  bisect: () => import("./commands/bisect.ts"),
  evergreen: () => import("./commands/evergreen.ts"),
};
