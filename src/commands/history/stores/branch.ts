import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import pRetry from "p-retry";
import {
  convertSettingsToEnvironment,
  type GitOptions,
  ignoreNotFound,
  readSettings,
  runGit,
  splitRecords,
} from "../../../git/git.ts";
import { getErrorMessage } from "../../../util/errors.ts";
import { createDirectoryStore } from "./directory.ts";
import type { Store } from "./store.ts";

export type Settings = readonly (readonly [string, string])[];

const INHERITED_SETTINGS_PATTERN = "^(http|url|credential|protocol)\\.|^core\\.sshcommand$";
const STORE_SETTINGS: Settings = [
  ["core.hooksPath", "/dev/null"],
  // Without this, a push traverses, and therefore fetches, every tree of the branch.
  ["pack.useSparse", "true"],
];
/** Git hosting services allow partial clone filters. A local remote needs `uploadpack.allowFilter`. */
const LOCAL_REMOTE_SETTINGS: Settings = [
  ["remote.origin.uploadpack", "git -c uploadpack.allowFilter=true upload-pack"],
];
const FETCH_ARGUMENTS = ["fetch", "--quiet", "--no-tags", "--no-auto-gc"];
const TIP_ONLY = "--depth=1";
const BLOBLESS_FILTER = "--filter=blob:none";
/** GitHub supports only depth 0, which still sends a tree that is requested by its object id. */
const TREELESS_FILTER = "--filter=tree:0";
const TEMPORARY_REF = "refs/noisegate/committed";
const COMMIT_MESSAGE = "Add to the history [skip ci]";
/** Git's error messages for a push that conflicts with a concurrent update of the branch. */
const PUSH_CONFLICT_PATTERN =
  /fetch first|non-fast-forward|cannot lock ref|failed to update ref|already exists|incorrect old value/;

type Git = (args: readonly string[], options?: Partial<GitOptions>) => Promise<string>;

/**
 * A store on `branch` of the `origin` remote, or of the repository itself if it has no remote. It works in a
 * temporary repository that fetches only the branch's tip, and only the trees and blobs that it needs.
 */
export function createBranchStore(cwd: string, branch: string, settings: Settings = []): Store {
  const ref = `refs/heads/${branch}`;
  const fetchTip = async (run: Git, ...flags: string[]): Promise<string | undefined> => {
    if (!(await run(["ls-remote", "origin", ref]))) return undefined;
    await run([...FETCH_ARGUMENTS, ...flags, "origin", ref]);
    return run(["rev-parse", "FETCH_HEAD"]);
  };
  return {
    async add(files) {
      await using repository = await createTemporaryRepository(cwd, settings);
      const { run, tree } = repository;
      const paths = files.map(({ path }) => path);
      let tip: string | undefined;
      const pushFiles = async (): Promise<void> => {
        // On a retry, git sends only the trees that changed since the previous tip, in one request.
        tip = await fetchTip(
          run,
          ...(tip ? [BLOBLESS_FILTER, `--negotiation-tip=${tip}`] : [TREELESS_FILTER, TIP_ONLY]),
        );
        const existingPaths = tip ? await listAncestorTrees(run, tip, paths) : new Set();
        const added = paths.filter((path) => !existingPaths.has(path));
        if (added.length === 0) return;
        const commit = await commitFiles(run, tip, added);
        // A rejected push would otherwise lazily fetch the new tip with all its trees.
        await run(["push", "--quiet", "--no-thin", "origin", `${commit}:${ref}`], {
          env: { GIT_NO_LAZY_FETCH: "1" },
        });
      };
      await createDirectoryStore(tree).add(files);
      await pRetry(pushFiles, {
        retries: 60,
        minTimeout: 50,
        maxTimeout: 3000,
        randomize: true,
        shouldRetry: ({ error, attemptNumber }) =>
          PUSH_CONFLICT_PATTERN.test(getErrorMessage(error)) || attemptNumber < 3,
      });
    },
    async *read(directory) {
      await using repository = await createTemporaryRepository(cwd, settings);
      const { run, tree } = repository;
      const tip = await fetchTip(run, BLOBLESS_FILTER, TIP_ONLY);
      if (!tip || !(await run(["ls-tree", tip, directory]))) return;
      // A checkout fetches all blobs of `directory` in one request.
      await run(["read-tree", "-u", `--prefix=${directory}/`, `${tip}:${directory}`]);
      yield* createDirectoryStore(tree).read(directory);
    },
  };
}

