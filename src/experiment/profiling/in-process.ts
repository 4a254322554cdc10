// Shared by the profilers that a runtime loads through an environment variable: Node.js, Python and the JVM.
import * as z from "zod";
import { computeMedian } from "../../stats/summary.ts";
import type { Invocation, ProfiledJob, TimeWindow } from "./profiler.ts";

export const SAMPLING_INTERVAL_MS = 1;
const REGION_FILE = "region.json";

const regionSchema = z.object({ start: z.number(), end: z.number(), iterationCount: z.number().optional() });
type TimedRegion = z.infer<typeof regionSchema>;

/**
 * Starts the variable `name` with `value`. The command's own assignments get the same prefix, because one such as
 * `PYTHONPATH=src python3 main.py` would otherwise unload the profiler.
 */
export function prependToVariable(
  { command, env }: Invocation,
  name: string,
  value: string,
  separator: string,
): Invocation {
  const prefix = `"$NOISEGATE_${name}"`;
  const assignment = new RegExp(`(?<=^|[\\s;&|(])${name}=`, "g");
  return {
    command: [
      `export ${name}=${prefix}"\${${name}:+${separator}$${name}}"`,
      command.replace(assignment, () => `${name}=${prefix}"${separator}"`),
    ].join("\n"),
    env: { ...env, [`NOISEGATE_${name}`]: value },
  };
}

/** Asks the harness's plugin to write the start, end and iteration count of its timed region. */
export function requestTimedRegion(job: ProfiledJob, { command, env }: Invocation): Invocation {
  return { command, env: { ...env, NOISEGATE_REGION: `${job.directory}/${REGION_FILE}` } };
}

/** Returns the period whose samples count: a harness's timed region, or else `window`, or else all time. */
export async function readTimedRegion(job: ProfiledJob, window?: TimeWindow): Promise<TimedRegion> {
  if (!job.harness) return window ?? { start: 0, end: Number.POSITIVE_INFINITY };
  return regionSchema.parse(JSON.parse(String(await job.readFile(REGION_FILE))));
}

/**
 * Returns the CPU seconds that one sample represents, given the gaps between a thread's samples. A sampler sleeps for
 * longer than it requests. A much longer gap means that the thread was idle or preempted.
 */
export function estimateSampleSeconds(gapsMs: readonly number[]): number {
  const regularGaps = gapsMs.filter(
    (gap) => gap >= SAMPLING_INTERVAL_MS / 2 && gap < 2 * SAMPLING_INTERVAL_MS,
  );
  return (regularGaps.length > 0 ? computeMedian(regularGaps) : SAMPLING_INTERVAL_MS) / 1000;
}
