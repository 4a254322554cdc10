import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findRoot, Repository } from "../../git/repository.ts";
import { findMergeBase, resolveCommit } from "../../git/revisions.ts";
import { UserError } from "../../util/errors.ts";

/** Calls `callback` with the repository at `cwd`. Fetched commits go to a temporary directory. */
export async function withRepository<Value>(
  cwd: string,
  callback: (repository: Repository) => Promise<Value>,
): Promise<Value> {
  await using directory = await mkdtempDisposable(join(tmpdir(), "noisegate-range-"));
  return await callback(await Repository.open(await findRoot(cwd), join(directory.path, "store")));
}

/** Maps `good`, then each first-parent commit up to `bad`, to its subject. */
export function listCommitRange(cwd: string, good: string, bad: string): Promise<Map<string, string>> {
  return withRepository(cwd, async (repository) => {
    const [first, last] = [await resolveCommit(repository, good), await resolveCommit(repository, bad)];
    if (first === last || (await findMergeBase(repository, first, last)) !== first) {
      throw new UserError(`${good} is not an ancestor of ${bad}. Name the older, faster commit first.`);
    }
    const log = await repository.runInStore([
      "log",
      "--first-parent",
      "--reverse",
      "--no-show-signature",
      "--format=%H %s",
      `${first}..${last}`,
    ]);
    const laterCommits = log
      .split("\n")
      .map((line): [string, string] => [line.slice(0, first.length), line.slice(first.length + 1)]);
    return new Map([[first, ""], ...laterCommits]);
  });
}
