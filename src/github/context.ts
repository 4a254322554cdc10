import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import * as z from "zod";
import { UserError } from "../util/errors.ts";

const commitSchema = z.string().regex(/^[0-9a-f]{40,64}$/);
const accountSchema = z.object({ login: z.string() });
/** Null for a fork that has been deleted. */
const repositorySchema = z.object({ id: z.int() }).nullish();

/** The parts of an event's payload that Noisegate uses. */
const payloadSchema = z.object({
  action: z.string().optional(),
  before: commitSchema.optional(),
  commits: z.array(z.object({ id: z.string() })).optional(),
  /** For `edited`: `base` is present if the base branch changed. */
  changes: z.object({ base: z.object({}).optional() }).optional(),
  forced: z.boolean().optional(),
  label: z.object({ name: z.string() }).optional(),
  sender: accountSchema.optional(),
  repository: z.object({ default_branch: z.string().optional() }).optional(),
  pull_request: z
    .object({
      number: z.int(),
      state: z.string().optional(),
      user: accountSchema.nullish(),
      head: z.object({ sha: commitSchema, ref: z.string().optional(), repo: repositorySchema }),
      base: z.object({ ref: z.string(), sha: commitSchema.optional(), repo: repositorySchema }),
    })
    .optional(),
  merge_group: z
    .object({ base_sha: commitSchema, base_ref: z.string(), head_sha: commitSchema, head_ref: z.string() })
    .optional(),
  workflow_run: z
    .object({
      id: z.int(),
      run_attempt: z.int().default(1),
      event: z.string(),
      head_sha: commitSchema,
      head_branch: z.string().nullable(),
      head_repository: z.object({ owner: accountSchema }).nullable(),
    })
    .optional(),
});

/** Run ids increase with time, as do the attempt numbers of one run. */
export interface RunOrder {
  readonly id: number;
  readonly attempt: number;
}

export interface Context {
  readonly event: string;
  readonly payload: z.infer<typeof payloadSchema>;
  readonly owner: string;
  readonly repo: string;
  readonly apiUrl: string;
  readonly serverUrl: string;
  readonly ref: string;
  /** `owner/name/path@ref` of the workflow that was triggered, which for a reusable workflow is its caller. */
  readonly workflowRef?: string;
  /** What `actions/checkout` checks out: on a pull request, a merge commit. */
  readonly sha: string;
  /** The commit that a verdict is about: on a pull request, its head. */
  readonly commit: string;
  /** The run that measured, which under `workflow_run` is not this one. */
  readonly run: RunOrder;
  readonly runUrl: string;
  /** Outside the work tree, and emptied after each job. */
  readonly temporaryDirectory: string;
}

export async function readContext(env: NodeJS.ProcessEnv): Promise<Context> {
  const requireVariable = (name: string): string => {
    const value = env[name];
    if (!value) throw new UserError(`${name} is not set. The action runs only in GitHub Actions.`);
    return value;
  };
  const parsed = payloadSchema.safeParse(
    JSON.parse(await readFile(requireVariable("GITHUB_EVENT_PATH"), "utf8")),
  );
  if (!parsed.success)
    throw new UserError(`The event's payload is not as expected:\n${z.prettifyError(parsed.error)}`);
  const payload = parsed.data;
  const { pull_request, merge_group, workflow_run } = payload;
  const [owner = "", repo = ""] = requireVariable("GITHUB_REPOSITORY").split("/");
  const serverUrl = requireVariable("GITHUB_SERVER_URL");
  const sha = requireVariable("GITHUB_SHA");
  const run = workflow_run
    ? { id: workflow_run.id, attempt: workflow_run.run_attempt }
    : { id: Number(requireVariable("GITHUB_RUN_ID")), attempt: Number(env.GITHUB_RUN_ATTEMPT ?? 1) };
  return {
    event: requireVariable("GITHUB_EVENT_NAME"),
    payload,
    owner,
    repo,
    apiUrl: requireVariable("GITHUB_API_URL"),
    serverUrl,
    ref: env.GITHUB_REF ?? "",
    workflowRef: env.GITHUB_WORKFLOW_REF,
    sha,
    commit: pull_request?.head.sha ?? merge_group?.head_sha ?? workflow_run?.head_sha ?? sha,
    run,
    runUrl: `${serverUrl}/${owner}/${repo}/actions/runs/${run.id}`,
    temporaryDirectory: env.RUNNER_TEMP ?? tmpdir(),
  };
}

/** Marks a comment or check run with the run that wrote it. */
export function createRunStamp({ id, attempt }: RunOrder): string {
  return `run ${id}.${attempt}`;
}

/** Whether the stamp that `text` starts with is from a later run. */
export function isFromLaterRun(text: string, run: RunOrder): boolean {
  const [, id, attempt] = /^run (\d+)\.(\d+)/.exec(text) ?? [];
  return (Number(id) - run.id || Number(attempt) - run.attempt) > 0;
}

/**
 * Returns why a run's code must not get secrets or self-hosted runners, or undefined if it is trusted. `ref`
 * is the ref that a maintainer requested: a commit is immutable, but a pull request's ref moves when its
 * author pushes.
 */
export function getUntrustedReason({ payload }: Pick<Context, "payload">, ref = ""): string | undefined {
  const { pull_request } = payload;
  if (pull_request) {
    const { head, base, user } = pull_request;
    if (!head.repo || head.repo.id !== base.repo?.id) return "The patch comes from a fork";
    if (user?.login === "dependabot[bot]") return "The patch comes from Dependabot";
  }
  return /^refs\/(?!heads\/|tags\/)/i.test(ref) ? "The ref is no branch, tag or commit" : undefined;
}
