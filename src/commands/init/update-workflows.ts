import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { glob } from "tinyglobby";
import { parseDocument } from "yaml";
import { UserError } from "../../util/errors.ts";
import { writeWholeFile } from "../../util/write.ts";
import { updateCaller } from "./caller-edits.ts";
import {
  generateCopy,
  getCopyPath,
  inspectCopy,
  RELEASE_REPOSITORY,
  WORKFLOWS_DIRECTORY,
} from "./workflow-copies.ts";

export interface UpdateOptions {
  /** The repository that holds Noisegate. Default: the one that the workflows name. */
  readonly from?: string;
  /** Replace a generated file that has been edited. */
  readonly force?: boolean;
  /** Report the changes without writing them. */
  readonly check?: boolean;
}

export interface WorkflowUpdate {
  /** Paths from the repository's root. */
  readonly changedPaths: readonly string[];
  /** Changes that must be made by hand. */
  readonly steps: readonly string[];
}

/** Updates the callers under `root` and generates the copies that they call. It writes nothing if any file is invalid. */
export async function updateWorkflows(root: string, options: UpdateOptions): Promise<WorkflowUpdate> {
  const existing = await readWorkflows(root);
  const updated = new Map<string, string>();
  const steps: string[] = [];
  for (const [path, text] of existing) {
    const caller = updateCaller(text, options.from ?? RELEASE_REPOSITORY);
    if (caller.text !== text) updated.set(path, caller.text);
    steps.push(...caller.steps.map((step) => `${path}: ${step}`));
    for (const { workflow, repository } of caller.copies) {
      const copyPath = getCopyPath(workflow);
      const previous = existing.get(copyPath);
      const header = previous === undefined ? undefined : inspectCopy(previous);
      if (header?.isEdited && !options.force) {
        throw new UserError(
          `${copyPath} was edited or was not generated, so nothing was written. Move your changes to the caller's inputs or to .github/actions/noisegate-setup, then use --force to replace it.`,
        );
      }
      const source = options.from ?? header?.repository ?? repository ?? RELEASE_REPOSITORY;
      const copy = generateCopy(workflow, source);
      if (copy !== previous?.replaceAll("\r\n", "\n")) updated.set(copyPath, copy);
    }
  }
  if (!options.check) for (const [path, text] of updated) await writeWholeFile(join(root, path), text);
  return { changedPaths: [...updated.keys()].sort(), steps };
}

async function readWorkflows(root: string): Promise<Map<string, string>> {
  // GitHub does not follow a symbolic link to a workflow.
  const paths = await glob(`${WORKFLOWS_DIRECTORY}/*.{yml,yaml}`, { cwd: root, followSymbolicLinks: false });
  if (paths.length === 0) throw new UserError(`${WORKFLOWS_DIRECTORY} has no workflow. Run noisegate init.`);
  const workflows = new Map<string, string>();
  for (const path of paths.sort()) {
    const text = await readFile(join(root, path), "utf8");
    const [error] = parseDocument(text).errors;
    if (error) throw new UserError(`${path} is not valid YAML, so nothing was written: ${error.message}`);
    workflows.set(path, text);
  }
  return workflows;
}
