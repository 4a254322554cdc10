import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { CONFIG_FILE, parseConfig } from "../../config/load.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import {
  type Callers,
  createEvergreenCallers,
  createGitHubCallers,
  findEvergreenProject,
} from "./callers.ts";
import { renderConfig } from "./config.ts";
import { detectProjects, type FoundProject, PROJECT_KINDS } from "./detect-projects.ts";
import type { Proposal } from "./kind.ts";
import { combineProposals, TIMED } from "./program.ts";
import { ProjectDirectory } from "./project-directory.ts";

export const CI_SYSTEMS = ["github", "evergreen", "none"] as const;

export interface InitOptions {
  /** Default: Evergreen where the repository has a project file for it, else GitHub. */
  readonly ci?: (typeof CI_SYSTEMS)[number];
  readonly ec2?: boolean;
  /** The label of the runner that measures. */
  readonly runsOn?: string;
  /** The repository on GitHub that holds Noisegate's workflows. */
  readonly from?: string;
  /** A command to time, in place of the benchmarks that can be found. */
  readonly run?: string;
  /** Overrides the detected build command. */
  readonly build?: string;
  /** The config's `budget`, in seconds. */
  readonly budget?: number;
}

export interface InitResult {
  /** Absent where the repository had a config already. */
  readonly proposal?: Proposal;
  readonly files: readonly { readonly path: string; readonly written: boolean }[];
  readonly steps: readonly string[];
}

/** Writes a config and the callers, leaving any file that exists as it is. With nothing to measure it writes none. */
export async function initRepository(root: string, options: InitOptions): Promise<InitResult> {
  const proposal = existsSync(join(root, CONFIG_FILE)) ? undefined : await createProposal(root, options);
  const config = proposal ? renderConfig(proposal, options.budget) : "";
  if (proposal) parseConfig(config, CONFIG_FILE);
  const callers = await createCallers(root, options);
  const files = [];
  for (const [path, content] of Object.entries({ [CONFIG_FILE]: config, ...callers.files }))
    files.push({ path, written: await writeIfAbsent(join(root, path), content) });
  return { proposal, files, steps: callers.steps };
}

async function createProposal(root: string, { run, build }: InitOptions): Promise<Proposal> {
  const requestedBuild = build === undefined ? undefined : [build];
  if (run !== undefined)
    return { build: requestedBuild ?? [], tasks: [{ name: "main", definition: { run }, comment: TIMED }] };
  const projects = await detectProjects(await ProjectDirectory.open(root));
  const builds = projects.flatMap((project) => (project.tasks.length > 0 ? project.build : []));
  const proposal = combineProposals(requestedBuild ?? builds, projects);
  if (proposal.tasks.length === 0) throw new UserError(formatNoBenchmarkError(projects));
  return proposal;
}

/**
 * `init` does not fall back to timing the tests or the build, since such a gate would not measure
 * performance.
 */
function formatNoBenchmarkError(projects: readonly FoundProject[]): string {
  const kinds = [...new Set(projects.map(({ kind }) => kind))];
  // A note is about a benchmark that exists, and has its own remedy.
  const kindsWithoutNotes = kinds.filter(
    (kind) => !projects.some((one) => one.kind === kind && one.notes?.length),
  );
  const titles = PROJECT_KINDS.map(({ title }) => title).join(", ");
  return [
    kinds.length > 0
      ? "Found no benchmark to measure, so nothing was written."
      : `Found no project that init knows (${titles}), so nothing was written.`,
    ...projects.flatMap(({ notes = [] }) => notes),
    ...kindsWithoutNotes.map(
      ({ title, advice }) => `For ${title}, ${advice}. Commit it, and run init again.`,
    ),
    "To time a command that does a fixed amount of work: noisegate init --build 'make' --run './app input.txt'",
  ].join("\n");
}

async function createCallers(root: string, options: InitOptions): Promise<Callers> {
  const { ci = findEvergreenProject(root) ? "evergreen" : "github" } = options;
  if (ci === "github") return createGitHubCallers(root, options);
  if (options.ec2 || options.runsOn || options.from)
    throw new UserError("--runs-on, --ec2 and --from are for --ci github.");
  return ci === "evergreen" ? createEvergreenCallers(root) : { files: {}, steps: [] };
}

async function writeIfAbsent(path: string, content: string | Buffer): Promise<boolean> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { flag: "wx" });
    return true;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === "EEXIST" && syscall === "open") return false;
    throw new UserError(`Cannot write ${path}: ${getErrorMessage(error)}`);
  }
}
