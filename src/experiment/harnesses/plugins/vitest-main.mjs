// Runs `vitest bench` with the arguments of this process. The command line can set no runner or provider.
import { enableCompileCache } from "node:module";
import { join, resolve } from "node:path";
import { request } from "./protocol.mjs";

// Shortens the start of this process. The workers that run the benchmarks do not inherit it.
enableCompileCache(join(import.meta.dirname, "compile-cache"));
const { createVitest, parseCLI, version } = await import("vitest/node");

const hasProviders = Number.parseInt(version, 10) >= 5;
const { filter, options } = parseCLI(["vitest", "bench", ...process.argv.slice(2)]);

/** Matches the full names of the requested benchmarks' tests, with either separator between the titles. */
function createTestPattern() {
  const patterns = request.benchmarks.map(({ test }) =>
    test
      .split(" > ")
      .map((title) => title.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
      .join("(?: >)? "),
  );
  return `(?:${patterns.join("|")})$`;
}

/** Returns `[path, map]` for each transformed module. Vitest 5 omits the maps from the code that workers run. */
function listSourceMaps() {
  return vitest.projects
    .flatMap(({ vite }) => Object.values(vite.environments))
    .flatMap(({ moduleGraph }) => [...moduleGraph.idToModuleMap.values()])
    .filter(({ file, transformResult }) => file && transformResult?.map?.sources)
    .map(({ file, transformResult }) => [file, transformResult.map]);
}

Object.assign(process.env, { TEST: "true", VITEST: "true", NOISEGATE_DIRECTORY: process.cwd() });
process.env.NODE_ENV ??= "test";
const overrides = {
  ...options,
  run: true,
  watch: false,
  passWithNoTests: true,
  fileParallelism: false,
  // The results cache would order the files by their last duration, which differs between the sides.
  cache: false,
  coverage: { enabled: false },
};
const vitest = hasProviders
  ? await createVitest({
      ...overrides,
      benchmarkOnly: true,
      ...(request.benchmarks && { testNamePattern: createTestPattern() }),
    })
  : await createVitest("benchmark", overrides);
for (const { config } of vitest.projects) {
  if (config.browser.enabled) throw new Error("`harness: vitest` cannot measure in browser mode.");
  // Vitest 5 would otherwise count each access to an export, inside the timed calls.
  const provider = {
    provider: join(import.meta.dirname, "vitest-provider.mjs"),
    suppressExportGetterWarnings: true,
  };
  if (hasProviders) Object.assign(config.benchmark, provider);
  else config.runner = join(import.meta.dirname, "vitest-runner.mjs");
}
await vitest.start(request.benchmarks?.map(({ file }) => resolve(file)) ?? filter);
if (process.env.NOISEGATE_REGION) process.emit("noisegate:source-maps", listSourceMaps());
await vitest.exit();
