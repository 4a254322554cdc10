import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { resolveFile } from "../../agent/platform/linux/tracing/trace-file.ts";
import { PRIVATE_ROOT, type Tool } from "../../agent/private-directories.ts";
import { getLinkOverlayPath, type Redirection, SEARCH_PATH_VARIABLE } from "../../agent/redirection.ts";
import type { Config } from "../../config/schema.ts";
import { expandTasks } from "../../config/tasks.ts";
import { splitRecords } from "../../git/git.ts";
import type { Repository } from "../../git/repository.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import { getPathPrefixes, isTracked, type ProjectFiles } from "./project-files.ts";

/**
 * A tool gets a private directory if a command installs the project with it, and none names the shared directory in
 * a form that cannot be rewritten. The verifier covers every other case.
 */
const INSTALL_COMMANDS: readonly { tool: Tool; pattern: RegExp; exception: RegExp }[] = [
  {
    tool: "cargo-install",
    pattern: /\bcargo install\b.*--path\b/,
    exception: /\.cargo\/bin|\$\{?CARGO_HOME/,
  },
  { tool: "go-install", pattern: /\bgo install( -\S+)*( \.| *($|[;&]))/m, exception: /go\/bin|GOPATH/ },
  { tool: "npm-global", pattern: /\bnpm (link|ln|(i|install) .*(-g|--global))\b/, exception: /\bnvm\b/ },
  {
    tool: "maven-install",
    pattern: /\bmvnw?\b.*\binstall\b/,
    exception: /\.m2\b|repo\.local|(^|[\s:="'])[$~/]\S*\.jar\b/,
  },
];

export async function planRedirection(
  repository: Repository,
  files: ProjectFiles,
  config: Config,
  env: NodeJS.ProcessEnv,
): Promise<Redirection> {
  const commands = listCommands(config).join("\n");
  const tools = INSTALL_COMMANDS.filter(
    ({ pattern, exception }) => pattern.test(commands) && !exception.test(commands),
  )
    .map(({ tool }) => tool)
    // Maven splits MAVEN_OPTS at white space.
    .filter((tool) => tool !== "maven-install" || !/\s/.test(files.workspace));
  if (await hasGlobalCargoTarget(env)) tools.push("cargo-target");
  const aliases = [env.PWD, env.GITHUB_WORKSPACE].flatMap((path) =>
    path && isAbsolute(path) ? getPathPrefixes(path).filter(Boolean) : [],
  );
  return {
    workTreePaths: [
      ...new Set([files.workTree, ...aliases.filter((path) => resolveFile(path)?.path === files.workTree)]),
    ],
    sharedDirectories: await findSharedDirectories(repository, files),
    tools,
  };
}

function listCommands(config: Config): string[] {
  const taskCommands = expandTasks(config).flatMap(({ run, setup, services }) => [
    run,
    setup,
    ...Object.values(services).flatMap((service) => [service.run, service.seed, service.init]),
  ]);
  return [config.build?.run, ...taskCommands].filter((command) => command !== undefined);
}

async function hasGlobalCargoTarget({ CARGO_HOME, HOME }: NodeJS.ProcessEnv): Promise<boolean> {
  const path = join(CARGO_HOME ?? join(HOME ?? "/", ".cargo"), "config.toml");
  return /^\s*(build\.)?target-dir\s*=/m.test(await readFile(path, "utf8").catch(() => ""));
}

/** A checkout lacks ignored files, so a directory such as `data/` with a tracked README would lose its data set there. */
async function findSharedDirectories(repository: Repository, { changed }: ProjectFiles): Promise<string[]> {
  const ignored = await repository.runInWorkTree([
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--exclude-standard",
    "--directory",
  ]);
  const listParents = (path: string): string[] => getPathPrefixes(path.replace(/\/$/, "")).slice(0, -1);
  const changedDirectories = new Set(
    changed.filter((path) => !/\.md$|README[^/]*$/.test(path)).flatMap(listParents),
  );
  return [...new Set(splitRecords(ignored).flatMap(listParents))].filter(
    (path) => !changedDirectories.has(path),
  );
}

/**
 * Finds the symbolic links in search path directories that resolve to tracked files of the work tree, as npm
 * workspaces and `npm link` create them. Creates links of the same names to the files of `checkout`.
 */
export async function createLinkOverlays(
  checkout: string,
  files: ProjectFiles,
  environments: readonly NodeJS.ProcessEnv[],
): Promise<void> {
  const entries = environments
    .flatMap((env) => Object.entries(env))
    .flatMap(([name, value = ""]) => (SEARCH_PATH_VARIABLE.test(name) ? value.split(":") : []));
  const trackedDirectories = new Set([...files.tracked].map(dirname).flatMap(getPathPrefixes)).add("");
  for (const entry of new Set(entries.filter(isAbsolute))) {
    for (const name of await listLinks(entry)) {
      const target = resolveFile(join(entry, name))?.path;
      if (target === undefined || !isInsideDirectory(files.workTree, target)) continue;
      const relativePath = relative(files.workTree, target);
      const isProjectFile = isTracked(files, relativePath) || trackedDirectories.has(relativePath);
      if (!isProjectFile || !existsSync(join(checkout, relativePath))) continue;
      const link = join(getLinkOverlayPath(checkout, entry), name);
      await mkdir(dirname(link), { recursive: true });
      await rm(link, { force: true });
      await symlink(relative(dirname(link), join(checkout, relativePath)), link);
      await createPrivateRoot(checkout);
    }
  }
}

/** The directory ignores itself, so that a build that asks git for a version does not see a dirty checkout. */
export async function createPrivateRoot(checkout: string): Promise<void> {
  // npm fails if its prefix has no `lib`.
  await mkdir(join(checkout, PRIVATE_ROOT, "lib"), { recursive: true });
  await writeFile(join(checkout, PRIVATE_ROOT, ".gitignore"), "*\n");
}

/** Includes npm's scoped packages, as `@scope/name`. */
async function listLinks(directory: string): Promise<string[]> {
  const names: string[] = [];
  for (const entry of await readdir(directory, { withFileTypes: true }).catch(() => [])) {
    if (entry.isSymbolicLink()) names.push(entry.name);
    else if (entry.name.startsWith("@")) {
      names.push(...(await listLinks(join(directory, entry.name))).map((name) => join(entry.name, name)));
    }
  }
  return names;
}
