import { getTimeExponent, getUnitFactor } from "../../formats/units.ts";
import type { Metric } from "../../result/metric.ts";
import type { Profile } from "../../result/profile.ts";
import type { ProfileContext, ProfileRequest } from "./profile-tasks.ts";

export type ProfileScope = "regressions" | "all";

interface MetricsRequest extends Pick<ProfileRequest, "metrics" | "rounds" | "signal"> {
  readonly scope: ProfileScope;
  /** Overrides the config's `profile`. */
  readonly setting: boolean | number | undefined;
}

/** Returns the profiles of the gating metrics in `scope`, or undefined if there are none or profiling is off. */
export async function profileMetrics(
  context: ProfileContext,
  { scope, setting, ...request }: MetricsRequest,
): Promise<Profile[] | undefined> {
  // The policy's, so that a patch cannot lengthen its own CI job.
  const configured = context.sides.configs.policy.profile;
  const effective =
    setting ?? (scope === "regressions" && process.env.NOISEGATE_PROFILE === "0" ? false : configured);
  if (effective === false && scope === "regressions") return undefined;
  const selected = request.metrics.filter(
    (metric) => isProfilable(metric) && metric.gates && (scope === "all" || metric.verdict === "regression"),
  );
  if (selected.length === 0) return undefined;
  const { profileTasks } = await import("./profile-tasks.ts");
  const limitSeconds = typeof effective === "number" ? effective : undefined;
  return profileTasks(context, { ...request, selected, limitSeconds, limitsTotal: scope === "regressions" });
}

/** A CPU profile cannot explain a size, such as that of a file or of the heap. */
function isProfilable({ unit, base, patch }: Metric): boolean {
  const isSize = getTimeExponent(unit) === 0 && !unit.includes("/") && getUnitFactor(unit, "B") !== undefined;
  return !isSize && base !== null && patch !== null;
}
