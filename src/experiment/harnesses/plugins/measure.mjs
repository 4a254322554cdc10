// Warms up and times one benchmark function. Vitest and tinybench share tinybench's hooks and options.
// The steps are generators that yield what may be a promise, so that `run` and `runSync` share them.
import { performance } from "node:perf_hooks";
import { noisegateWaitForTurn, request, takesTurns, writeRecord, writeTimedRegion } from "./protocol.mjs";

const MAX_TURN_COUNT = takesTurns ? 32 : 1;
/** The warm-up times windows of calls. */
const WINDOW_MS = 8;
/** The warm-up ends after this many consecutive windows that do not improve on the best time per call. */
const STEADY_WINDOW_COUNT = 4;
const MIN_IMPROVEMENT = 0.05;
const MAX_WARMUP_MS = 125 * WINDOW_MS;
/** Bounds the calls of a function whose hooks take far longer than it does. */
const MAX_HOOKED_CALLS_MS = 250 * WINDOW_MS;

const requested = new Map(request.benchmarks?.map((benchmark) => [benchmark.name, benchmark]));
const occurrenceCounts = new Map();
/** Holds each call's result, so that the compiler cannot eliminate the call. */
const sink = { result: undefined };
let queue = Promise.resolve();

function timeSyncCalls(fn, task, count) {
  let result;
  const startedAt = performance.now();
  for (let index = 0; index < count; index++) result = fn.call(task);
  const elapsedMs = performance.now() - startedAt;
  sink.result = result;
  return elapsedMs;
}

async function timeAsyncCalls(fn, task, count) {
  const startedAt = performance.now();
  for (let index = 0; index < count; index++) sink.result = await fn.call(task);
  return performance.now() - startedAt;
}

// With a megamorphic call site, no benchmark is inlined into the loop, whichever runs first in the process.
for (const fn of [() => 0, () => 1, () => 2]) timeSyncCalls(fn, undefined, 1000);

/** Times each call separately, to exclude its hooks and to honour a duration that it returns. */
function* timeEachCall({ fn, task, hooks = {} }, mode, count, traits, turnCount = 1) {
  const deadline = performance.now() + MAX_HOOKED_CALLS_MS / turnCount;
  let totalMs = 0;
  let callCount = 0;
  for (; callCount < count && performance.now() < deadline; callCount++) {
    if (hooks.beforeEach) yield hooks.beforeEach.call(task, mode);
    const startedAt = performance.now();
    let result = fn.call(task);
    if (typeof result?.then === "function") {
      traits.isAsync = true;
      result = yield result;
    }
    const elapsedMs = performance.now() - startedAt;
    const isOverridden = typeof result?.overriddenDuration === "number";
    traits.isOverridden ||= isOverridden;
    traits.isTimedPerCall ||= isOverridden || Boolean(hooks.beforeEach ?? hooks.afterEach);
    totalMs += isOverridden ? result.overriddenDuration : elapsedMs;
    if (hooks.afterEach) yield hooks.afterEach.call(task, mode);
  }
  return { totalMs, callCount };
}

/** Times up to `count` calls, as one of `turnCount` turns. */
function* timeCalls(benchmark, mode, count, traits, turnCount) {
  if (traits.isTimedPerCall) return yield* timeEachCall(benchmark, mode, count, traits, turnCount);
  const timeLoop = traits.isAsync ? timeAsyncCalls : timeSyncCalls;
  return { totalMs: yield timeLoop(benchmark.fn, benchmark.task, count), callCount: count };
}

/** Calls the function until its time per call stops falling. Returns the wall-clock milliseconds per call. */
function* warmUp(benchmark, traits) {
  const startedAt = performance.now();
  yield* timeEachCall(benchmark, "warmup", 1, traits);
  let callMs = performance.now() - startedAt;
  if (!request.benchmarks) return callMs;
  let bestMs = callMs;
  let steadyCount = 0;
  while (steadyCount < STEADY_WINDOW_COUNT && performance.now() - startedAt + callMs < MAX_WARMUP_MS) {
    const count = Math.ceil(WINDOW_MS / callMs);
    const windowStartedAt = performance.now();
    yield* timeCalls(benchmark, "warmup", count, traits);
    callMs = (performance.now() - windowStartedAt) / count;
    steadyCount = callMs < (1 - MIN_IMPROVEMENT) * bestMs ? 0 : steadyCount + 1;
    bestMs = Math.min(bestMs, callMs);
  }
  return callMs;
}

