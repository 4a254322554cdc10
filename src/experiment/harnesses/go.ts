import { existsSync } from "node:fs";
import { readFile, realpath, rename } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import type { Task } from "../../config/tasks.ts";
import { formatChangeDirectory, formatShellCommand } from "../../util/escape.ts";
import { hashText } from "../../util/hash.ts";
import { mergeLinkerFlags } from "../layout/go-linker-flags.ts";
import { RelinkableProgram } from "../layout/relinkable-program.ts";
import {
  type Benchmark,
  type Checkout,
  createExactPattern,
  getPackageDirectory,
  type Harness,
} from "./harness.ts";

/** Go ignores a directory whose name starts with a dot. */
const BINARY_DIRECTORY = ".noisegate-go";
const LIST_TEMPLATE = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "\\t"}}\t{{join .XTestGoFiles "\\t"}}';
/** Omits DWARF, which takes much of a link's time. Go's own profiles do not use it. */
const NO_DWARF_FLAG = "-w";
/** The minor version of Go whose linker has both `-funcalign` and `-randlayout`. */
const MIN_LAYOUT_VERSION = 25;

/** The warm-up round only has to time one iteration roughly, since later rounds run a fixed count. */
const CALIBRATION_SECONDS = 0.002;
/** Without this, the garbage collector's workers would make every allocating benchmark look multi-threaded. */
const PROBE_ENV = { GOGC: "off", GOMEMLIMIT: "1GiB" };
/**
 * On one CPU, the length of a concurrent mark phase depends on when its worker is scheduled, which triples the noise of
 * a benchmark that allocates. Marking with the program stopped does the same work at fixed points.
 */
const PINNED_GC_SETTING = "gcstoptheworld=1";

interface Package {
  readonly importPath: string;
  /** Relative to the checkout; empty for its root. */
  readonly directory: string;
  /** The absolute path of its test binary. */
  readonly binaryPath: string;
}

/** The go command in one directory, whose module may select a toolchain of its own. */
interface Toolchain {
  readonly directory: string;
  readonly goflags: string;
  readonly godebug: string;
  readonly controlsLayout: boolean;
  /** Whether the build cache lacks the standard library. */
  readonly isCacheCold: boolean;
}

export const goHarness: Harness = {
  format: "go",
  preparesConcurrently: true,
  getPaths: ({ packages = [] }) => packages.map(getPackageDirectory),
  async prepare(task, checkout) {
    const benchmarks: Benchmark[] = [];
    const compiled = new Set<string>();
    for (const pattern of task.packages ?? ["./..."]) {
      if (!existsSync(join(checkout.directory, getPackageDirectory(pattern)))) continue;
      const { toolchain, packages } = await listPackages(pattern, task, checkout);
      const pending = packages.filter(({ directory }) => !compiled.has(directory));
      await compilePackages(pending, toolchain, checkout);
      for (const entry of pending) {
        compiled.add(entry.directory);
        benchmarks.push(...(await listBenchmarks(entry, toolchain, task, checkout)));
      }
    }
    return benchmarks;
  },
};

/** Lists the packages of `pattern` that have benchmarks. */
async function listPackages(
  pattern: string,
  task: Task,
  checkout: Checkout,
): Promise<{ toolchain: Toolchain; packages: Package[] }> {
  // The go command runs inside the pattern's directory, which may be a module of its own.
  const start = getPackageDirectory(pattern);
  const commands = [
    ["go", "env", "GOVERSION", "GOFLAGS", "GODEBUG"],
    // Every test binary needs this package, and it is quick to check, since it has no imports.
    ["go", "list", "-f", "{{.Stale}}", "unicode/utf8"],
    ["go", "list", "-e", "-find", "-f", LIST_TEMPLATE, pattern.endsWith("...") ? "./..." : "."],
  ];
  const script = [formatChangeDirectory(start), ...commands.map((words) => formatShellCommand(words))];
  const output = await checkout.run("go list", script.join(" && "));
  const [version = "", goflags = "", godebug = "", isStale, ...lines] = output.split("\n");
  const root = await realpath(checkout.directory);
  const packages: Package[] = [];
  for (const line of lines) {
    const [importPath = "", path = "", ...files] = line.split("\t");
    const sources = await Promise.all(
      files.filter(Boolean).map((file) => readFile(join(path, file), "utf8")),
    );
    if (!sources.some((source) => /^\s*func\s+Benchmark/m.test(source))) continue;
    const directory = relative(root, await realpath(path));
    // A matrix may compile one package in several ways.
    const key = hashText(`${task.name}\n${directory}`, 12);
    packages.push({ importPath, directory, binaryPath: join(root, BINARY_DIRECTORY, `${key}.test`) });
  }
  const controlsLayout = Number(/go1\.(\d+)/.exec(version)?.[1]) >= MIN_LAYOUT_VERSION;
  return {
    toolchain: { directory: start, goflags, godebug, controlsLayout, isCacheCold: isStale === "true" },
    packages,
  };
}

