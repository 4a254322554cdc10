// Preloaded with --import. Patches the tinybench, version 2 to 6, that the script in NOISEGATE_SCRIPT imports.
import { createRequire, registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { measureBenchmark, measureBenchmarkSync } from "./measure.mjs";

const file = process.env.NOISEGATE_SCRIPT;
const scriptUrl = pathToFileURL(file).href;
const doNothing = () => {};
/** Tinybench itself runs an empty function once, so that the script can still read and print results. */
const PLACEHOLDER_OPTIONS = { time: 0, iterations: 1, setup: doNothing, teardown: doNothing };

function patchTinybench({ Bench, Task }) {
  const registrations = new WeakMap();
  const { add } = Bench.prototype;
  const { run, runSync } = Task.prototype;
  const optionsByBench = new WeakMap();

  /** Returns the task's benchmark, and replaces the options of its `Bench` on the first call. */
  function takeBenchmark(task) {
    const { bench, fn, hooks } = registrations.get(task);
    // Versions 3 to 5 keep the options in `opts`.
    const options = bench.opts ?? bench;
    if (!optionsByBench.has(bench)) {
      optionsByBench.set(bench, { setup: options.setup, teardown: options.teardown });
      Object.assign(options, PLACEHOLDER_OPTIONS);
    }
    return { file, titles: [bench.name, task.name], fn, task, hooks, options: optionsByBench.get(bench) };
  }

  Bench.prototype.add = function (name, fn, hooks) {
    add.call(this, name, doNothing);
    registrations.set(this.getTask(name), { bench: this, fn, hooks });
    return this;
  };
  Task.prototype.warmup = async () => {};
  Task.prototype.warmupSync = doNothing;
  Task.prototype.run = async function () {
    await measureBenchmark(takeBenchmark(this));
    return run.call(this);
  };
  Task.prototype.runSync = function () {
    measureBenchmarkSync(takeBenchmark(this));
    return runSync.call(this);
  };
}

const hooks = registerHooks({
  resolve: (specifier, context, nextResolve) =>
    nextResolve(specifier, specifier === "tinybench" ? { ...context, parentURL: scriptUrl } : context),
});
const esModule = await import("tinybench");
hooks.deregister();
patchTinybench(esModule);
// Versions 2 and 3 have a separate CommonJS build.
const commonJsModule = createRequire(scriptUrl)("tinybench");
if (commonJsModule.Task !== esModule.Task) patchTinybench(commonJsModule);
