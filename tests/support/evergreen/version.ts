import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createTempDirectory } from "../paths.ts";
import { createRepository, type Files } from "../repository.ts";

export const REQUESTERS = ["patch", "github_pr", "github_merge_queue", "commit"] as const;
export const PULL = 7;
const QUEUE_BRANCH = `gh-readonly-queue/main/pr-${PULL}-0abc`;

/**
 * A repository, and a version that tests `change` for one requester, with the expansions and the git commands
 * that Evergreen gives that requester. `later` is committed on main afterwards, and is in neither side.
 */
export function createVersion(requester: string, files: Files, change: Files, later: Files = {}) {
  const origin = createRepository(files);
  const base = origin.git("rev-parse", "HEAD");
  origin.git("config", "uploadpack.allowAnySHA1InWant", "true");
  const head = origin.commit(change, "The change");
  const diff = join(createTempDirectory(), "change.diff");
  origin.git("diff", "--binary", `--output=${diff}`, base, head);
  if (requester === "github_pr") origin.git("update-ref", `refs/pull/${PULL}/head`, head);
  if (requester === "github_merge_queue") origin.git("branch", QUEUE_BRANCH, head);
  if (requester !== "commit") origin.git("reset", "--hard", base);
  origin.commit(later, "Later");

  const revision = requester === "commit" ? head : base;
  const expansions = {
    requester,
    revision,
    github_commit: requester === "github_pr" ? head : revision,
    is_patch: requester === "commit" ? "" : "true",
    github_org: "Codertocat",
    github_repo: "Hello-World",
    branch_name: "main",
    project_id: "project1",
    version_id: "version1",
    revision_order_id: requester === "commit" ? "2" : "octocat_2",
    created_at: "27_01_02_15_04_05",
    ...(requester === "github_pr" ? { github_pr_number: String(PULL) } : {}),
    ...(requester === "github_merge_queue" ? { github_head_branch: QUEUE_BRANCH } : {}),
  };

  /** Equivalent to `git.get_project` with `clone_depth: 1`, the shallowest clone. */
  function getProject(directory: string) {
    const runGit = (...args: string[]) => execFileSync("git", args, { cwd: directory, stdio: "pipe" });
    execFileSync("git", ["clone", "-q", "--depth=1", "--branch=main", `file://${origin.root}`, directory]);
    const remote = { github_pr: `pull/${PULL}/head`, github_merge_queue: QUEUE_BRANCH }[requester];
    if (remote) {
      runGit("fetch", "--depth=1", "origin", `${remote}:evg-test`);
      runGit("checkout", "evg-test");
      runGit("reset", "--hard", head);
      return;
    }
    runGit("fetch", "--depth=1", "origin", revision);
    runGit("reset", "--hard", revision);
    if (requester === "patch") runGit("apply", "--binary", "--index", "--allow-empty", diff);
  }
  return { origin, base, head, expansions, getProject };
}

/** Commits `change` on main, and returns its mainline version, whose `revision_order_id` is `order`. */
export function createMainlineVersion({ origin, expansions }, order: number, change: Files) {
  const revision = origin.commit(change);
  return {
    revision,
    expansions: {
      ...expansions,
      revision,
      github_commit: revision,
      revision_order_id: String(order),
      version_id: `version${order}`,
    },
    getProject(directory: string) {
      origin.git("clone", "--depth=1", `file://${origin.root}`, directory);
      origin.git("-C", directory, "fetch", "--depth=1", "origin", revision);
      origin.git("-C", directory, "reset", "--hard", revision);
    },
  };
}
