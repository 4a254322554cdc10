import {
  prependToVariable,
  readTimedRegion,
  requestTimedRegion,
  SAMPLING_INTERVAL_MS,
} from "../in-process.ts";
import type { ProcessProfile, Profiler } from "../profiler.ts";
import { type Metadata, metadataSchema, PRELOAD_FILE, parseCpuProfile } from "./cpu-profile.ts";
import preload from "./preload.cjs?raw";

/** Node's default name: CPU.DATE.TIME.PID.THREAD.SEQUENCE.cpuprofile. */
const PROFILE_NAME = /^CPU\.\d+\.\d+\.(\d+)\.\d+\.\d+\.cpuprofile$/;

/** V8's sampler. Child processes and worker threads inherit NODE_OPTIONS, and each writes its own profile. */
export const nodeProfiler: Profiler = {
  name: "Node.js",
  supports: ({ harness }) => harness === undefined || harness === "vitest" || harness === "tinybench",
  async instrument(job, invocation) {
    await job.writeFile(PRELOAD_FILE, preload);
    const options = [
      "--cpu-prof",
      `--cpu-prof-interval=${1000 * SAMPLING_INTERVAL_MS}`,
      `--cpu-prof-dir=${JSON.stringify(job.directory)}`,
      `--require=${JSON.stringify(`${job.directory}/${PRELOAD_FILE}`)}`,
    ];
    return prependToVariable(requestTimedRegion(job, invocation), "NODE_OPTIONS", options.join(" "), " ");
  },
  async read(job, window) {
    const names = await job.listFiles();
    let metadata: Metadata | undefined;
    // The threads share their source maps, since a terminated worker writes none.
    for (const name of names.filter((candidate) => candidate.endsWith(".metadata.json"))) {
      const { clockOffsetMs, sourceMaps } = metadataSchema.parse(
        JSON.parse(String(await job.readFile(name))),
      );
      metadata = { clockOffsetMs, sourceMaps: { ...metadata?.sourceMaps, ...sourceMaps } };
    }
    if (!metadata) return [];
    const { iterationCount, ...region } = await readTimedRegion(job, window);
    const profiles: ProcessProfile[] = [];
    for (const name of names) {
      const pid = PROFILE_NAME.exec(name)?.[1];
      if (pid === undefined) continue;
      const samples = parseCpuProfile(String(await job.readFile(name)), metadata, region);
      profiles.push({ pid: Number(pid), samples, iterationCount });
    }
    if (profiles.length === 0)
      throw new Error("Node.js was killed before it wrote its profile. It must exit on SIGTERM.");
    return profiles;
  },
};
