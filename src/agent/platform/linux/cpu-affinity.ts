import { execFileSync, spawnSync } from "node:child_process";
import { readAllowedCpus } from "./proc.ts";

/** As the agent started. */
const ALLOWED_CPUS = readAllowedCpus();
/** Pinned jobs share the last CPU, since the first takes most interrupts. */
const PINNED_CPU = String(ALLOWED_CPUS.at(-1));
let hasReservedCpu = false;

/** Returns the words that precede a job's shell to set its CPUs. A job must not inherit the agent's restriction. */
export function getAffinityPrefix(isPinned: boolean): string[] {
  if (isPinned) reserveCpu();
  if (!isPinned && !hasReservedCpu) return [];
  return ["taskset", "--cpu-list", isPinned ? PINNED_CPU : ALLOWED_CPUS.join()];
}

/** Moves one thread to the CPU of pinned jobs, or back to all CPUs. A thread that has exited is ignored. */
export function setThreadPinned(threadId: number, isPinned: boolean): void {
  reserveCpu();
  spawnSync("taskset", ["--pid", "--cpu-list", isPinned ? PINNED_CPU : ALLOWED_CPUS.join(), `${threadId}`]);
}

/** Takes the agent off that CPU for good: waking up behind a job, it would end a time slice milliseconds late. */
function reserveCpu(): void {
  if (hasReservedCpu || ALLOWED_CPUS.length === 1) return;
  execFileSync("taskset", ["--pid", "--cpu-list", ALLOWED_CPUS.slice(0, -1).join(), `${process.pid}`]);
  hasReservedCpu = true;
}
