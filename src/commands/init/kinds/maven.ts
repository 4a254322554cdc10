import { basename, dirname, join } from "node:path";
import { formatShellCommand } from "../../../util/escape.ts";
import type { ProjectKind, ProposedTask } from "../kind.ts";
import type { ProjectDirectory } from "../project-directory.ts";
import { type Pom, type Profile, parsePom } from "./maven-pom.ts";

/** None changes the code, and a parent POM may add any. A licence check rejects files such as noisegate.yml. */
const SKIPPED_PLUGINS = ["rat", "license", "checkstyle", "spotless.check", "maven.javadoc", "gpg"];
const COMMON_FLAGS = [
  ...["--batch-mode", "--quiet", "-DskipTests"],
  ...SKIPPED_PLUGINS.map((plugin) => `-D${plugin}.skip`),
];
/** Without versions in the file names, an incremental build leaves no outdated jar on the classpath. */
const COPY_DEPENDENCIES = [
  ...["dependency:copy-dependencies", "-Dmdep.stripVersion", "-Dmdep.prependGroupId"],
  ...["-DoverWriteReleases", "-DoverWriteSnapshots"],
];

/** By module directory. */
type Poms = ReadonlyMap<string, Pom>;

export const maven: ProjectKind = {
  title: "Maven",
  manifests: ["pom.xml"],
  advice: "add a JMH benchmark",
  async propose(project) {
    const poms = await readPoms(project);
    const sources = await project.search(String.raw`^\s*(@\w+ +)*@Benchmark\b`, "*.java");
    const sourcesByModule = Map.groupBy(sources, (file) => findModule(poms, file));
    const reactor = findReactor(poms);
    const createCommand = (profiles: readonly Profile[], ...args: string[]): string =>
      formatShellCommand([
        ...createMavenCommand(project.has("mvnw") ? "./mvnw" : "mvn", [...poms.values()]),
        ...COMMON_FLAGS,
        ...(profiles.length > 0 ? [`-P${[...new Set(profiles.map(({ id }) => id))].join(",")}`] : []),
        ...(profiles.some(({ usesExecPlugin }) => usesExecPlugin) ? ["-Dexec.skip"] : []),
        ...args,
      ]);

    const inside = [...sourcesByModule.keys()].filter((module) => reactor.has(module));
    const outside: string[] = [];
    const notes: string[] = [];
    for (const module of [...sourcesByModule.keys()].filter((one) => !reactor.has(one))) {
      const mismatch = describeVersionMismatch(poms, [...reactor.keys()], module);
      if (mismatch) notes.push(mismatch);
      else outside.push(module);
    }
    const build: string[] = [];
    const profiles = inside.flatMap((module) => [
      ...(reactor.get(module) ?? []),
      ...findProfiles(poms, module),
    ]);
    if (outside.length > 0) {
      // Each side installs into a local repository of its own.
      build.push(createCommand(profiles, "install", ...(inside.length > 0 ? COPY_DEPENDENCIES : [])));
    } else if (inside.length > 0) {
      const selection = inside.includes(".") ? [] : ["--also-make", "--projects", inside.join(",")];
      build.push(createCommand(profiles, "package", ...COPY_DEPENDENCIES, ...selection));
    }
    for (const module of outside) {
      const selection = ["--file", join(module, "pom.xml")];
      build.push(createCommand(findOwnProfiles(poms, module), "package", ...COPY_DEPENDENCIES, ...selection));
    }
    const tasks = [...inside, ...outside].map((module) =>
      createJmhTask(project, module, poms.get(module), sourcesByModule.get(module) ?? []),
    );
    return { build, tasks, notes };
  },
};

/**
 * Since Java 23, javac runs JMH's annotation processor only on request. Before 3.13, maven-compiler-plugin has no
 * property for that, so it must start the javac launcher, which reads options from the environment.
 */
