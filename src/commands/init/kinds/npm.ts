import { relative } from "node:path";
import * as z from "zod";
import type { ProjectKind, Proposal } from "../kind.ts";
import { combineProposals } from "../program.ts";
import type { ProjectDirectory } from "../project-directory.ts";
import { rebaseProposal } from "../rebase-proposal.ts";
import {
  createImportPattern,
  listBenchScripts,
  type Package,
  proposeScriptTasks,
  proposeVitestTasks,
} from "./npm-tasks.ts";

const names = z.record(z.string(), z.string()).default({});
const manifestSchema = z.object({
  scripts: names,
  dependencies: names,
  devDependencies: names,
  workspaces: z.unknown().optional(),
  packageManager: z.string().default(""),
});

const NPM_FLAGS = "--no-audit --no-fund";
const INSTALLS: readonly (readonly [lockFile: string, command: string])[] = [
  [".yarnrc.yml", "npx --yes corepack yarn install --immutable"],
  ["yarn.lock", "npx --yes yarn install --frozen-lockfile"],
  ["package-lock.json", `npm ci ${NPM_FLAGS}`],
];
/** These run during an install, and so may need development dependencies. */
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

export const npm: ProjectKind = {
  title: "npm",
  manifests: ["package.json"],
  advice: 'add a Vitest benchmark, or a script "bench" that does a fixed amount of work',
  async propose(project) {
    const root = await readPackage(project);
    const nested = await Promise.all(
      project
        .findDirectoriesContaining(["package.json"])
        .filter((directory) => project.contains(directory))
        .map(readPackage),
    );
    const rootVitestTasks = proposeVitestTasks(root);
    const rootProposal = combineProposals(
      [],
      [{ tasks: rootVitestTasks }, await proposeScriptTasks(root, nested)],
    );
    const nestedProposals = await Promise.all(
      nested.map(async (member) => {
        const vitestTasks = rootVitestTasks.length > 0 ? [] : proposeVitestTasks(member);
        const proposal = combineProposals(
          [],
          [{ tasks: vitestTasks }, await proposeScriptTasks(member, nested)],
        );
        const isUsed = proposal.tasks.length > 0 || containsTaskFile(member, rootProposal);
        const build = isUsed ? createNestedBuild(member, root) : [];
        return rebaseProposal({ ...proposal, build }, relative(project.path, member.directory.path));
      }),
    );
    const usedPackages = nested.filter((_, index) => nestedProposals[index]?.tasks.length);
    const omitsDev = rootProposal.tasks.length === 0 && !(await needsDevDependencies(root, usedPackages));
    const proposal = combineProposals(
      [
        ...createInstallCommands(root, omitsDev),
        ...createScriptCommands(root, root, ["build"]),
        ...nestedProposals.flatMap(({ build }) => build),
      ],
      [rootProposal, ...nestedProposals],
    );
    // A script that delegates usually runs the nested packages' benchmarks, or the files of a harness.
    const coversDelegates =
      usedPackages.length > 0 || proposal.tasks.some(({ definition }) => definition.harness);
    return coversDelegates ? proposal : combineProposals(proposal.build, [proposal, describeDelegates(root)]);
  },
};

async function readPackage(directory: ProjectDirectory): Promise<Package> {
  const manifest = await directory.parse("package.json", (text) => manifestSchema.parse(JSON.parse(text)));
  return {
    directory,
    scripts: manifest.scripts,
    packageManager: manifest.packageManager,
    dependencies: Object.keys(manifest.dependencies),
    devDependencies: Object.keys(manifest.devDependencies),
    hasWorkspaces:
      manifest.workspaces !== undefined || /^packages:/m.test(await directory.read("pnpm-workspace.yaml")),
  };
}

function containsTaskFile({ directory }: Package, { tasks }: Proposal): boolean {
  return tasks
    .flatMap(({ definition }) => definition.files ?? [])
    .some((file) => String(file).startsWith(`${directory.path}/`));
}

/** The root's install covers the members of its workspace, and its `build` script is assumed to build them. */
function createNestedBuild(member: Package, root: Package): string[] {
  const isBuiltByRoot = root.hasWorkspaces && "build" in root.scripts;
  return [
    ...(root.hasWorkspaces ? [] : createInstallCommands(member, false)),
    ...createScriptCommands(member, root.hasWorkspaces ? root : member, isBuiltByRoot ? [] : ["build"]),
  ];
}

/** The root's linters and test tools often take longer to install than a nested package's benchmarks take to run. */
async function needsDevDependencies(root: Package, nested: readonly Package[]): Promise<boolean> {
  if (root.hasWorkspaces || ["build", ...INSTALL_SCRIPTS].some((name) => name in root.scripts)) return true;
  for (const { directory, scripts, dependencies, devDependencies } of nested) {
    const ownNames = new Set([...dependencies, ...devDependencies]);
    const inherited = root.devDependencies.filter((name) => !ownNames.has(name));
    if (Object.values(scripts).some((script) => !/^(node [^-]|node --version|npm run )/.test(script)))
      return true;
    if (inherited.length === 0) continue;
    const pattern = createImportPattern(`(${inherited.join("|")})(/.*)?`);
    if ((await directory.search(pattern, "*")).length > 0) return true;
  }
  return false;
}

/** Node 25 and later have no Corepack. Through npx, pnpm is also on the PATH of the scripts that it runs. */
function findPnpmCommand({ directory, packageManager }: Package): string | undefined {
  const [packageSpec = "pnpm"] = /^pnpm@[\w.-]+/.exec(packageManager) ?? [];
  return directory.has("pnpm-lock.yaml") ? `npx --yes ${packageSpec}` : undefined;
}

function createInstallCommands(npmPackage: Package, omitsDev: boolean): string[] {
  const { directory, dependencies, devDependencies, hasWorkspaces } = npmPackage;
  if (!hasWorkspaces && dependencies.length + (omitsDev ? 0 : devDependencies.length) === 0) return [];
  const pnpm = findPnpmCommand(npmPackage);
  if (pnpm) return [`${pnpm} install --frozen-lockfile`];
  const command = INSTALLS.find(([file]) => directory.has(file))?.[1] ?? `npm install ${NPM_FLAGS}`;
  return [omitsDev && command.startsWith("npm ") ? `${command} --omit=dev` : command];
}

/** Runs those of `scriptNames` that the package has, and its benchmarks' pre-scripts, with `installer`'s package manager. */
function createScriptCommands(
  npmPackage: Package,
  installer: Package,
  scriptNames: readonly string[],
): string[] {
  const runner = findPnpmCommand(installer) ?? "npm";
  return [...scriptNames, ...listBenchScripts(npmPackage).map(({ name }) => `pre${name}`)]
    .filter((name) => name in npmPackage.scripts)
    .map((name) => `${runner} run ${name}`);
}

function describeDelegates(npmPackage: Package): Pick<Proposal, "tasks" | "notes"> {
  const notes = listBenchScripts(npmPackage)
    .filter(({ delegates }) => delegates)
    .map(
      ({ name }) =>
        `The script "${name}" runs other scripts, so it is left out. Add its benchmarks' own commands as tasks.`,
    );
  return { tasks: [], notes };
}
