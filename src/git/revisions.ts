import { existsSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage, UserError } from "../util/errors.ts";
import { ignoreNotFound } from "./git.ts";
import type { Repository } from "./repository.ts";

/** The `--depth` of each successive fetch. The last is git's value for the complete history. */
const FETCH_DEPTHS = [50, 1000, 2 ** 31 - 1];
const FETCH_ARGS = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--refmap="];

const getVerifyArgs = (revision: string): string[] => [
  "rev-parse",
  "--verify",
  "--quiet",
  "--end-of-options",
  `${revision}^{commit}`,
];

/** Resolves `revision` to a commit, fetching it from the remote if the clone lacks it. */
export async function resolveCommit(repository: Repository, revision: string): Promise<string> {
  const localCommit = await ignoreNotFound(repository.runInWorkTree(getVerifyArgs(revision)));
  if (localCommit) return localCommit;
  const [, name = "", ancestrySuffix = ""] = /^([^~^]*)(.*)$/s.exec(revision) ?? [];
  const start = await findRef(repository, name);
  const commit = await deepenUntil(repository, [start], getVerifyArgs(start + ancestrySuffix));
  if (!commit)
    throw new UserError(`"${revision}" names no commit: the history of ${name} does not go that far back.`);
  return commit;
}

export async function getHeadCommit(repository: Repository): Promise<string> {
  const head = await ignoreNotFound(repository.runInWorkTree(getVerifyArgs("HEAD")));
  if (!head) throw new UserError("This repository has no commit to compare with. Commit the base first.");
  return head;
}

/** The commit that an unfinished merge brings in. The work tree holds its changes already. */
export function findMergeHead(repository: Repository): Promise<string | undefined> {
  return ignoreNotFound(repository.runInWorkTree(getVerifyArgs("MERGE_HEAD")));
}

/** Reads the commit object, since a shallow clone hides parents from other commands. */
export async function listParents(repository: Repository, commit: string): Promise<string[]> {
  const [header = ""] = (await repository.runInStore(["cat-file", "commit", commit])).split("\n\n");
  return Array.from(header.matchAll(/^parent (\w+)$/gm), ([, parent = ""]) => parent);
}

/** Finds the merge base of `first` and `second`, as if the commit `merging` were already merged into `first`. */
export async function findMergeBase(
  repository: Repository,
  first: string,
  second: string,
  merging?: string,
): Promise<string> {
  const tips = [second, first, ...(merging ? [merging] : [])];
  const commit = await deepenUntil(repository, tips, ["merge-base", ...tips]);
  if (!commit) throw new UserError(`${first} and ${second} share no history. Name the base with --base.`);
  return commit;
}

/** The default branch, as a name that `resolveCommit` takes. */
export async function findDefaultBranch(repository: Repository): Promise<string> {
  const remote = await findRemote(repository);
  if (remote) {
    const remoteHeadArgs = ["symbolic-ref", "--quiet", "--short", `refs/remotes/${remote}/HEAD`];
    const branch = await ignoreNotFound(repository.runInWorkTree(remoteHeadArgs));
    if (branch) return branch;
    // If the remote is unreachable, fall back to the conventional names below.
    const advertised = await repository.runInStore(["ls-remote", "--symref", remote, "HEAD"]).catch(() => "");
    const name = /^ref: refs\/heads\/(\S+)/.exec(advertised)?.[1];
    if (name) return `${remote}/${name}`;
  }
  const configured = await ignoreNotFound(repository.runInWorkTree(["config", "init.defaultBranch"]));
  const names = ["main", "master", configured ?? "trunk"];
  for (const name of [...(remote ? names.map((branch) => `${remote}/${branch}`) : []), ...names]) {
    if (await ignoreNotFound(repository.runInWorkTree(getVerifyArgs(name)))) return name;
  }
  throw new UserError("Cannot determine the default branch. Name the base with --base.");
}

export async function findRemote(repository: Repository): Promise<string | undefined> {
  const remotes = (await repository.runInWorkTree(["remote"])).split("\n").filter(Boolean);
  return remotes.includes("origin") ? "origin" : remotes[0];
}

async function findRef(repository: Repository, name: string): Promise<string> {
  const remote = await findRemote(repository);
  const local =
    (await ignoreNotFound(repository.runInWorkTree(getVerifyArgs(name)))) ??
    (await ignoreNotFound(repository.runInStore(getVerifyArgs(name)))) ??
    (remote && (await ignoreNotFound(repository.runInWorkTree(getVerifyArgs(`${remote}/${name}`)))));
  if (local) return local;
  const notFoundMessage = `"${name}" names no commit in this repository`;
  if (!remote) throw new UserError(`${notFoundMessage}. Check its spelling.`);
  const remoteName = name.startsWith(`${remote}/`) ? name.slice(remote.length + 1) : name;
  const depth = isShallow(repository) ? ["--depth=1"] : [];
  try {
    await repository.runInStore([...FETCH_ARGS, ...depth, "--end-of-options", remote, remoteName]);
  } catch (error) {
    throw new UserError(
      `${notFoundMessage} or on ${remote}. Check its spelling, or fetch it first. ${getErrorMessage(error)}`,
    );
  }
  return repository.runInStore(getVerifyArgs("FETCH_HEAD"));
}

/** Runs git with `queryArgs`, deepening the history of `tips` in a shallow clone until the query has a result. */
async function deepenUntil(
  repository: Repository,
  tips: readonly string[],
  queryArgs: readonly string[],
): Promise<string | undefined> {
  let result = await ignoreNotFound(repository.runInStore(queryArgs));
  for (const depth of FETCH_DEPTHS) {
    if (result || !isShallow(repository)) break;
    const remote = await findRemote(repository);
    if (!remote)
      throw new UserError("This clone is too shallow and has no remote. Fetch more history first.");
    // The remote does not know local commits, so fetch from the shallow boundary of each tip.
    const boundaryCommits = await repository.runInStore(["rev-list", "--max-parents=0", ...tips]);
    await repository.runInStore([...FETCH_ARGS, `--depth=${depth}`, remote, ...boundaryCommits.split("\n")]);
    result = await ignoreNotFound(repository.runInStore(queryArgs));
  }
  return result;
}

function isShallow(repository: Repository): boolean {
  return existsSync(join(repository.store, "shallow"));
}
