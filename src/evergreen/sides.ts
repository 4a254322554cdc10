import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { SessionOptions } from "../experiment/session.ts";
import { runGit } from "../git/git.ts";
import type { Result } from "../result/result.ts";
import { UserError } from "../util/errors.ts";
import { abbreviateCommit } from "../util/format.ts";
import { type Expansions, GATING_REQUESTERS, getOutputPath } from "./expansions.ts";

/** With a fixed identity and date, every task of a patch computes the same commit hash. */
const FIXED_COMMIT_IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Noisegate"],
    [`GIT_${role}_EMAIL`, "noisegate@localhost"],
    [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

export interface Checkout {
  readonly cwd: string;
  readonly head: string;
  readonly base: string;
  /** `head`, or a commit of the staged change on top of it. */
  readonly patch: string;
}

/**
 * The two sides of what `git.get_project` checked out. Both are commits, so that no file that a set-up
 * function leaves in the work tree of one task counts as part of the patch.
 */
export async function findSides(expansions: Expansions): Promise<Checkout> {
  const { noisegate_base, is_patch, revision } = expansions;
  const { cwd, head } = await findClone(expansions);
  if (!is_patch) return { cwd, head, base: noisegate_base ?? getMainlineBase(expansions), patch: head };
  return { cwd, head, base: noisegate_base ?? revision, patch: await commitStagedChange(cwd, head) };
}

/** The last gated commit, if Evergreen skipped the commits between it and this mainline commit. */
export function getLastGatedCommit({
  requester,
  noisegate_mainline_base: base,
}: Expansions): string | undefined {
  return requester === "commit" && base !== "parent" ? base : undefined;
}

/** The parent is a safe base only if it was gated. Otherwise its regression would be in both sides. */
function getMainlineBase(expansions: Expansions): string {
  if (expansions.requester === "commit" && !expansions.noisegate_mainline_base) {
    throw new UserError(
      'Evergreen skips mainline commits that land together, so the parent commit may contain an unmeasured regression. Call the function `noisegate find base` first, which needs a bucket. Or turn on the project setting "Run Every Mainline Commit", and set the expansion noisegate_mainline_base to `parent`.',
    );
  }
  return getLastGatedCommit(expansions) ?? `${expansions.revision}^`;
}

async function findClone(expansions: Expansions): Promise<Pick<Checkout, "cwd" | "head">> {
  const { workdir, noisegate_source } = expansions;
  const cwd = resolve(workdir, noisegate_source);
  if (!existsSync(resolve(cwd, ".git"))) {
    throw new UserError(
      `${cwd} is not a clone. Run git.get_project first, and set the expansion noisegate_source to its directory.`,
    );
  }
  const head = await runGit(["rev-parse", "HEAD"], { cwd });
  requireRequestedCommit(expansions, head);
  return { cwd, head };
}

/** A checkout that was left at the base would pass any patch. */
function requireRequestedCommit(
  { requester, revision, github_commit, is_patch }: Expansions,
  head: string,
): void {
  const expected = is_patch ? (requester === "github_pr" ? github_commit : head) : revision;
  if (head === expected && !(requester === "github_merge_queue" && head === revision)) return;
  throw new UserError(
    `The checkout is at ${abbreviateCommit(head)}, which is not the commit that this ${requester} version tests. Leave HEAD where git.get_project puts it.`,
  );
}

/**
 * Evergreen leaves HEAD at the base of a CLI patch, and stages the change. This modifies no ref, index or
 * file.
 */
async function commitStagedChange(cwd: string, head: string): Promise<string> {
  const tree = await runGit(["write-tree"], { cwd });
  if (tree === (await runGit(["rev-parse", "HEAD^{tree}"], { cwd }))) return head;
  const args = ["commit-tree", "--no-gpg-sign", "-p", head, "-m", "Evergreen patch", tree];
  return runGit(args, { cwd, env: FIXED_COMMIT_IDENTITY });
}

/** Identical for every task of a version, so that all compute the same sides and shards. */
export function createSessionOptions(expansions: Expansions, { cwd, base, patch }: Checkout): SessionOptions {
  const resolveInWorkdir = (path: string | undefined): string | undefined =>
    path && resolve(expansions.workdir, path);
  return {
    cwd,
    base,
    patch,
    config: expansions.noisegate_config,
    tasks: expansions.noisegate_tasks,
    tags: expansions.noisegate_tags,
    budget: expansions.noisegate_budget,
    artifacts: {
      base: resolveInWorkdir(expansions.noisegate_base_artifact),
      patch: resolveInWorkdir(expansions.noisegate_patch_artifact),
    },
    inventory: resolveInWorkdir(expansions.noisegate_inventory),
    logs: getOutputPath(expansions, "logs"),
    // An explicitly requested run measures every task, regardless of the changed paths.
    ignorePaths: !GATING_REQUESTERS.includes(expansions.requester),
    policy: "base",
  };
}

/** Labels the sides for reports, replacing the synthetic commit of a staged change with its parent. */
export function addSideNames(result: Result, expansions: Expansions, { head, patch }: Checkout): Result {
  if (!result.sides) return result;
  const { is_patch, noisegate_base } = expansions;
  const mainlineLabel = getLastGatedCommit(expansions) ? "last gated commit" : "parent commit";
  return {
    ...result,
    sides: {
      base: { ...result.sides.base, label: noisegate_base ?? (is_patch ? "base revision" : mainlineLabel) },
      patch: patch === head ? { label: "HEAD", commit: head } : { label: "patch", commit: head, dirty: true },
    },
  };
}
