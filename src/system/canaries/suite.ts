import { getErrorMessage } from "../../util/errors.ts";
import type { CanaryMeasurement } from "./canary.ts";
import { openDiskCanaries } from "./disk.ts";
import { openProbe, serveEcho } from "./network.ts";
import {
  createCpuLoopCanary,
  createMemoryCanary,
  createSleepCanary,
  createSyscallCanary,
} from "./processor.ts";
import { createRotation } from "./rotation.ts";

export type { CanaryMeasurement as Reading } from "./canary.ts";

const LOOPBACK = "127.0.0.1";

export interface CanarySuite {
  /** Plain sentences on the canaries that cannot run on this host. */
  readonly notes: readonly string[];
  /**
   * Runs the CPU loop, and the other canaries round-robin, within `allowanceSeconds`. Allowances too small to
   * use accumulate, and give no readings. `Infinity` runs every canary.
   */
  run(allowanceSeconds: number): Promise<CanaryMeasurement[]>;
  close(): Promise<void>;
}

/** `directory` exists, and is on the disk that the workloads use. */
export async function openCanaries({ directory }: { directory: string }): Promise<CanarySuite> {
  const notes: string[] = [];
  await using pending = new AsyncDisposableStack();
  const disk = await openDiskCanaries(directory).catch((error: unknown) => {
    notes.push(`The disk canaries cannot run in ${directory}: ${getErrorMessage(error)}.`);
  });
  pending.defer(() => disk?.close());
  const server = await serveEcho(LOOPBACK);
  pending.defer(() => server.close());
  const probe = await openProbe(LOOPBACK, server.port, "loopback");
  pending.defer(() => probe.close());
  const run = createRotation(createCpuLoopCanary(), [
    createSyscallCanary(),
    createSleepCanary(),
    createMemoryCanary(),
    ...(disk?.canaries ?? []),
    ...probe.canaries,
  ]);
  // Warms the JIT compiler, which would otherwise show as a disturbance in the first rounds.
  await run(Number.POSITIVE_INFINITY);
  const resources = pending.move();
  return { notes, run, close: () => resources.disposeAsync() };
}