/**
 * Fetches the ancestor trees of `paths`, one level per request, and returns the paths of their entries.
 * Other months' trees are not fetched, so the cost is independent of the history's size.
 */
async function listAncestorTrees(run: Git, commit: string, paths: readonly string[]): Promise<Set<string>> {
  const localObjectIds = await run(["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]);
  const listed = new Set<string>();
  // Any command that reads a missing tree makes git fetch all of its subtrees.
  const root = /^tree (\w+)/.exec(await run(["cat-file", "commit", commit]))?.[1] as string;
  for (let level = [{ id: root, directory: "" }]; level.length > 0;) {
    const missing = level.map(({ id }) => id).filter((id) => !localObjectIds.includes(id));
    if (missing.length > 0) await run([...FETCH_ARGUMENTS, TREELESS_FILTER, "origin", ...missing]);
    const next: typeof level = [];
    for (const { id: parent, directory } of level) {
      for (const record of splitRecords(await run(["ls-tree", "-z", parent]))) {
        const [, id = "", name] = /^\d+ \w+ (\w+)\t(.*)$/s.exec(record) ?? [];
        const childDirectory = `${directory}${name}/`;
        listed.add(`${directory}${name}`);
        if (paths.some((path) => path.startsWith(childDirectory)))
          next.push({ id, directory: childDirectory });
      }
    }
    level = next;
  }
  return listed;
}

/** Uses fast-import, which reads only the trees that it changes. An index would need every tree of the branch. */
async function commitFiles(run: Git, parent: string | undefined, paths: readonly string[]): Promise<string> {
  const quoted = paths.map((path) => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`);
  const blobs = await run(["hash-object", "-w", "--no-filters", "--stdin-paths"], {
    input: quoted.join("\n"),
  });
  const commands = [
    `commit ${TEMPORARY_REF}`,
    "mark :1",
    "committer Noisegate <noisegate@localhost> now",
    `data ${COMMIT_MESSAGE.length}\n${COMMIT_MESSAGE}`,
    ...(parent ? [`from ${parent}`] : []),
    ...blobs.split("\n").map((blob, index) => `M 100644 ${blob} ${quoted[index]}`),
    "",
    "get-mark :1",
    // If the ref remained, the next fetch would tell the remote that all of the parent's trees are present.
    `reset ${TEMPORARY_REF}`,
  ];
  return run(["fast-import", "--quiet", "--date-format=now"], { input: `${commands.join("\n")}\n` });
}

async function createTemporaryRepository(
  cwd: string,
  settings: Settings,
): Promise<{ run: Git; tree: string } & AsyncDisposable> {
  const root = await runGit(["rev-parse", "--show-toplevel"], { cwd });
  const origin = await ignoreNotFound(runGit(["config", "remote.origin.url"], { cwd }));
  const url = origin?.includes(":") ? origin : resolve(root, origin ?? ".");
  const env = {
    LC_ALL: "C",
    ...convertSettingsToEnvironment([
      ...(await readSettings(cwd, INHERITED_SETTINGS_PATTERN)),
      ...STORE_SETTINGS,
      ...(isAbsolute(url) || url.startsWith("file:") ? LOCAL_REMOTE_SETTINGS : []),
      ...settings,
      ["remote.origin.url", url],
    ]),
  };
  const { path: tree, remove } = await mkdtempDisposable(join(tmpdir(), "noisegate-history-"));
  const run: Git = (args, options) =>
    runGit(args, { cwd: tree, ...options, env: { ...env, ...options?.env } });
  await run(["init", "--quiet", "--template="]);
  return { run, tree, [Symbol.asyncDispose]: remove };
}
