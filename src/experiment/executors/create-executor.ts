import type { Task } from "../../config/tasks.ts";
import { AutoExecutor } from "./auto.ts";
import { BurstExecutor } from "./bursts.ts";
import type { RoundExecutor } from "./executor.ts";
import { InterleavedExecutor } from "./interleaved.ts";
import { createLockstepMode } from "./lockstep.ts";
import { SerialExecutor } from "./serial.ts";
import type { ServiceGroup } from "./service-group.ts";
import type { TaskRunner } from "./task-runner.ts";

/** To add a mode, implement `RoundExecutor` or `InterleavedMode` in one file of this directory and register it here. */
const EXECUTORS: Record<Task["mode"], (runner: TaskRunner) => RoundExecutor> = {
  auto: (runner) => new AutoExecutor(runner),
  serial: (runner) => new SerialExecutor(runner),
  lockstep: (runner) => {
    const canPin = Object.keys(runner.task.services).length === 0;
    return new InterleavedExecutor(runner, createLockstepMode({ canPin }));
  },
  // Concurrent rounds are valid only after the probe with which `auto` begins.
  concurrent: (runner) => new AutoExecutor(runner),
};

export function createExecutor(runner: TaskRunner, group?: ServiceGroup): RoundExecutor {
  return group ? new BurstExecutor(runner, group) : EXECUTORS[runner.task.mode](runner);
}
