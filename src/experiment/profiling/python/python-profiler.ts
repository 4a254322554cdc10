import * as z from "zod";
import { prependToVariable, readTimedRegion, requestTimedRegion } from "../in-process.ts";
import type { ProcessProfile, Profiler, StackFrame, StackSample, TimeWindow } from "../profiler.ts";
import external from "./noisegate_external.py?raw";
import internal from "./noisegate_internal.py?raw";
import sampleWriter from "./noisegate_samples.py?raw";
import sitecustomize from "./sitecustomize.py?raw";

const MODULES = {
  noisegate_external: external,
  noisegate_internal: internal,
  noisegate_samples: sampleWriter,
  sitecustomize,
};

const recordSchema = z.union([
  z.tuple([z.number(), z.number(), z.array(z.number())]),
  z.object({ name: z.string(), file: z.string(), line: z.number() }),
]);

/** Each Python process starts its own sampler, from the `sitecustomize` module on PYTHONPATH. */
export const pythonProfiler: Profiler = {
  name: "Python",
  supports: ({ harness }) => harness === undefined || harness === "pytest-benchmark",
  async instrument(job, invocation) {
    for (const [name, source] of Object.entries(MODULES)) await job.writeFile(`${name}.py`, source);
    return prependToVariable(requestTimedRegion(job, invocation), "PYTHONPATH", job.directory, ":");
  },
  async read(job, window) {
    const names = (await job.listFiles()).filter((name) => name.endsWith(".samples.jsonl"));
    if (names.length === 0) return [];
    const { iterationCount, ...region } = await readTimedRegion(job, window);
    const profiles: ProcessProfile[] = [];
    for (const name of names) {
      const samples = parsePythonSamples(String(await job.readFile(name)), region);
      profiles.push({ pid: Number.parseInt(name, 10), samples, iterationCount });
    }
    return profiles;
  },
};

/** Returns the samples inside `window`, from the format that noisegate_samples.py defines. */
export function parsePythonSamples(text: string, window: TimeWindow): StackSample[] {
  const frames: StackFrame[] = [];
  const samplesByStack = new Map<string, StackSample>();
  // A process that is killed during a write leaves a last line without a line feed.
  for (const line of text.split("\n").slice(0, -1)) {
    const record = recordSchema.parse(JSON.parse(line));
    if (!Array.isArray(record)) {
      frames.push({ ...record, file: record.file || undefined, line: record.line || undefined });
      continue;
    }
    const [timeMs, nanoseconds, indices] = record;
    if (timeMs < window.start || timeMs > window.end) continue;
    const key = indices.join();
    const earlier = samplesByStack.get(key);
    samplesByStack.set(key, {
      frames: earlier?.frames ?? indices.flatMap((index) => frames[index] ?? []).reverse(),
      seconds: (earlier?.seconds ?? 0) + nanoseconds / 1e9,
    });
  }
  return [...samplesByStack.values()];
}