function* runWithHooks({ task, options = {}, hooks = {} }, mode, steps) {
  yield options.setup?.(task, mode);
  yield hooks.beforeAll?.call(task, mode);
  const value = yield* steps;
  yield hooks.afterAll?.call(task, mode);
  yield options.teardown?.(task, mode);
  return value;
}

function* recordTime(benchmark, name, count, traits) {
  const turnCount = Math.min(MAX_TURN_COUNT, count);
  const getWallClockMs = (ms) => (traits.isOverridden ? 0 : ms);
  if (takesTurns) {
    noisegateWaitForTurn("probe", 0);
    const probe = yield* timeCalls(benchmark, "run", Math.ceil(count / turnCount), traits, turnCount);
    noisegateWaitForTurn("turn", getWallClockMs(probe.totalMs));
  }
  const startedAt = performance.now();
  let totalMs = 0;
  let callCount = 0;
  for (let index = 0; index < turnCount; index++) {
    const turn = yield* timeCalls(
      benchmark,
      "run",
      Math.floor((count + index) / turnCount),
      traits,
      turnCount,
    );
    const kind = index + 1 < turnCount ? "turn" : "end";
    totalMs += turn.totalMs * noisegateWaitForTurn(kind, getWallClockMs(turn.totalMs));
    callCount += turn.callCount;
  }
  writeTimedRegion(startedAt, callCount);
  writeRecord({ name, value: (1e6 * totalMs) / callCount, unit: "ns" });
}

function* measureIfRequested(benchmark) {
  const { file, titles, test } = benchmark;
  const fullName = [file, ...titles].filter(Boolean).join(" > ");
  const occurrence = (occurrenceCounts.get(fullName) ?? 0) + 1;
  occurrenceCounts.set(fullName, occurrence);
  const name = occurrence > 1 ? `${fullName} #${occurrence}` : fullName;
  if (request.benchmarks ? !requested.has(name) : !new RegExp(request.pattern ?? "").test(name)) return;
  try {
    const traits = { isAsync: false, isTimedPerCall: false, isOverridden: false };
    const callMs = yield* runWithHooks(benchmark, "warmup", warmUp(benchmark, traits));
    if (!request.benchmarks) return writeRecord({ name, file, test });
    const count = requested.get(name).iterationCount ?? Math.ceil((1000 * request.seconds) / callMs);
    yield* runWithHooks(benchmark, "run", recordTime(benchmark, name, count, traits));
  } catch (cause) {
    // The exit code survives a script that catches the error.
    process.exitCode = 1;
    throw new Error(`The benchmark "${name}" failed: ${cause}`, { cause });
  }
}

async function runSteps(steps) {
  for (let step = steps.next(); !step.done;) {
    step = await Promise.resolve(step.value).then(
      (value) => steps.next(value),
      (error) => steps.throw(error),
    );
  }
}

/**
 * Lists or measures `benchmark`, if the request selects it. Calls are queued, so that no two benchmarks overlap.
 * `file` and `titles` form its name, `task` is `this` in `fn`, `options` holds `setup` and `teardown`, and `hooks`
 * holds `beforeAll`, `beforeEach`, `afterEach` and `afterAll`.
 */
export function measureBenchmark(benchmark) {
  queue = queue.then(() => runSteps(measureIfRequested(benchmark)));
  return queue;
}

export function measureBenchmarkSync(benchmark) {
  const steps = measureIfRequested(benchmark);
  for (let step = steps.next(); !step.done;) {
    const isPromise = typeof step.value?.then === "function";
    step = isPromise
      ? steps.throw(new Error("`runSync` needs synchronous functions"))
      : steps.next(step.value);
  }
}
