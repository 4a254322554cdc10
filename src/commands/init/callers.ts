import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import * as z from "zod";
import evergreenProject from "../../../workflows/evergreen/project.yml?raw";
import requiredCheck from "../../../workflows/github/noisegate.yml?raw";
import requiredCheckOnEc2 from "../../../workflows/github/noisegate-ec2.yml?raw";
import forks from "../../../workflows/github/noisegate-forks.yml?raw";
import patchTest from "../../../workflows/github/noisegate-patch-test.yml?raw";
import setupAction from "../../../workflows/setup-action/action.yml?raw";
import { ignoreNotFound, runGit } from "../../git/git.ts";
import { updateCaller } from "./caller-edits.ts";
import { generateCopy, getCopyPath, RELEASE_REPOSITORY } from "./workflow-copies.ts";

export const repositorySchema = z.string().regex(/^[\w.-]+\/[\w.-]+$/, "write it as owner/name");

const CHECK_PATH = ".github/workflows/noisegate.yml";
const SETUP_ACTION_DIRECTORY = ".github/actions/noisegate-setup";
const EVERGREEN_PROJECTS = [".evergreen/config.yml", ".evergreen.yml", "evergreen.yml", "etc/evergreen.yml"];
const PLUGIN_DIRECTORY = ".evergreen/noisegate";
const PLUGIN_FILES = [
  "functions.yml",
  "nightly.yml",
  "launch.sh",
  "noisegate.mjs",
  "THIRD-PARTY-NOTICES.txt",
];
const WORKFLOW_SOURCE = /(?<=uses: )[\w.-]+\/[\w.-]+(?=\/\.github\/)/g;

/** The files and manual steps that connect a repository to a CI system. */
export interface Callers {
  /** File contents, by path relative to the repository's root. */
  readonly files: Readonly<Record<string, string | Buffer>>;
  /** The remaining manual steps, in order. */
  readonly steps: readonly string[];
}

export function findEvergreenProject(root: string): string | undefined {
  return EVERGREEN_PROJECTS.find((file) => existsSync(join(root, file)));
}

export async function createGitHubCallers(
  root: string,
  options: { ec2?: boolean; runsOn?: string; from?: string },
): Promise<Callers> {
  const branch = await findDefaultBranchOffline(root);
  const adaptTemplate = (text: string): string =>
    text
      .replace(/(?<=branches: \[)main(?=\])/, () =>
        /^[a-z][\w/-]*$/i.test(branch) ? branch : JSON.stringify(branch),
      )
      .replace(WORKFLOW_SOURCE, (source) => options.from ?? source);
  const source = options.from ?? RELEASE_REPOSITORY;
  const runnerInput = options.runsOn ? `    with:\n      runs-on: ${JSON.stringify(options.runsOn)}\n` : "";
  const check = updateCaller(
    adaptTemplate(options.ec2 ? requiredCheckOnEc2 : requiredCheck + runnerInput),
    source,
  );
  const copies = check.copies.map(({ workflow }) => [getCopyPath(workflow), generateCopy(workflow, source)]);
  // A release replaces the placeholder with its own repository.
  const isUnreleased = source.startsWith("OWNER/");
  const isRunnerChangeUnwritten = (options.ec2 || options.runsOn) && existsSync(join(root, CHECK_PATH));
  return {
    files: {
      [CHECK_PATH]: check.text,
      ...Object.fromEntries(copies),
      // GitHub would prefer a new action.yml to the user's action.yaml.
      ...(!existsSync(join(root, SETUP_ACTION_DIRECTORY, "action.yaml")) && {
        [`${SETUP_ACTION_DIRECTORY}/action.yml`]: setupAction,
      }),
      ".github/workflows/noisegate-forks.yml": adaptTemplate(forks),
      ".github/workflows/noisegate-patch-test.yml": adaptTemplate(patchTest),
    },
    steps: [
      ...(isUnreleased
        ? [
            "This build is not a release. In the workflows, replace OWNER with the account that has Noisegate's.",
          ]
        : []),
      ...(isRunnerChangeUnwritten
        ? [
            `${CHECK_PATH} was kept. If it is not set up for these runners, delete it and run init again. Then run \`noisegate update-workflows\`.`,
          ]
        : []),
      ...(options.ec2
        ? [
            "Deploy the stack, and set the variables and the secret that .github/workflows/noisegate.yml names.",
          ]
        : []),
      `If the build needs tools that GitHub's Ubuntu runner lacks, install them in ${SETUP_ACTION_DIRECTORY}/action.yml.`,
      "Commit these files, and open a pull request.",
      `In the rules for ${branch}, require the check "performance / gate".`,
    ],
  };
}

/** Queries no remote, so that `init` works offline. */
async function findDefaultBranchOffline(root: string): Promise<string> {
  const queryGit = (...args: string[]): Promise<string | undefined> =>
    ignoreNotFound(runGit(args, { cwd: root }));
  const recorded = await queryGit("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD");
  const conventional = await queryGit(
    "for-each-ref",
    "--count=1",
    "--format=%(refname:lstrip=2)",
    "refs/heads/main",
    "refs/heads/master",
  );
  return (
    recorded?.replace("origin/", "") || conventional || (await queryGit("branch", "--show-current")) || "main"
  );
}

export async function createEvergreenCallers(root: string): Promise<Callers> {
  const shipped = dirname(createRequire(import.meta.url).resolve("#plugin"));
  const files: Record<string, string | Buffer> = {};
  for (const name of PLUGIN_FILES) files[`${PLUGIN_DIRECTORY}/${name}`] = await readFile(join(shipped, name));
  const existing = findEvergreenProject(root);
  const isConnected = existing && (await readFile(join(root, existing), "utf8")).includes(PLUGIN_DIRECTORY);
  if (isConnected) return { files, steps: [] };

  const path = existing ? ".evergreen/noisegate.yml" : String(EVERGREEN_PROJECTS[0]);
  // An included file cannot include another.
  files[path] = existing ? evergreenProject.replace(/^include:\n.*\n/m, "") : evergreenProject;
  return {
    files,
    steps: [
      existing
        ? `In ${existing}, list ${PLUGIN_DIRECTORY}/functions.yml and ${path} under \`include\`, each as a \`filename\`.`
        : `Make ${path} the config file of your Evergreen project.`,
      `In ${path}, set \`run_on\` to a distro of yours. Check the project with \`evergreen validate\`, and commit these files.`,
      'Name the variant "noisegate" in the pull request and merge queue definitions, and require the status "evergreen/noisegate".',
      'Choose the base of mainline commits: call "noisegate find base" (needs a bucket), set `noisegate_mainline_base: parent` (needs "Run Every Mainline Commit"), or set `patch_only: true`. Mainline tasks fail until then: see docs/evergreen.md.',
    ],
  };
}
