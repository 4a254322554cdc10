import { describeOptions, SETTING_NAMES } from "../../config/tuning-options.ts";
import type { TuningProfile } from "../../config/tuning-schema.ts";
import type { Fingerprint, SettingState } from "../../result/fingerprint.ts";
import { UserError } from "../../util/errors.ts";

const STATE_DESCRIPTIONS: Readonly<Record<Exclude<SettingState, "applied">, string>> = {
  off: "is off",
  failed: "failed",
  unsupported: "is unsupported there",
  "pending-reboot": "needs a reboot",
};

/** Throws if any host lacks a required tuning setting. It never changes a host. */
export function checkRequiredSettings(
  profile: TuningProfile | undefined,
  hosts: readonly { name: string; fingerprint: Fingerprint }[],
): void {
  const violations = hosts.flatMap(({ name: host, fingerprint }) =>
    SETTING_NAMES.flatMap((name) => {
      const requested = profile?.[name];
      if (typeof requested !== "object" || !requested.required) return [];
      const state = fingerprint.knobs[name] ?? "off";
      if (state !== "applied") return `${host}: ${name} ${STATE_DESCRIPTIONS[state]}`;
      const found = fingerprint.knobOptions?.[name] ?? "";
      const options = describeOptions(requested);
      return found === options
        ? []
        : `${host}: ${name} has ${found || "no options"}, not ${options || "none"}`;
    }),
  );
  if (violations.length === 0) return;
  throw new UserError(
    [
      "required tuning is missing:",
      ...violations.map((violation) => `  ${violation}`),
      "Run `sudo noisegate tune` with this config on each of those hosts, or remove `required` from the setting under `tuning`.",
    ].join("\n"),
  );
}
