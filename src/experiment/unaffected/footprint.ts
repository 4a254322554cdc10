import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { isInsideDirectory } from "../../util/paths.ts";
import type { MeasuredTask } from "../harnesses/harness.ts";
import { hasCodeExtension } from "../isolation/file-contents.ts";
import { getPathPrefixes, type ProjectFiles } from "../isolation/project-files.ts";
import type { Accesses } from "./accesses.ts";
import type { CheckoutDiff } from "./checkout-diff.ts";
import { isProjectFile } from "./file-kinds.ts";
import { parseTextReferences, ReferenceCache, type References } from "./references.ts";

/** Where a task's traced trials went, and the names that they had. Paths are relative to the checkout. */
export interface Footprint {
  /** The files that were loaded, other than third-party dependencies and the trial's own output. */
  readonly inputs: ReadonlySet<string>;
  /** The directories that were accessed, or that hold something that was. Includes the root. */
  readonly entered: ReadonlySet<string>;
  /** The subset of `entered` that was listed, or that holds a file that was loaded. The others were only queried. */
  readonly opened: ReadonlySet<string>;
  /** The directories from which a process may have chosen an entry. */
  readonly listed: ReadonlySet<string>;
  /** Those of `inputs`, of the task's commands and variables, and of the external scripts that these name. */
  readonly references: readonly References[];
}

export class FootprintReader {
  private readonly cache: ReferenceCache;
  private readonly project: ProjectFiles;
  private readonly diff: CheckoutDiff;
  /** The paths of the project that the inherited variables hold. */
  private readonly inheritedPaths: string[];

  constructor(project: ProjectFiles, diff: CheckoutDiff, environment: NodeJS.ProcessEnv) {
    this.cache = new ReferenceCache(project.tracked);
    this.project = project;
    this.diff = diff;
    this.inheritedPaths = Object.entries(environment)
      // A branch may have the name of the directory that it changes.
      .filter(([name]) => !/^GITHUB_/.test(name))
      .flatMap(([, value = ""]) => value.split(/[:=\s]/))
      .map((entry) => (isAbsolute(entry) ? relative(project.workTree, entry) : join(entry)))
      .filter((path) => diff.files.has(path) || diff.directories.has(path));
  }

  readonly readReferences = (relativePath: string): References =>
    this.cache.getReferences(
      join(this.project.checkouts.patch, relativePath),
      this.diff.files.get(relativePath) === "code",
    );

  readFootprint(task: MeasuredTask, accesses: Accesses): Footprint {
    const { diff, project } = this;
    const { loaded, modified, probed, externalLoaded } = accesses;
    const commandText = [...listTaskTexts(task), ...this.inheritedPaths].join("\n");
    const externalScripts = [...externalLoaded].filter(
      (path) =>
        !isInsideDirectory(project.workspace, path) &&
        commandText.includes(basename(path)) &&
        (hasCodeExtension(path) || !accesses.externalExecuted.has(path)),
    );
    const inputs = [...loaded].filter(
      (path) => isProjectFile(path) && (diff.files.has(path) || !modified.has(path)),
    );
    const references = [
      parseTextReferences(commandText),
      ...inputs.map(this.readReferences),
      ...externalScripts.map((path) => this.cache.getReferences(path, hasCodeExtension(path))),
    ];
    const directories = [...probed].map((path) => (diff.directories.has(path) ? path : dirname(path)));
    // Python's import system lists each directory on `sys.path`, and takes from it only the modules that are named.
    const isListedByImports =
      [...accesses.externalExecuted, ...accesses.executed].some((path) =>
        basename(path).startsWith("python"),
      ) && !references.some(({ listsDirectories }) => listsDirectories);
    return {
      inputs: new Set(inputs),
      entered: new Set([".", ...directories.flatMap(getPathPrefixes)]),
      opened: new Set([...[...loaded].map(dirname), ...accesses.listed].flatMap(getPathPrefixes)),
      listed: isListedByImports ? new Set() : accesses.listed,
      references,
    };
  }
}

/** A harness benchmark's `run` is generated, and has no branch. */
function listTaskTexts({
  benchmark,
  run,
  command,
  setup,
  check,
  cleanup,
  env,
  services,
}: MeasuredTask): string[] {
  const serviceTexts = Object.values(services).flatMap((service) => [
    service.run,
    service.seed,
    service.init,
    service.ready.run,
    ...Object.values(service.env),
  ]);
  return [
    benchmark ? undefined : run,
    command,
    setup,
    check,
    cleanup,
    ...Object.values(env),
    ...serviceTexts,
  ].filter((text) => text !== undefined);
}
