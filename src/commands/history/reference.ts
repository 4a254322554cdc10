import { ignoreNotFound, runGit } from "../../git/git.ts";
import { findRemote, resolveCommit } from "../../git/revisions.ts";
import { UserError } from "../../util/errors.ts";
import { abbreviateCommit } from "../../util/format.ts";
import { withRepository } from "./commit-range.ts";
import type { History } from "./series.ts";

/**
 * The latest version tag, else the previous reference. If a force push removed that commit, the oldest commit
 * measured against it that still exists, else `head`.
 */
export async function findDefaultReference(
  cwd: string,
  history: History,
  head: string,
  onStep?: (text: string) => void,
): Promise<string> {
  const describeArguments = ["describe", "--tags", "--abbrev=0", "--match=*[0-9].[0-9]*", "HEAD"];
  const tag = await runGit(describeArguments, { cwd }).catch(() => undefined);
  if (tag) return tag;
  const previous = history.nights.findLast(({ reference }) => reference)?.reference?.commit;
  if (previous === undefined) return head;
  if (await isCommitAvailable(cwd, previous)) return previous;
  const candidates = history.nights.filter(({ reference }) => reference?.commit === previous);
  const lookups = await runGit(["cat-file", "--batch-check=%(objectname)"], {
    cwd,
    input: candidates.map(({ commit }) => `${commit}\n`).join(""),
  });
  const replacement = lookups.split("\n").find((line) => /^[0-9a-f]+$/.test(line)) ?? head;
  onStep?.(
    `The reference commit ${abbreviateCommit(previous)} no longer exists, so ${abbreviateCommit(replacement)} replaces it. To choose another, set history.reference.`,
  );
  return replacement;
}

/** Whether `commit` is in the clone or can be fetched. Throws if the remote is unreachable, since that proves nothing. */
function isCommitAvailable(cwd: string, commit: string): Promise<boolean> {
  return withRepository(cwd, async (repository) => {
    try {
      await resolveCommit(repository, commit);
      return true;
    } catch {
      const remote = await findRemote(repository);
      if (remote) await repository.runInStore(["ls-remote", remote, "HEAD"]);
      return false;
    }
  });
}

/** Rejects a rerun of an old job, whose result would appear to revert every later commit. */
export async function requireNotOlder(
  cwd: string,
  head: string,
  lastCommit: string | undefined,
): Promise<void> {
  if (lastCommit === undefined || lastCommit === head) return;
  // A shallow clone may not contain lastCommit.
  const mergeBase = await runGit(["merge-base", head, lastCommit], { cwd }).catch(() => undefined);
  if (mergeBase !== head || (await isRemoteBranchTip(cwd, head))) return;
  throw new UserError(
    `The history already has ${abbreviateCommit(lastCommit)}, which is newer than ${abbreviateCommit(head)}. Measure the branch's newest commit.`,
  );
}

/** Whether the remote's copy of the current branch points to `commit`, as it does after a force push that rewinds it. */
async function isRemoteBranchTip(cwd: string, commit: string): Promise<boolean> {
  const branch = await ignoreNotFound(runGit(["symbolic-ref", "--quiet", "HEAD"], { cwd }));
  if (!branch) return false;
  const tip = await runGit(["ls-remote", "origin", branch], { cwd }).catch(() => "");
  return tip.startsWith(commit);
}
