import { resolve } from "node:path";
import * as z from "zod";
import { durationSchema, nameSchema } from "../config/values.ts";
import { ACCEPT_LABEL } from "../github/acceptance.ts";
import { UserError } from "../util/errors.ts";

const MISSING = "Evergreen sets it. Run this through the functions of the plugin";
const text = z.string().optional();
const commitSchema = z.string(MISSING).regex(/^[0-9a-f]{40,64}$/, "this is not a commit");
/** Commas within brackets belong to a task's name or a glob. */
const listSchema = z
  .string()
  .transform((list) => list.split(/[,\n](?![^[{]*[\]}])/).flatMap((item) => item.trim() || []))
  .default([]);

/** The requesters of the versions that a pull request triggers. All other versions are requested explicitly. */
export const GATING_REQUESTERS = ["github_pr", "github_merge_queue", "commit"];

/** The default expansions that Evergreen sets for a task. */
export const taskExpansionsSchema = z.object({
  workdir: z.string(MISSING),
  requester: z.string(MISSING),
  revision: commitSchema,
  revision_order_id: text,
  is_patch: text,
  github_commit: commitSchema.optional(),
  github_pr_number: z.coerce.number().int().optional(),
  github_head_branch: text,
  branch_name: text,
  github_org: z.string(MISSING),
  github_repo: z.string(MISSING),
  created_at: z.string(MISSING),
  build_variant: z.string(MISSING),
  task_id: z.string(MISSING),
  task_name: z.string(MISSING),
  execution: z.coerce.number(MISSING).int(),
});

/** The user's settings. Some are read only by the YAML functions, and are listed so that generated tasks inherit them. */
export const settingsSchema = z.object({
  noisegate_source: z.string().default("src"),
  noisegate_plugin: text,
  noisegate_node: text,
  noisegate_node_mirror: text,
  noisegate_path: text,
  noisegate_config: text,
  noisegate_tasks: listSchema,
  noisegate_tags: listSchema,
  noisegate_budget: durationSchema.optional(),
  noisegate_base: text,
  noisegate_mainline_base: z
    .string()
    .regex(/^(parent|[0-9a-f]{40,64})$/, "write parent or a full commit hash")
    .optional(),
  noisegate_base_artifact: text,
  noisegate_patch_artifact: text,
  noisegate_inventory: text,
  noisegate_shard: nameSchema.optional(),
  noisegate_checkout: z.string().default("noisegate checkout"),
  noisegate_setup: listSchema,
  noisegate_distro: text,
  noisegate_nodes: z.enum(["host.create", "stack"], "write host.create or stack").optional(),
  noisegate_comment: z.stringbool("write true or false").default(false),
  noisegate_accept: z.stringbool("write true or false").default(false),
  noisegate_accept_label: z.string().default(ACCEPT_LABEL),
  noisegate_name: text,
  noisegate_evergreen_url: z.url("write a URL").optional(),
  noisegate_github_api: z.url("write a URL").default("https://api.github.com"),
  noisegate_bucket: text,
  noisegate_bucket_role: text,
  noisegate_bucket_region: text,
  noisegate_node_distro: text,
  noisegate_node_type: text,
  noisegate_node_tenancy: text,
  noisegate_stack: text,
  noisegate_stack_role: text,
  noisegate_stack_region: text,
  noisegate_ssh_from: text,
});

const expansionsSchema = taskExpansionsSchema.extend(settingsSchema.shape);
export type Expansions = z.output<typeof expansionsSchema>;

/** Evergreen empties a function's `vars` after the call rather than removing them, so empty means unset. */
function pickNonEmpty(env: NodeJS.ProcessEnv, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name]?.trim() ? [[name, env[name].trim()]] : [])));
}

export function readExpansions(env: NodeJS.ProcessEnv): Expansions {
  const parsed = expansionsSchema.safeParse(pickNonEmpty(env, Object.keys(expansionsSchema.shape)));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new UserError(`The expansion ${String(issue?.path[0])}: ${issue?.message}.`);
}

/** Returns the user's settings as unparsed strings. */
export function getRawSettings(env: NodeJS.ProcessEnv): Record<string, string> {
  return pickNonEmpty(env, Object.keys(settingsSchema.shape));
}

export function requireSettings(
  expansions: Expansions,
  context: string,
  ...names: (keyof Expansions)[]
): void {
  const missing = names.filter((name) => expansions[name] === undefined);
  if (missing.length > 0) throw new UserError(`${context}: set the expansion ${missing.join(" and ")}.`);
}

/** Gates with different names keep different comments. */
export function getGateName({ noisegate_name, build_variant, task_name }: Expansions): string {
  return noisegate_name ?? `${build_variant}/${task_name}`;
}

/** Resolves a path in the directory through which the CLI and the YAML functions exchange files. */
export function getOutputPath({ workdir }: Pick<Expansions, "workdir">, ...names: string[]): string {
  return resolve(workdir, "noisegate-output", ...names);
}
