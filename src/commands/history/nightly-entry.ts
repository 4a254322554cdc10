import { getProfileKey, type ProfileSummary, summarizeProfile } from "../../result/profile-selection.ts";
import type { Result } from "../../result/result.ts";
import { computeSortedQuantile, sortAscending } from "../../stats/summary.ts";
import { UserError } from "../../util/errors.ts";
import { abbreviateCommit } from "../../util/format.ts";
import type { MissingMetric, NightlyRun } from "./entries.ts";

const MAX_STORED_PROFILES = 10;

/** The profiles that an entry stores, by `getProfileKey`. */
export function getStoredProfiles({ profiles = [] }: Result): Map<string, ProfileSummary> {
  return new Map(
    profiles
      .filter(({ status }) => status !== "skipped")
      .slice(0, MAX_STORED_PROFILES)
      .map((profile) => [getProfileKey(profile), summarizeProfile(profile)]),
  );
}

/** The gating metrics for which only the base side of `result` has a value. */
export function getRemovedMetrics({ metrics }: Result): MissingMetric[] {
  return metrics
    .filter(({ gates, verdict, base }) => gates && verdict === "removed" && base !== null)
    .map(({ task, name, better, threshold }) => ({ task, name, better, threshold }));
}

export function createNightlyEntry(
  result: Result,
  missing: MissingMetric[] = getRemovedMetrics(result),
): NightlyRun {
  const { base, patch } = result.sides ?? {};
  if (!patch?.commit || patch.dirty) {
    throw new UserError(
      "Only the result of a commit, with no uncommitted changes, can be added to the history. Commit or ignore every file, or measure with `run --patch HEAD`.",
    );
  }
  const profiles = getStoredProfiles(result);
  return {
    kind: "night",
    time: result.startedAt,
    commit: patch.commit,
    reference: base?.commit
      ? {
          label: base.label === base.commit ? abbreviateCommit(base.commit) : base.label,
          commit: base.commit,
        }
      : undefined,
    metrics: result.metrics.flatMap(
      ({ task, name, unit, better, gates, threshold, base, patch, change, samples }) => {
        if (patch === null) return [];
        const sorted = sortAscending(samples.patch.length > 0 ? samples.patch : [patch]);
        const band: [number, number] = [
          computeSortedQuantile(sorted, 0.1),
          computeSortedQuantile(sorted, 0.9),
        ];
        const profile = profiles.get(getProfileKey({ task, name }));
        return [{ task, name, unit, better, gates, threshold, base, patch, change, band, profile }];
      },
    ),
    missing: missing.length > 0 ? missing : undefined,
    canaries: (result.health?.canaries ?? []).map(({ host, name, ...reading }) => ({
      name: `${name} on ${host}`,
      ...reading,
    })),
    platform: Object.fromEntries(
      result.hosts.flatMap(({ name, fingerprint: { knobs, memoryBytes, ...properties } }) =>
        // `memoryBytes` varies slightly between boots, so it is rounded to GiB.
        Object.entries({ ...properties, ...knobs, memory: `${Math.round(memoryBytes / 2 ** 30)} GiB` }).map(
          ([property, value]) => [`${property} of ${name}`, String(value)],
        ),
      ),
    ),
    excluded: result.verdict === "error" ? `The run failed: ${result.error?.message}` : undefined,
  };
}
