import * as core from "@actions/core";
import type { SessionOptions } from "../experiment/session.ts";
import { findBase, requireMeasurable } from "../github/base.ts";
import { createGatedPredicate, type GatedPredicate } from "../github/merge-queue.ts";
import { findWorkflowWithoutEdited } from "../github/triggers.ts";
import { UserError } from "../util/errors.ts";
import { createProgress, type Progress } from "../util/progress.ts";
import { connectStep, type Step } from "./step.ts";

/** Any other event is an explicit request, so the config's `paths` do not apply. */
const EVENTS_WITH_PATHS = ["pull_request", "merge_group", "push"];

/** Maps the inputs to the options that every measuring command takes. */
export function createCommonOptions({ inputs, cwd, signal }: Step): SessionOptions & { progress: Progress } {
  const { token, config, tasks, tags, budget, logs, inventory } = inputs;
  const secrets = token ? [token] : [];
  const progress = createProgress(process.stdout);
  return { cwd, config, tasks, tags, budget, logs, inventory, secrets, signal, progress };
}

/** Returns the `base` input, or else the base that the event implies. */
export async function resolveBase(step: Step): Promise<string> {
  const { inputs, context, cwd, signal } = step;
  if (inputs.base) return inputs.base;
  await checkEditedTrigger(step);
  return findBase(context, cwd, signal, await connectMergeQueue(step));
}

/** Returns undefined outside a merge queue, and without a token. */
export async function connectMergeQueue(step: Step): Promise<GatedPredicate | undefined> {
  const { token, name } = step.inputs;
  const { merge_group } = step.context.payload;
  if (!merge_group || !token) return undefined;
  return createGatedPredicate(await connectStep(step, token), merge_group.base_ref, name);
}

/** Without `edited`, a pass against another branch would still stand once the pull request targets the default one. */
async function checkEditedTrigger({ context, cwd }: Step): Promise<void> {
  const { pull_request, repository } = context.payload;
  const path = pull_request && (await findWorkflowWithoutEdited(context, cwd));
  if (!path) return;
  const message = `${path} does not run when a pull request's base branch changes, so an outdated result would stand. Add "edited" to on.pull_request.types.`;
  if (pull_request.base.ref !== repository?.default_branch) throw new UserError(message);
  core.warning(message);
}

/** Options that compare the checkout with the base, under the base's policy. */
export async function createComparisonOptions(step: Step): Promise<SessionOptions> {
  requireMeasurable(step.context);
  return {
    ...createCommonOptions(step),
    base: await resolveBase(step),
    ignorePaths: !EVENTS_WITH_PATHS.includes(step.context.event),
    policy: "base",
  };
}

/** The jobs of a sharded run measure `HEAD`, since a set-up step may modify the work tree in only some of them. */
export async function createShardOptions(step: Step): Promise<SessionOptions> {
  return { ...(await createComparisonOptions(step)), patch: "HEAD" };
}
