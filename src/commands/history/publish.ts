import { existsSync } from "node:fs";
import { UserError } from "../../util/errors.ts";
import { type Analysis, analyzeHistory } from "./analysis.ts";
import { createStoredFiles, loadHistory, readAllFiles } from "./archive.ts";
import type { Acceptance } from "./entries.ts";
import { type Project, refusePullRequests } from "./project.ts";
import { createDirectoryStore } from "./stores/directory.ts";

/** Keeps one issue for each alert of a history. */
export interface IssueTracker {
  /** Returns an acceptance for each alert that a maintainer accepted in its issue. */
  readAcceptances(analysis: Analysis): Promise<Acceptance[]>;
  /** Opens or updates an issue for each alert, and closes the others. */
  update(analysis: Analysis): Promise<void>;
}

export interface PublishOptions {
  /** The directory that `nightly` wrote instead of the store. */
  readonly outbox?: string;
  /** If undefined, no issue is created or updated. */
  readonly issues?: IssueTracker;
}

/** The step of a nightly run that needs write permission: adds the outbox to the store and updates the issues. */
export async function publishHistory(
  project: Project,
  { outbox, issues }: PublishOptions,
): Promise<Analysis> {
  refusePullRequests();
  const { store } = project;
  if (outbox !== undefined) {
    if (!existsSync(outbox))
      throw new UserError(
        `The outbox ${outbox} does not exist. The nightly run stored no result: see its log.`,
      );
    await store.add(await readAllFiles(createDirectoryStore(outbox)));
  }
  const history = await loadHistory(store, project.history.renames);
  let analysis = analyzeHistory(history);
  // An empty history (a misnamed or deleted store) would otherwise close every issue as recovered.
  if (!issues || history.nights.length === 0) return analysis;
  const acceptances = await issues.readAcceptances(analysis);
  if (acceptances.length > 0) {
    await store.add(acceptances.flatMap((acceptance) => createStoredFiles(acceptance)));
    for (const acceptance of acceptances) history.add(acceptance);
    analysis = analyzeHistory(history);
  }
  await issues.update(analysis);
  return analysis;
}
