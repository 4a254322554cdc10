import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { CONFIG_FILE, loadConfig } from "../../config/load.ts";
import { type Config, configSchema } from "../../config/schema.ts";
import { expandTasks, type Task } from "../../config/tasks.ts";
import { nameSchema } from "../../config/values.ts";
import { runGit } from "../../git/git.ts";
import { findRoot } from "../../git/repository.ts";
import { isBenchmarkTaskName } from "../../result/benchmark-task.ts";
import { UserError } from "../../util/errors.ts";
import { createBranchStore, type Settings } from "./stores/branch.ts";
import { createDirectoryStore } from "./stores/directory.ts";
import { createPrefixedStore, type Store } from "./stores/store.ts";

const DEFAULT_BRANCH_STORE = "branch:noisegate-history";

export interface ProjectOptions {
  readonly cwd?: string;
  readonly config?: string;
  /** Overrides `history.store` in the config. */
  readonly store?: string;
  /** Each shard has a separate history in the store, since its hosts differ. */
  readonly shard?: string;
  /** Git authentication settings, for a checkout that has none. */
  readonly gitSettings?: Settings;
  /** Opens the store of an `s3://BUCKET/PREFIX` location. `prefix` is empty if the location has none. */
  readonly openBucket: (bucket: string, prefix: string) => Promise<Store>;
}

/** A repository's history store and its `history` settings. */
export interface Project extends Pick<Config, "history" | "threshold"> {
  readonly cwd: string;
  /** The store location as the user wrote it, followed by the shard name. */
  readonly location: string;
  readonly store: Store;
  /** The tasks of every shard. Empty if there is no config file. */
  readonly tasks: readonly ConfiguredTask[];
}

export type ConfiguredTask = Pick<Task, "name" | "harness">;

/** The task that reports metrics under `taskName`. A harness reports each benchmark as `name[benchmark]`. */
export function findConfiguredTask(
  tasks: readonly ConfiguredTask[],
  taskName: string,
): ConfiguredTask | undefined {
  return tasks.find(
    ({ name, harness }) => name === taskName || (harness && isBenchmarkTaskName(taskName, name)),
  );
}

export async function getConfigPath({
  cwd = process.cwd(),
  config,
}: Pick<ProjectOptions, "cwd" | "config">): Promise<string> {
  return config ? resolve(cwd, config) : join(await findRoot(cwd).catch(() => cwd), CONFIG_FILE);
}

/** Needs neither a repository nor a config file if `options.store` is set. */
export async function openProject(options: ProjectOptions): Promise<Project> {
  const { cwd = process.cwd(), shard } = options;
  if (shard !== undefined && !nameSchema.safeParse(shard).success) {
    throw new UserError(`"${shard}" is not a valid shard name. Use a cluster name or "driver".`);
  }
  const path = await getConfigPath(options);
  const config = options.config || existsSync(path) ? await loadConfig(path) : undefined;
  const { history, threshold } = config ?? configSchema.pick({ history: true, threshold: true }).parse({});
  const location =
    options.store ?? history.store ?? (process.env.GITHUB_ACTIONS ? DEFAULT_BRANCH_STORE : undefined);
  if (!location) {
    throw new UserError(
      `No history store is set. Set --store or \`history.store\` in the config to a directory, s3://BUCKET, or ${DEFAULT_BRANCH_STORE}, which GitHub Actions uses by default.`,
    );
  }
  const rootStore = await openStore(location, options.store ? cwd : dirname(path), options);
  const store = shard ? createPrefixedStore(rootStore, `shards/${shard}`) : rootStore;
  const addFiles: Store["add"] = async (files) => {
    refusePullRequests();
    await store.add(files);
  };
  return {
    cwd,
    location: shard ? `${location}, shard ${shard}` : location,
    history,
    threshold,
    tasks: config ? expandTasks(config) : [],
    store: { ...store, add: addFiles },
  };
}

async function openStore(
  location: string,
  cwd: string,
  { gitSettings, openBucket }: ProjectOptions,
): Promise<Store> {
  const branch = /^branch:\s*(.+)$/.exec(location)?.[1];
  if (branch) return createBranchStore(cwd, branch, gitSettings);
  const [, bucket, prefix = ""] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/.exec(location) ?? [];
  if (bucket) return openBucket(bucket, prefix);
  if (/^\w{2,}:/.test(location)) {
    throw new UserError(
      `"${location}" is not a valid history store. Write branch:NAME, s3://BUCKET or a directory path.`,
    );
  }
  return createDirectoryStore(resolve(cwd, location.replace(/^~(?=\/)/, homedir)));
}

/** Rejects history writes from unmerged code. Token and role permissions enforce this; the check gives a clear error first. */
export function refusePullRequests(
  { GITHUB_EVENT_NAME = "", is_patch }: NodeJS.ProcessEnv = process.env,
): void {
  if (/^(pull_request|merge_group)/.test(GITHUB_EVENT_NAME) || is_patch === "true") {
    throw new UserError(
      "A pull request or patch cannot write to the history. Run this on a schedule, or after a merge.",
    );
  }
}

/** The HTTPS URL of the `origin` remote, without credentials. */
export async function getRepositoryUrl({ cwd }: Project): Promise<string | undefined> {
  const remote = await runGit(["config", "remote.origin.url"], { cwd }).catch(() => "");
  const url = URL.parse(remote.replace(/^[\w.-]+@([\w.-]+):/, "ssh://$1/"));
  if (!url?.host) return undefined;
  const host = url.protocol.startsWith("http") ? url.host : url.hostname;
  return `https://${host}${url.pathname.replace(/(\.git)?\/*$/, "")}`;
}
