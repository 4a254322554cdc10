import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PRIVATE_ROOT } from "../../agent/private-directories.ts";
import { formatParameters } from "../../formats/parameters.ts";
import type { Reading } from "../../formats/reader.ts";
import { createPrimaryReadings, createSecondaryReadings } from "../../formats/readings.ts";
import { UserError } from "../../util/errors.ts";
import { formatShellCommand } from "../../util/escape.ts";
import { createPrivateRoot } from "../isolation/plan-redirection.ts";
import { type Benchmark, createExactPattern, type Harness, UNSTEADY_METRIC } from "./harness.ts";
import driverSource from "./plugins/JmhDriver.java?raw";
import runnerSource from "./plugins/SteadyStateRunner.java?raw";

const DRIVER_DIRECTORY = join(PRIVATE_ROOT, "jmh");
const DRIVER_CLASS = "org.openjdk.jmh.runner.JmhDriver";
const SOURCES = { "JmhDriver.java": driverSource, "SteadyStateRunner.java": runnerSource };
const DEFAULT_MEASURED_SECONDS = 0.15;

type Parameters = Readonly<Record<string, string>>;

export const jmhHarness: Harness = {
  format: "jmh",
  getPaths: ({ classpath = [] }) => classpath.map(stripWildcard),
  async prepare({ classpath = [], bench = ".", benchtime = DEFAULT_MEASURED_SECONDS }, checkout) {
    if (!classpath.some((entry) => existsSync(join(checkout.directory, stripWildcard(entry))))) return [];
    await createPrivateRoot(checkout.directory);
    await mkdir(join(checkout.directory, DRIVER_DIRECTORY), { recursive: true });
    for (const [name, source] of Object.entries(SOURCES))
      await writeFile(join(checkout.directory, DRIVER_DIRECTORY, name), source);
    const classpathFlags = ["-cp", [...classpath, DRIVER_DIRECTORY].join(":")];
    const sourcePaths = Object.keys(SOURCES).map((name) => join(DRIVER_DIRECTORY, name));
    // Concatenation by invokedynamic would cost each JVM tens of milliseconds.
    const compilerFlags = ["-proc:none", "-XDstringConcat=inline", ...classpathFlags, "-d", DRIVER_DIRECTORY];
    await checkout.run(
      "Compiling against the JMH in `classpath`",
      formatShellCommand(["javac", ...compilerFlags, ...sourcePaths]),
    );
    // JMH's lock file is global to the machine, so the second side of a concurrent round would fail.
    const driverWords = ["-Djmh.ignoreLock=true", ...classpathFlags, DRIVER_CLASS];
    const listing = await checkout.run(
      "Listing the JMH benchmarks",
      formatShellCommand(["java", ...driverWords, "list", bench, DRIVER_DIRECTORY]),
    );

    return parseListing(listing).map(({ method, mode, parameters }): Benchmark => {
      const metric = method + formatParameters(parameters);
      const args = ["run", createExactPattern(method), mode, new URLSearchParams(parameters).toString()];
      const createTimedCommand = (seconds: number): string =>
        `mapfile -t fork <${formatShellCommand([join(DRIVER_DIRECTORY, `${method}.command`)])} && ` +
        `exec "\${fork[@]}" ${formatShellCommand([...driverWords, ...args, `${Math.ceil(1000 * seconds)}`])}`;
      const command = createTimedCommand(benchtime);
      // A single-shot benchmark may measure cold code on purpose, so it keeps its own iteration settings.
      if (mode === "ss") return { name: `${metric} (single shot)`, metric, command };
      return {
        name: metric,
        metric,
        command,
        createTimedCommand,
        // Benchmarks in one JVM would pollute each other's type profiles, so each is a batch of its own.
        batch: { createCommand: () => command },
        readOutput: (text) => readScore(text, metric, mode),
      };
    });
  },
};

/** Reads the line that SteadyStateRunner.java prints. */
export function readScore(output: string, metric: string, mode: string): Reading[] {
  const [, score, unit, isSteady] = /^(\S+)\t(\S+)\t(true|false)$/m.exec(output) ?? [];
  if (unit === undefined) throw new UserError(`JMH reported no score for ${metric}.`);
  return [
    ...createPrimaryReadings(metric, Number(score), unit, mode === "thrpt" ? "higher" : "lower"),
    ...(isSteady === "true" ? [] : createSecondaryReadings(UNSTEADY_METRIC, 1, "", "lower")),
  ];
}

function stripWildcard(entry: string): string {
  return entry.replace(/\*$/, "") || ".";
}

/** Returns each combination of parameters. The time-based modes measure the same work, so one represents them all. */
export function parseListing(listing: string): { method: string; mode: string; parameters: Parameters }[] {
  const entries = Array.from(listing.matchAll(/^(\S+)\t(\w+)\t(\S*)$/gm), ([, method = "", mode, query]) => ({
    method,
    mode,
    query,
  }));
  return [...Map.groupBy(entries, ({ method }) => method)].flatMap(([method, group]) => {
    const modes = new Set(group.map(({ mode }) => mode));
    const timedMode = modes.has("thrpt") ? "thrpt" : "avgt";
    const selectedModes = new Set([...modes].map((mode) => (mode === "ss" ? mode : timedMode)));
    const combinations = expandParameters(new URLSearchParams(group[0]?.query));
    return [...selectedModes].flatMap((mode) =>
      combinations.map((parameters) => ({ method, mode, parameters })),
    );
  });
}

function expandParameters(values: URLSearchParams): Parameters[] {
  let combinations: Parameters[] = [{}];
  for (const key of new Set(values.keys())) {
    combinations = combinations.flatMap((partial) =>
      values.getAll(key).map((value) => ({ ...partial, [key]: value })),
    );
  }
  return combinations;
}
