import { join, normalize, parse } from "node:path";
import type { Proposal, ProposedTask } from "../kind.ts";
import { combineProposals, proposeProgram } from "../program.ts";
import type { ProjectDirectory } from "../project-directory.ts";

/** One package.json. */
export interface Package {
  readonly directory: ProjectDirectory;
  readonly scripts: Readonly<Record<string, string>>;
  readonly dependencies: readonly string[];
  readonly devDependencies: readonly string[];
  readonly packageManager: string;
  readonly hasWorkspaces: boolean;
}

const BENCH_SCRIPT = /^(bench|benchmarks?|perf)(:|$)|:(bench|benchmarks?|perf)$/;
/** Matches a script that runs other scripts, which become tasks themselves. */
const DELEGATES = /\b(npm|pnpm|yarn) |\b(run-[sp]|npm-run-all|turbo|lerna|nx)\b/;
const SOURCE_FILE = /\.[cm]?[jt]s$/;
const EXPORT_PATH = 'export PATH="$PWD/node_modules/.bin:$PATH"';
/** The packages whose output has a reader, with its format. */
const SCRIPT_FORMATS = [
  ["benchmark", "benchmarkjs"],
  ["mitata", "mitata"],
] as const;

export function listBenchScripts({
  scripts,
}: Package): { name: string; script: string; delegates: boolean }[] {
  return Object.entries(scripts)
    .filter(([name, script]) => BENCH_SCRIPT.test(name) && !/\bvitest\b/.test(script))
    .map(([name, script]) => ({ name, script, delegates: DELEGATES.test(script) }));
}

export function hasDependency({ dependencies, devDependencies }: Package, name: string): boolean {
  return dependencies.includes(name) || devDependencies.includes(name);
}

/** Vitest also finds the benchmark files of nested packages. */
export function proposeVitestTasks(npmPackage: Package): ProposedTask[] {
  const { directory, scripts } = npmPackage;
  const script = Object.values(scripts).find((one) => /\bvitest bench\b/.test(one));
  const hasFiles =
    hasDependency(npmPackage, "vitest") &&
    directory.files.some((file) => /\.bench(mark)?\.[cm]?[jt]sx?$/.test(file));
  return script !== undefined || hasFiles ? [createVitestTask(directory, script)] : [];
}

/** Proposes the package's benchmark scripts and tinybench files, without those of the nested `packages`. */
export async function proposeScriptTasks(
  npmPackage: Package,
  packages: readonly Package[],
): Promise<Proposal> {
  const project = npmPackage.directory;
  const imports = await project.search(createImportPattern("tinybench"), "*");
  const tinybenchFiles = imports.filter((file) => SOURCE_FILE.test(file));
  const proposals = await Promise.all(
    listBenchScripts(npmPackage)
      .filter(({ delegates }) => !delegates)
      .map(async ({ name, script }) => {
        const task = await findTinybenchTask(project, name, script, tinybenchFiles);
        return task ? { tasks: [task] } : proposeScript(project, name, script);
      }),
  );
  if (proposals.some(({ tasks }) => tasks[0]?.definition.harness === "tinybench"))
    return combineProposals([], proposals);
  const ownFiles = project.excludeDirectories(packages.map(({ directory }) => directory));
  const tasks = await proposeTinybenchFiles(
    project,
    tinybenchFiles.filter((file) => ownFiles.has(file)),
    hasDependency(npmPackage, "tsx"),
  );
  return combineProposals([], [...proposals, { tasks }]);
}

/** Keeps the `--config` flag of a script that runs `vitest bench`, since that file may say where the benchmarks are. */
function createVitestTask(project: ProjectDirectory, script: string | undefined): ProposedTask {
  const config = /\s(?:--config|-c)[ =]["']?([^\s"']+)/.exec(script ?? "")?.[1];
  const definition = { ...project.getHarnessPaths(), ...(config && { args: ["--config", config] }) };
  return { name: "vitest", definition: { harness: "vitest", ...definition } };
}

/** Returns a task if `script` is one command, such as `node --expose-gc bench.js`, whose file uses tinybench. */
async function findTinybenchTask(
  project: ProjectDirectory,
  name: string,
  script: string,
  tinybenchFiles: readonly string[],
): Promise<ProposedTask | undefined> {
  if (/[&|;<>$"'*]/.test(script)) return undefined;
  const words = script.trim().split(/\s+/);
  const findFile = (word: string): string | undefined =>
    resolveScriptPaths(word).find((file) => project.has(file));
  const index = words.findLastIndex((word) => SOURCE_FILE.test(findFile(word) ?? ""));
  const file = findFile(words[index] ?? "");
  if (!file || index === 0) return undefined;
  const source = await project.read(file);
  const isImported = (other: string): boolean => source.includes(`/${parse(other).name}`);
  if (!tinybenchFiles.some((other) => other === file || isImported(other))) return undefined;
  const launcher = words.slice(0, index).join(" ");
  const command = /^node\b/.test(launcher) ? launcher : `${EXPORT_PATH}; ${launcher}`;
  const args = words.slice(index + 1);
  const options = { ...(command !== "node" && { command }), ...(args.length > 0 && { args }) };
  return { name, definition: { harness: "tinybench", ...project.getHarnessPaths([file]), ...options } };
}

/** Proposes the tinybench files that run themselves, for a project with no script for them. */
async function proposeTinybenchFiles(
  project: ProjectDirectory,
  tinybenchFiles: readonly string[],
  hasTsx: boolean,
): Promise<ProposedTask[]> {
  const files: string[] = [];
  for (const file of tinybenchFiles) {
    const source = await project.read(file);
    if (
      /bench|perf/.test(join(project.path, file)) &&
      /\.add\(/.test(source) &&
      /\.run(Sync)?\(/.test(source)
    )
      files.push(file);
  }
  if (files.length === 0) return [];
  const options = hasTsx && files.some((file) => file.endsWith("ts")) && { command: "node --import tsx" };
  return [
    {
      name: "tinybench",
      definition: { harness: "tinybench", ...project.getHarnessPaths(files), ...options },
    },
  ];
}

function resolveScriptPaths(word: string): string[] {
  return ["", ".js", "/index.js"].map((suffix) => normalize(word + suffix));
}

async function proposeScript(
  project: ProjectDirectory,
  name: string,
  script: string,
): Promise<Omit<Proposal, "build">> {
  // Bypasses `npm run`, whose start-up time would dilute a slowdown.
  const run = /^node [^&|;]*$/.test(script) ? script : `${EXPORT_PATH}; ${script}`;
  const files = script.split(/[\s"']+/).flatMap(resolveScriptPaths);
  const source = [script, ...(await Promise.all(files.map((file) => project.read(file))))].join("\n");
  const format = SCRIPT_FORMATS.find(([module]) => new RegExp(createImportPattern(module)).test(source))?.[1];
  return format ? { tasks: [{ name, definition: { run, format } }] } : proposeProgram(name, run, source);
}

/** A pattern in both POSIX extended and JavaScript syntax. */
export function createImportPattern(module: string): string {
  return String.raw`(from|require\(|import\() *["']${module}["']`;
}
