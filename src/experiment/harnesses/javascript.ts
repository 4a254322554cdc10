import { formatShellCommand } from "../../util/escape.ts";
import type { Benchmark, Harness } from "./harness.ts";
import {
  findTaskFiles,
  getTaskPaths,
  listPluginBenchmarks,
  PLUGIN_DIRECTORY,
  writePlugins,
} from "./plugin-harness.ts";
import measure from "./plugins/measure.mjs?raw";
import protocol from "./plugins/protocol.mjs?raw";
import tinybenchPreload from "./plugins/tinybench-preload.mjs?raw";
import vitestMain from "./plugins/vitest-main.mjs?raw";
import vitestProvider from "./plugins/vitest-provider.mjs?raw";
import vitestRunner from "./plugins/vitest-runner.mjs?raw";

const COMMON_PLUGINS = { "measure.mjs": measure, "protocol.mjs": protocol };

export const vitestHarness: Harness = {
  format: "json",
  getPaths: getTaskPaths,
  async prepare(task, checkout) {
    const files = findTaskFiles(task, checkout);
    if (!files) return [];
    await writePlugins(task, checkout, {
      ...COMMON_PLUGINS,
      "vitest-main.mjs": vitestMain,
      "vitest-provider.mjs": vitestProvider,
      "vitest-runner.mjs": vitestRunner,
    });
    const args = [`${PLUGIN_DIRECTORY}/vitest-main.mjs`, ...files, ...(task.args ?? [])];
    return listPluginBenchmarks(task, checkout, formatShellCommand(["exec", "node", ...args]));
  },
};

export const tinybenchHarness: Harness = {
  format: "json",
  getPaths: getTaskPaths,
  async prepare(task, checkout) {
    const scripts = findTaskFiles(task, checkout);
    if (!scripts) return [];
    await writePlugins(task, checkout, { ...COMMON_PLUGINS, "tinybench-preload.mjs": tinybenchPreload });
    const benchmarks: Benchmark[] = [];
    for (const script of scripts) {
      const launchCommand = [
        formatShellCommand(["export", `NOISEGATE_SCRIPT=${script}`]),
        // Unlike a flag, NODE_OPTIONS reaches the child process of a launcher such as tsx.
        `export NODE_OPTIONS="\${NODE_OPTIONS:-} --import=\\"$PWD/${PLUGIN_DIRECTORY}/tinybench-preload.mjs\\""`,
        `${task.command?.trim() ?? "node"} ${formatShellCommand([`./${script}`, ...(task.args ?? [])])}`,
      ].join("; ");
      benchmarks.push(...(await listPluginBenchmarks(task, checkout, launchCommand)));
    }
    return benchmarks;
  },
};
