import type { Acceptance } from "../result/outcome.ts";
import { abbreviateCommit } from "../util/format.ts";
import type { GitHub } from "./client.ts";
import type { Context } from "./context.ts";
import { createRunHeadFinder, type Head, type HeadFinder } from "./labelled-head.ts";

/** Each commit of a push costs a request. */
const MAX_COMMITS = 100;

/** Both are absent where the pull request does not have the label. */
export interface AcceptanceLookup {
  readonly acceptance?: Acceptance;
  /** Why the label does not accept the result. */
  readonly refusal?: string;
}

interface Labelling {
  readonly by: string;
  /** The head of the pull request at that moment, where GitHub's records prove it. */
  readonly commit: string | undefined;
}

interface PullRequest {
  readonly number: number;
  readonly head: Head;
}

interface JudgedCommit extends Pick<Context, "payload"> {
  /** Absent in a merge queue. */
  readonly commit: string | undefined;
}

interface Query {
  readonly pull: number;
  readonly label: string;
  readonly findHead?: HeadFinder;
}

/** A label counts while it is on the pull request, if someone who can push put it on the commit being judged. */
export async function findAcceptance(
  github: GitHub,
  context: JudgedCommit,
  { pull, label, findHead = createRunHeadFinder }: Query,
): Promise<AcceptanceLookup> {
  const { octokit, repository } = github;
  const { data: current } = await octokit.rest.pulls.get({ ...repository, pull_number: pull });
  if (!current.labels.some((each) => isSameLabel(each.name, label))) return {};
  // A merge queue drops a pull request whose head moves, so its present head is the one being merged.
  const commit = context.payload.merge_group ? current.head.sha : (context.commit ?? current.head.sha);
  const labelling =
    getLabellingFromPayload(context, label) ??
    (await findLabellingInHistory(github, current, label, findHead));
  if (labelling?.commit !== commit) {
    return {
      refusal: `The label \`${label}\` was not put on commit \`${abbreviateCommit(commit)}\`. To accept this commit, remove the label and add it again.`,
    };
  }
  const { by } = labelling;
  const { data } = await octokit.rest.repos.getCollaboratorPermissionLevel({ ...repository, username: by });
  // The triage role can add a label, so write access is checked separately.
  if (data.permission !== "admin" && data.permission !== "write") {
    return { refusal: `The label \`${label}\` does not count: \`${by}\` added it, and has no write access.` };
  }
  return { acceptance: { by, label, commit } };
}

/** Finds the acceptance of a pull request that a push merged. One push may merge several. */
export async function findMergedAcceptance(
  github: GitHub,
  { event, sha, ref, payload }: Pick<Context, "event" | "sha" | "ref" | "payload">,
  label: string,
  findHead?: HeadFinder,
): Promise<AcceptanceLookup> {
  if (event !== "push") return {};
  const { octokit, repository } = github;
  const pushed = new Set([sha, ...(payload.commits ?? []).map(({ id }) => id).reverse()]);
  for (const commit of [...pushed].slice(0, MAX_COMMITS)) {
    const query = { ...repository, commit_sha: commit };
    const { data } = await octokit.rest.repos.listPullRequestsAssociatedWithCommit(query);
    const merged = data.find(
      (pull) => pull.merged_at && pull.merge_commit_sha === commit && `refs/heads/${pull.base.ref}` === ref,
    );
    if (!merged) continue;
    const head = { commit: merged.head.sha, payload };
    const finding = await findAcceptance(github, head, { pull: merged.number, label, findHead });
    if (finding.acceptance) return finding;
  }
  return {};
}

function isSameLabel(name: string | undefined, label: string): boolean {
  return name?.toLowerCase() === label.toLowerCase();
}

function getLabellingFromPayload(
  { payload }: Pick<Context, "payload">,
  label: string,
): Labelling | undefined {
  const { action, sender, pull_request } = payload;
  if (action !== "labeled" || !isSameLabel(payload.label?.name, label) || !sender) return undefined;
  return { by: sender.login, commit: pull_request?.head.sha };
}

async function findLabellingInHistory(
  github: GitHub,
  pull: PullRequest,
  label: string,
  findHead: HeadFinder,
): Promise<Labelling | undefined> {
  const { octokit, repository } = github;
  const events = await octokit.paginate(octokit.rest.issues.listEvents, {
    ...repository,
    issue_number: pull.number,
    per_page: 100,
  });
  const labelled = events.findLast(
    (each) => each.event === "labeled" && "label" in each && isSameLabel(each.label.name, label),
  );
  if (!labelled?.actor) return undefined;
  const forcedPushes = events.flatMap((each) =>
    each.event === "head_ref_force_pushed" ? each.created_at : [],
  );
  const commit = await findHead(github, { head: pull.head, time: labelled.created_at, forcedPushes });
  return { by: labelled.actor.login, commit };
}

/** The label with which a maintainer accepts a result, unless the user names another. */
export const ACCEPT_LABEL = "noisegate: accept";
