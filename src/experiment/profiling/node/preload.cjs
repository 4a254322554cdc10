// Loaded with --require into every thread of a process that runs with --cpu-prof. It writes what a CPU profile lacks,
// the clock's offset and the source maps, and makes SIGTERM write the profiles.
const { readFileSync, writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { constants } = require("node:os");
const { performance } = require("node:perf_hooks");
const { pathToFileURL } = require("node:url");
const { isMainThread, threadId } = require("node:worker_threads");

/** Added to a profile's monotonic timestamps, this gives milliseconds since the epoch. */
const clockOffsetMs = performance.timeOrigin + performance.now() - Number(process.hrtime.bigint()) / 1e6;

const sourceMaps = {};

function resolveSourceMap({ sources, sourceRoot, mappings }, baseUrl) {
  const root = sourceRoot ? sourceRoot.replace(/\/?$/, "/") : "";
  return { mappings, sources: sources.map((source) => new URL(root + source, baseUrl).href) };
}

function readSourceMap(scriptUrl, mapUrl) {
  const script = URL.canParse(scriptUrl) ? new URL(scriptUrl) : pathToFileURL(scriptUrl);
  const location = new URL(mapUrl, script);
  if (location.protocol !== "data:") return resolveSourceMap(JSON.parse(readFileSync(location)), location);
  return resolveSourceMap(JSON.parse(Buffer.from(mapUrl.slice(mapUrl.indexOf(",") + 1), "base64")), script);
}

/** The debugger also knows the maps of code that was transpiled in memory, as by tsx. */
function collectSourceMaps() {
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url, sourceMapURL } }) => {
    if (!sourceMapURL || url.includes("/node_modules/")) return;
    try {
      sourceMaps[url] = readSourceMap(url, sourceMapURL);
    } catch {
      // With a missing or invalid map, frames keep their generated locations.
    }
  });
  session.post("Debugger.enable");
  session.disconnect();
  writeMetadata();
}

function writeMetadata() {
  const path = `${__dirname}/${process.pid}.${threadId}.metadata.json`;
  writeFileSync(path, JSON.stringify({ clockOffsetMs, sourceMaps }));
}

writeMetadata();
process.once("exit", collectSourceMaps);
// A harness's plugin emits this event to add `[path, map]` entries, and because a terminated worker emits no `exit`.
process.on("noisegate:source-maps", (entries) => {
  for (const [path, map] of entries) sourceMaps[path] = resolveSourceMap(map, pathToFileURL(path));
  collectSourceMaps();
});

// V8 samples by wall-clock time, and would charge a wait to its caller. Samples in this file do not count.
const { wait } = Atomics;
Atomics.wait = (...args) => wait(...args);

// The default action of SIGTERM writes no profile. This listener is removed before the program's own listeners run,
// so those that count listeners behave as usual.
if (isMainThread) {
  process.prependOnceListener("SIGTERM", () => {
    if (process.listenerCount("SIGTERM") > 0) return;
    // A parent such as perf forwards a second SIGTERM, which must not interrupt the writing.
    process.on("SIGTERM", () => {});
    process.exit(128 + constants.signals.SIGTERM);
  });
}