function formatCompileCommand(
  { directory, goflags }: Toolchain,
  packages: readonly Package[],
  linkerFlags: readonly string[],
  outputPath: string,
): string {
  const flags = mergeLinkerFlags(goflags, [NO_DWARF_FLAG, ...linkerFlags]);
  const importPaths = packages.map(({ importPath }) => importPath);
  const words = ["go", "test", "-c", "-vet=off", ...flags, "-o", outputPath, ...importPaths];
  return `${formatChangeDirectory(directory)} && exec ${formatShellCommand(words)}`;
}

/** The name that `go test -c` gives a binary: the import path's last element, other than a major version suffix. */
function getDefaultBinaryName({ importPath }: Package): string {
  return `${importPath
    .replace(/\/v([2-9]|[1-9]\d+)$/, "")
    .split("/")
    .at(-1)}.test`;
}

/** One command compiles and links many packages in parallel, provided that their binaries' names differ. */
async function compilePackages(
  packages: readonly Package[],
  toolchain: Toolchain,
  checkout: Checkout,
): Promise<void> {
  const outputDirectory = resolve(checkout.directory, BINARY_DIRECTORY);
  const linkerFlags = toolchain.controlsLayout ? ["-funcalign=64"] : [];
  // With a cold cache, two simultaneous builds would each compile every dependency.
  const run = toolchain.isCacheCold ? checkout.runExclusively : checkout.run;
  const groups = [...Map.groupBy(packages, getDefaultBinaryName).values()];
  while (groups.some((group) => group.length > 0)) {
    const batch = groups.flatMap((group) => group.shift() ?? []);
    const command = formatCompileCommand(toolchain, batch, linkerFlags, `${outputDirectory}/`);
    await run("Compiling the benchmarks", command);
    for (const entry of batch)
      await rename(join(outputDirectory, getDefaultBinaryName(entry)), entry.binaryPath);
  }
}

async function listBenchmarks(
  entry: Package,
  toolchain: Toolchain,
  task: Task,
  checkout: Checkout,
): Promise<Benchmark[]> {
  const { importPath, directory, binaryPath } = entry;
  const binary = `./${relative(join(await realpath(checkout.directory), directory), binaryPath)}`;
  // As under go test, a benchmark runs in its package's directory, where its testdata is.
  const formatRun = (pattern: string, ...flags: string[]): string =>
    `${formatChangeDirectory(directory)} && exec ${formatShellCommand([binary, "-test.run=^$", `-test.bench=${pattern}`, ...flags])}`;
  const createCommand = (name: string, benchtime: string): string =>
    formatRun(
      name.split("/").map(createExactPattern).join("/"),
      `-test.benchtime=${benchtime}`,
      "-test.benchmem",
    );
  // A fresh layout has the user's own function alignment. At 64 bytes, no order of the functions would change where
  // a loop crosses a cache line.
  const program = new RelinkableProgram(binaryPath, (seed, outputPath) =>
    checkout.run(
      `Relinking ${importPath}`,
      formatCompileCommand(toolchain, [entry], [`-randlayout=${seed}`], outputPath),
    ),
  );

  // Sub-benchmarks have no names until their parents run. A benchmark may use a fixed port or file.
  const output = await checkout.runExclusively(
    `Running the benchmarks of ${importPath} once`,
    formatRun(task.bench ?? ".", "-test.benchtime=1x", "-test.v"),
  );
  return parseBenchmarkNames(output).map((name) => ({
    name: directory === "" ? name : `${directory}.${name}`,
    metric: `${importPath}.${name}`,
    command: createCommand(name, `${task.benchtime ?? CALIBRATION_SECONDS}s`),
    createFixedCommand: (iterationCount) => createCommand(name, `${iterationCount}x`),
    resultMarker: " ns/op",
    probeEnv: PROBE_ENV,
    // Of two values of one setting, the later one holds.
    pinnedEnv: { GODEBUG: [PINNED_GC_SETTING, toolchain.godebug].filter(Boolean).join() },
    ...(toolchain.controlsLayout && { program }),
  }));
}

/**
 * With -test.v, Go prints each name on a line of its own, parents included. It prints it again before a result,
 * followed by the CPU count unless that is 1.
 */
function parseBenchmarkNames(output: string): string[] {
  const started = new Set(output.match(/Benchmark\S*$/gm));
  const results = Array.from(output.matchAll(/(Benchmark\S*) *\t *\d+\t/g), ([, name]) => name as string);
  return results.every((name) => started.has(name))
    ? results
    : results.map((name) => name.replace(/-\d+$/, ""));
}
