import { readFile } from "node:fs/promises";

/** A revision that the CI system names, with the environment variable that it came from. */
export interface CiRevision {
  readonly variable: string;
  readonly revision: string;
}

/** `requires` names the pull request's number, for a variable that is also set in other builds. */
const TARGET_BRANCH_VARIABLES: readonly { readonly variable: string; readonly requires?: string }[] = [
  { variable: "GITHUB_BASE_REF" },
  { variable: "CI_MERGE_REQUEST_TARGET_BRANCH_NAME" }, // GitLab
  { variable: "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME" }, // GitLab
  { variable: "BUILDKITE_PULL_REQUEST_BASE_BRANCH" },
  { variable: "CHANGE_TARGET" }, // Jenkins
  { variable: "ghprbTargetBranch" }, // Jenkins
  { variable: "GERRIT_BRANCH", requires: "GERRIT_CHANGE_NUMBER" },
  { variable: "SYSTEM_PULLREQUEST_TARGETBRANCH" }, // Azure Pipelines
  { variable: "BITBUCKET_PR_DESTINATION_BRANCH" },
  { variable: "CODEBUILD_WEBHOOK_BASE_REF" },
  { variable: "CIRRUS_BASE_BRANCH" },
  { variable: "CI_COMMIT_TARGET_BRANCH", requires: "CI_COMMIT_PULL_REQUEST" }, // Woodpecker
  { variable: "DRONE_TARGET_BRANCH", requires: "DRONE_PULL_REQUEST" },
  { variable: "TRAVIS_BRANCH", requires: "TRAVIS_PULL_REQUEST" },
  { variable: "SEMAPHORE_GIT_BRANCH", requires: "SEMAPHORE_GIT_PR_NUMBER" },
  { variable: "APPVEYOR_REPO_BRANCH", requires: "APPVEYOR_PULL_REQUEST_NUMBER" },
];

/** Each starts with the branch's tip before the push, or with its last commit that passed. */
const PREVIOUS_COMMIT_VARIABLES = [
  "CI_COMMIT_BEFORE_SHA", // GitLab
  "GIT_PREVIOUS_SUCCESSFUL_COMMIT", // Jenkins
  "DRONE_COMMIT_BEFORE",
  "TRAVIS_COMMIT_RANGE",
  "SEMAPHORE_GIT_COMMIT_RANGE",
];

function isEnabled(value = ""): boolean {
  return !["", "0", "false"].includes(value);
}

export function isCi(env: NodeJS.ProcessEnv = process.env): boolean {
  return isEnabled(env.CI);
}

/** The branch that the current pull request or merge queue entry targets. */
export function findTargetBranch(env: NodeJS.ProcessEnv): CiRevision | undefined {
  const queued = /^refs\/heads\/gh-readonly-queue\/(.+)\/pr-\d+-\w+$/.exec(env.GITHUB_REF ?? "")?.[1];
  if (queued) return { variable: "GITHUB_REF", revision: queued };
  for (const { variable, requires } of TARGET_BRANCH_VARIABLES) {
    const branch = env[variable];
    if (branch && (!requires || isEnabled(env[requires])))
      return { variable, revision: branch.replace(/^refs\/heads\//, "") };
  }
  return undefined;
}

/** The commit that the current push started from. */
export async function findPreviousCommit(env: NodeJS.ProcessEnv): Promise<CiRevision | undefined> {
  const candidates = PREVIOUS_COMMIT_VARIABLES.map((variable) => ({ variable, value: env[variable] }));
  if (env.GITHUB_EVENT_NAME === "push" && env.GITHUB_EVENT_PATH) {
    const { before } = JSON.parse(await readFile(env.GITHUB_EVENT_PATH, "utf8"));
    candidates.unshift({ variable: "GITHUB_EVENT_PATH", value: before });
  }
  for (const { variable, value = "" } of candidates) {
    const revision = /^[0-9a-f]{7,}/.exec(value)?.[0];
    // All zeros stands for a new branch, or for a build that no push started.
    if (revision && /[^0]/.test(revision)) return { variable, revision };
  }
  return undefined;
}
