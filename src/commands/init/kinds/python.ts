import { basename, dirname } from "node:path";
import { parse } from "smol-toml";
import * as z from "zod";
import { formatShellCommand } from "../../../util/escape.ts";
import type { ProjectKind } from "../kind.ts";
import { combineProposals, proposeProgram } from "../program.ts";
import type { ProjectDirectory } from "../project-directory.ts";

const manifestSchema = z.object({
  project: z.object({ "optional-dependencies": z.record(z.string(), z.unknown()).default({}) }).optional(),
  "build-system": z.unknown().optional(),
  "dependency-groups": z.record(z.string(), z.unknown()).default({}),
});

const PYTHON = ".venv/bin/python";
const TEST_DEPENDENCIES = /^(tests?|testing|bench|benchmarks?)$/;
/** The first version with `--group`. */
const PIP_WITH_GROUPS = "pip>=25.1";
const SCRIPT = /^(bench\w*\/)?bench(mark)?s?(_\w+)?\.py$/;

export const python: ProjectKind = {
  title: "Python",
  manifests: ["pyproject.toml", "setup.py", "requirements.txt"],
  advice: "write a test that takes pytest-benchmark's `benchmark` fixture",
  async propose(project) {
    const callers = await project.search(String.raw`\bbenchmark(\.pedantic)?\(|@benchmark\b`, "*.py");
    const tests: string[] = [];
    for (const file of callers)
      if (/def test\w*\([^)]*\bbenchmark\b/.test(await project.read(file))) tests.push(file);
    const scripts = project.files.filter((file) => SCRIPT.test(file) && !tests.includes(file));
    const install = await createInstallArguments(
      project,
      tests.length > 0 ? ["pytest", "pytest-benchmark"] : [],
    );
    const definition = {
      harness: "pytest-benchmark",
      command: `${PYTHON} -m pytest`,
      ...project.getHarnessPaths(selectTestPaths(tests)),
    } as const;
    return combineProposals(
      [
        "python3 -m venv .venv",
        ...(install.includes("--group") ? [createPipCommand([PIP_WITH_GROUPS])] : []),
        // The harness compiles the modules that it imports, which are few of those installed.
        ...(install.length > 0
          ? [createPipCommand([...(scripts.length === 0 ? ["--no-compile"] : []), ...install])]
          : []),
      ],
      [
        { tasks: tests.length > 0 ? [{ name: "pytest", definition }] : [] },
        ...(await Promise.all(scripts.map((file) => proposeScript(project, file)))),
      ],
    );
  },
};

function createPipCommand(args: readonly string[]): string {
  return formatShellCommand([PYTHON, "-m", "pip", "install", "--quiet", ...args]);
}

/**
 * Replaces test files with their directory where that is dedicated to benchmarks, so that later files are measured too.
 * pytest collects only `test_*.py` from a directory, and collecting other tests may need further dependencies.
 */
function selectTestPaths(files: readonly string[]): string[] {
  return [...Map.groupBy(files, dirname)].flatMap(([directory, siblings]) =>
    /bench|perf/.test(basename(directory)) && siblings.every((file) => basename(file).startsWith("test_"))
      ? [directory]
      : siblings,
  );
}

/** Each side gets a separate virtual environment: with a shared one, both would import the same code. */
async function createInstallArguments(
  project: ProjectDirectory,
  tools: readonly string[],
): Promise<string[]> {
  const manifest = await project.parse("pyproject.toml", (text) => manifestSchema.parse(parse(text)));
  const allExtras = Object.keys(manifest.project?.["optional-dependencies"] ?? {});
  const allGroups = Object.keys(manifest["dependency-groups"]);
  const getListName = (file: string): string => /^requirements[-_](\w+)\.txt$/.exec(file)?.[1] ?? "";
  // "dev" usually adds linters and documentation tools, so it is only the fallback.
  const hasTestDependencies = [...allExtras, ...allGroups, ...project.files.map(getListName)].some((name) =>
    /^test(s|ing)?$/.test(name),
  );
  const isNeeded = (name: string): boolean =>
    TEST_DEPENDENCIES.test(name) || (name === "dev" && !hasTestDependencies);
  const extras = allExtras.filter(isNeeded);
  const isPackage = manifest.project || manifest["build-system"] || project.has("setup.py");
  const lists = project.files.filter((file) => file === "requirements.txt" || isNeeded(getListName(file)));
  return [
    ...(isPackage ? ["--editable", extras.length > 0 ? `.[${extras.join(",")}]` : "."] : []),
    ...lists.flatMap((file) => ["--requirement", file]),
    ...allGroups.filter(isNeeded).flatMap((group) => ["--group", group]),
    ...tools,
  ];
}

async function proposeScript(
  project: ProjectDirectory,
  file: string,
): Promise<ReturnType<typeof proposeProgram>> {
  const source = await project.read(file);
  // A file with only definitions belongs to another harness, and running it would measure nothing.
  const doesWork = /^(if __name__|for |while |with |print\(|[\w.]+\()/m.test(source);
  const run = `PYTHONPATH=. ${formatShellCommand([PYTHON, file])}`;
  return doesWork ? proposeProgram(basename(file, ".py"), run, source) : { tasks: [] };
}
