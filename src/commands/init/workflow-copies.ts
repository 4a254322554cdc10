import { parse } from "yaml";
import comment from "../../../.github/workflows/comment.yml?raw";
import gate from "../../../.github/workflows/gate.yml?raw";
import nightly from "../../../.github/workflows/nightly.yml?raw";
import study from "../../../.github/workflows/study.yml?raw";
import { hashText } from "../../util/hash.ts";
import { VERSION } from "../../util/version.ts";

// GitHub gives a repository's self-hosted runners only to called workflows of the same owner, so a repository that has
// any calls a generated copy of the reusable workflow.

export const WORKFLOWS_DIRECTORY = ".github/workflows";
const SOURCES = { comment, gate, nightly, study };
export type WorkflowName = keyof typeof SOURCES;
export const WORKFLOW_NAMES = Object.keys(SOURCES) as WorkflowName[];

const ACTION_REFERENCE = /(?<=uses: )([\w.-]+\/[\w.-]+)@v\d+$/gm;
/** The repository that this build was released from, or the placeholder in a build that is no release. */
export const RELEASE_REPOSITORY = String([...gate.matchAll(ACTION_REFERENCE)][0]?.[1]);
const HEADER = /^# Generated from ([\w.-]+\/[\w.-]+) .* checksum (\w+)\./m;

export function getCopyPath(name: WorkflowName): string {
  return `${WORKFLOWS_DIRECTORY}/noisegate-${name}-jobs.yml`;
}

/** The reusable workflow `name`, owned by the caller and pinned to this version of the action in `repository`. */
export function generateCopy(name: WorkflowName, repository: string): string {
  const body = SOURCES[name]
    .replace(ACTION_REFERENCE, `${repository}@v${VERSION}`)
    .replaceAll(`'${RELEASE_REPOSITORY}'`, "github.repository");
  return [
    `# Generated from ${repository} ${VERSION}, checksum ${computeChecksum(body)}.`,
    "# Do not edit. To update it, run: noisegate update-workflows",
    body,
  ].join("\n");
}

/** `repository` is the one that `text` was generated from. A file that was not generated counts as edited. */
export function inspectCopy(text: string): { repository?: string; isEdited: boolean } {
  const [, repository, checksum] = HEADER.exec(text) ?? [];
  return { repository, isEdited: checksum !== computeChecksum(text) };
}

/** Ignores formatting, comments and the versions of actions, which formatters and Dependabot change. */
function computeChecksum(text: string): string {
  const content = JSON.stringify(parse(text), (key, value) =>
    key === "uses" ? String(value).replace(/@.*/, "") : value,
  );
  return hashText(content, 16);
}
