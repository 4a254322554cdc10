import type { Metric } from "./metric.ts";
import { PROFILE_LIMITS, type Profile } from "./profile.ts";

/** The most functions that a comment, an issue or the history gives for one metric. */
export const MAX_NAMED_FUNCTIONS = 5;

/** The most profiles that are drawn as flame graphs or saved as files. */
const MAX_PROFILES_WITH_TREES = 20;

/** A profile without its call trees, which are nearly all of its size. */
export type ProfileSummary = Omit<Profile, "targets">;

/** Equal for a profile and its metric. */
export function getProfileKey({ task, name }: Pick<Profile, "task" | "name">): string {
  return JSON.stringify([task, name]);
}

/** At most one of `profiles` for each of `metrics` that is a regression. Undefined if none is left. */
export function selectRegressionProfiles(
  profiles: readonly Profile[] = [],
  metrics: readonly Metric[],
): Profile[] | undefined {
  const profilesByKey = new Map(profiles.map((profile) => [getProfileKey(profile), profile]));
  const selected = metrics
    .filter(({ verdict }) => verdict === "regression")
    .flatMap((metric) => profilesByKey.get(getProfileKey(metric)) ?? []);
  return selected.length > 0 ? selected.slice(0, PROFILE_LIMITS.profiles) : undefined;
}

/** The first `MAX_PROFILES_WITH_TREES` of `profiles` that have a call tree. */
export function selectProfilesWithTrees(profiles: readonly Profile[]): Profile[] {
  return profiles
    .filter(({ targets }) => targets.some(({ tree }) => tree.length > 0))
    .slice(0, MAX_PROFILES_WITH_TREES);
}

export function summarizeProfile({ targets: _, ...profile }: Profile): ProfileSummary {
  return { ...profile, functions: profile.functions.slice(0, MAX_NAMED_FUNCTIONS) };
}