function createMavenCommand(program: string, poms: readonly Pom[]): string[] {
  const versions = poms.flatMap(({ compilerVersions }) => compilerVersions);
  const artifactIds = new Set(poms.map(({ artifactId }) => artifactId));
  const mayInheritVersion =
    versions.length === 0 && poms.some(({ parentId }) => parentId && !artifactIds.has(parentId));
  const isRecent = (version: string): boolean =>
    /^\d/.test(version) && version.localeCompare("3.13", "en", { numeric: true }) >= 0;
  return mayInheritVersion || !versions.every(isRecent)
    ? ["env", "JDK_JAVAC_OPTIONS=-proc:full", program, "-Dmaven.compiler.fork"]
    : [program, "-Dmaven.compiler.proc=full"];
}

async function readPoms(project: ProjectDirectory): Promise<Poms> {
  const files = project.files.filter((file) => basename(file) === "pom.xml");
  return new Map(
    await Promise.all(
      files.map(async (file) => [dirname(file), await project.parse(file, parsePom)] as const),
    ),
  );
}

/** Returns the nearest directory above `path` that has a POM. */
function findModule(poms: Poms, path: string): string {
  const directory = dirname(path);
  return directory === "." || poms.has(directory) ? directory : findModule(poms, directory);
}

/** Returns each module that the root POM can build, with the profiles that add it to the reactor. */
function findReactor(poms: Poms): Map<string, Profile[]> {
  const reactor = new Map<string, Profile[]>([[".", []]]);
  // A Map's iterator also visits the entries that the loop adds.
  for (const [directory, required] of reactor) {
    const { modules = [], profiles = [] } = poms.get(directory) ?? {};
    const children = [
      ...modules.map((module) => ({ module, profiles: required })),
      ...profiles.flatMap((profile) =>
        profile.modules.map((module) => ({ module, profiles: [...required, profile] })),
      ),
    ];
    for (const child of children) {
      const path = join(directory, child.module.replace(/(^|\/)pom\.xml$|\/$/, ""));
      if (!reactor.has(path)) reactor.set(path, child.profiles);
    }
  }
  return reactor;
}

function findOwnProfiles(poms: Poms, module: string): Profile[] {
  return poms.get(module)?.profiles.filter(({ enablesBenchmarks }) => enablesBenchmarks) ?? [];
}

/** Returns the profiles that enable benchmarks, in the POM of `module` and in those above it. */
function findProfiles(poms: Poms, module: string): Profile[] {
  const own = findOwnProfiles(poms, module);
  return module === "." ? own : [...own, ...findProfiles(poms, findModule(poms, module))];
}

/** A module that depends on a published version of the project would measure that version on both sides. */
function describeVersionMismatch(poms: Poms, reactor: readonly string[], module: string): string | undefined {
  const { dependencies = [], version: ownVersion } = poms.get(module) ?? {};
  for (const { artifactId, version } of dependencies) {
    const built = reactor.map((one) => poms.get(one)).find((pom) => pom?.artifactId === artifactId)?.version;
    const requested = version?.replace(/\$\{project\.version\}/, (reference) => ownVersion ?? reference);
    if (!built || !requested || built === requested || /[$[(]/.test(built + requested)) continue;
    return (
      `${join(module, "pom.xml")} depends on ${artifactId} ${requested}, but the project builds ${built}, so its ` +
      `benchmarks would not measure a patch. Change the dependency to ${built}, and run init again.`
    );
  }
  return undefined;
}

function createJmhTask(
  project: ProjectDirectory,
  module: string,
  pom: Pom | undefined,
  sources: readonly string[],
): ProposedTask {
  const isUnder = (directory: string, file: string): boolean =>
    file.startsWith(`${join(module, directory)}/`);
  const isTest = (file: string): boolean =>
    isUnder("src/test", file) || (!isUnder("src/main", file) && pom?.addsTestSources === true);
  const hasClasses = !sources.every(isTest) || project.files.some((file) => isUnder("src/main", file));
  const entries = [
    ...(sources.some(isTest) ? ["test-classes"] : []),
    ...(hasClasses ? ["classes"] : []),
    "dependency/*",
  ];
  return {
    name: module === "." ? "jmh" : basename(module),
    definition: { harness: "jmh", classpath: entries.map((entry) => join(module, "target", entry)) },
  };
}
