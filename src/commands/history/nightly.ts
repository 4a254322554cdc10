import { runGit } from "../../git/git.ts";
import { getProfileKey } from "../../result/profile-selection.ts";
import type { Result } from "../../result/result.ts";
import { abbreviateCommit } from "../../util/format.ts";
import { type Analysis, analyzeHistory } from "./analysis.ts";
import { createStoredFiles, loadHistory } from "./archive.ts";
import { type Entry, getMetricId, type Rerun } from "./entries.ts";
import type { Measure } from "./measurer.ts";
import { findMissingMetrics } from "./missing-metrics.ts";
import { createNightlyEntry, getStoredProfiles } from "./nightly-entry.ts";
import { describeCanaryOutliers } from "./platform.ts";
import { type Project, refusePullRequests } from "./project.ts";
import { findDefaultReference, requireNotOlder } from "./reference.ts";
import type { Store } from "./stores/store.ts";
import { findNextRerun, type RerunCandidate } from "./suspects.ts";

export interface NightlyOptions {
  readonly project: Project;
  readonly measure: Measure;
  readonly reference?: string;
  /** Receives this run's files instead of the store, so that the measuring job needs no write permission. */
  readonly outbox?: Store;
  readonly signal?: AbortSignal;
  onStep?(text: string): void;
}

/** Measures HEAD against the reference, then reruns old commits to attribute changes. Each result is stored immediately. */
export async function runNightly(options: NightlyOptions): Promise<{ result: Result; analysis: Analysis }> {
  refusePullRequests();
  const { project, measure, outbox = project.store, signal, onStep } = options;
  const history = await loadHistory(project.store, project.history.renames);
  const storeEntry = async (entry: Entry, result: Result): Promise<void> => {
    await outbox.add(createStoredFiles(entry, result));
    history.add(entry);
  };
  const patch = await runGit(["rev-parse", "HEAD"], { cwd: project.cwd });
  await requireNotOlder(project.cwd, patch, history.nights.at(-1)?.commit);
  const base =
    options.reference ??
    project.history.reference ??
    (await findDefaultReference(project.cwd, history, patch, onStep));

  const measureHead = async (mayRepeat: boolean): Promise<Result> => {
    const result = await measure({ base, patch, precise: true });
    if (!result.sides) return result;
    const nightlyRun = createNightlyEntry(result, findMissingMetrics(history, result, project.tasks));
    const disturbed = describeCanaryOutliers(history.nights, nightlyRun);
    // The repeated run is used even if its canaries are outliers, since the platform may have changed permanently.
    const isRepeated = mayRepeat && disturbed && !nightlyRun.excluded;
    await storeEntry(
      { ...nightlyRun, disturbed, ...(isRepeated && { excluded: `It was repeated, because ${disturbed}.` }) },
      result,
    );
    if (!isRepeated) return result;
    onStep?.(`Repeating the run, because ${disturbed}`);
    return measureHead(false);
  };
  const result = await measureHead(true);

  let analysis = analyzeHistory(history);
  for (let rerunCount = 0; rerunCount < project.history.reruns && !result.error; rerunCount++) {
    const question = findNextRerun(analysis);
    if (!question) break;
    const [from, to] = [question.from.commit, question.to.commit];
    onStep?.(`Rerunning ${abbreviateCommit(from)} against ${abbreviateCommit(to)}`);
    const rerunResult = await measure({
      base: from,
      patch: to,
      precise: true,
      tasks: [...new Set(question.series.map(({ task }) => task))],
    });
    signal?.throwIfAborted();
    await storeEntry(createRerunEntry(question, rerunResult), rerunResult);
    analysis = analyzeHistory(history);
  }
  return { result, analysis };
}

function createRerunEntry({ from, to, series }: RerunCandidate, result: Result): Rerun {
  const metricsById = new Map(
    (result.error ? [] : result.metrics).map((metric) => [getMetricId(metric), metric]),
  );
  const profiles = getStoredProfiles(result);
  return {
    kind: "rerun",
    time: result.startedAt,
    from: { time: from.time, commit: from.commit },
    to: { time: to.time, commit: to.commit },
    metrics: series.map(({ task, name }) => {
      const { verdict = "inconclusive", change = { estimate: null, low: null, high: null } } =
        metricsById.get(getMetricId({ task, name })) ?? {};
      return { task, name, verdict, change, profile: profiles.get(getProfileKey({ task, name })) };
    }),
  };
}
