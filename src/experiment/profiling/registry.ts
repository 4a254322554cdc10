import { goProfiler } from "./go/go-profiler.ts";
import { jvmProfiler } from "./jvm/jvm-profiler.ts";
import { perfProfiler } from "./native/perf-profiler.ts";
import { nodeProfiler } from "./node/node-profiler.ts";
import type { Profiler } from "./profiler.ts";
import { pythonProfiler } from "./python/python-profiler.ts";

/** To add a runtime, implement `Profiler` in one file of this directory and list it here. A later one wraps the earlier. */
export const PROFILERS: readonly Profiler[] = [
  nodeProfiler,
  pythonProfiler,
  jvmProfiler,
  goProfiler,
  perfProfiler,
];
