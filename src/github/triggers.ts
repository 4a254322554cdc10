import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "yaml";
import { findRoot } from "../git/repository.ts";
import type { Context } from "./context.ts";

/**
 * Returns the path of the running workflow if it does not trigger on `edited`, the only event that a change of base
 * branch fires. A workflow that an organization requires is in another repository, and is not checked.
 */
export async function findWorkflowWithoutEdited(
  { owner, repo, workflowRef }: Pick<Context, "owner" | "repo" | "workflowRef">,
  cwd: string,
): Promise<string | undefined> {
  const [, repository, path] = /^([^/]+\/[^/]+)\/(.+?\.ya?ml)@/.exec(workflowRef ?? "") ?? [];
  if (!path || repository !== `${owner}/${repo}`) return undefined;
  const file = join(await findRoot(cwd), path);
  if (!existsSync(file)) return undefined;
  const types = parse(await readFile(file, "utf8"))?.on?.pull_request?.types;
  return [types].flat().includes("edited") ? undefined : path;
}
