import { isAbsolute } from "node:path";
import { REPOSITORY_VARIABLES, runGit } from "../../git/git.ts";
import { isInsideDirectory } from "../../util/paths.ts";
import { runSubprocess } from "../../util/subprocess.ts";
import editableInstalls from "./editable-installs.py?raw";

/** Tokens, an action's inputs, and the runner's command files. */
const WITHHELD =
  /^(INPUT_|ACTIONS_|STATE_)|^(GITHUB|GH|GH_ENTERPRISE)_TOKEN$|^GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)$/;

/** The environment of builds and workloads: this process's, without any variable that holds a secret. */
export function createWorkloadEnvironment(secrets: readonly string[]): NodeJS.ProcessEnv {
  const { GITHUB_TOKEN, GH_TOKEN } = process.env;
  const hidden = [...secrets, GITHUB_TOKEN, GH_TOKEN].flatMap((secret) => secret || []);
  const isSafe = ([name, value = ""]: [string, string | undefined]): boolean =>
    !WITHHELD.test(name) &&
    !REPOSITORY_VARIABLES.includes(name) &&
    !hidden.some((secret) => value.includes(secret));
  return Object.fromEntries(Object.entries(process.env).filter(isSafe));
}

/** Adds the directories of editable Python installs to PYTHONPATH, so that the agent redirects them to each checkout. */
export async function createAgentEnvironment(
  root: string,
  environment: NodeJS.ProcessEnv,
): Promise<NodeJS.ProcessEnv> {
  const directories = await listEditableInstallDirectories(root, environment);
  const PYTHONPATH = [...new Set([...(environment.PYTHONPATH?.split(":") ?? []), ...directories])].join(":");
  return { ...environment, ...(directories.length > 0 && { PYTHONPATH }) };
}

/** After `pip install -e`, Python imports from the work tree wherever it runs, unless PYTHONPATH comes first. */
async function listEditableInstallDirectories(root: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  if (!(await runGit(["ls-files", "--", "*pyproject.toml", "*setup.py"], { cwd: root }))) return [];
  const query = runSubprocess("python3", ["-c", editableInstalls], { cwd: "/", env });
  // A machine with no Python has no such install.
  const stdout = await query.catch(() => "");
  return stdout
    .split("\n")
    .filter((directory) => isAbsolute(directory) && isInsideDirectory(root, directory));
}
