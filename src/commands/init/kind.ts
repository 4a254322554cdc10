import type * as z from "zod";
import type { configSchema } from "../../config/schema.ts";
import type { ProjectDirectory } from "./project-directory.ts";

export interface ProposedTask {
  readonly name: string;
  /** As in the config, but with commands and paths relative to the project's directory. */
  readonly definition: z.input<typeof configSchema>["tasks"][string];
  /** A sentence that is written above the task in the config. */
  readonly comment?: string;
}

export interface Proposal {
  /** Commands that prepare a fresh checkout for the tasks. */
  readonly build: readonly string[];
  readonly tasks: readonly ProposedTask[];
  /** Benchmarks that were found but cannot be measured as they are, each with its remedy. */
  readonly notes?: readonly string[];
}

/** A type of project that `init` detects. */
export interface ProjectKind {
  readonly title: string;
  /** A directory with any of these files is a project of this type. */
  readonly manifests: readonly string[];
  /** Whether a nested project is independent of the one that contains it. */
  readonly nests?: boolean;
  /** How to write a first benchmark. */
  readonly advice: string;
  propose(project: ProjectDirectory): Promise<Proposal>;
}
