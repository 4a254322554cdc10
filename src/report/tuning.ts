import type { SettingState } from "../result/fingerprint.ts";
import type { SettingReport, TuneReport } from "../system/tuning/tune.ts";
import { formatTextTable } from "../util/table.ts";

export const STATE_LABELS: Readonly<Record<SettingState, string>> = {
  applied: "applied",
  off: "off",
  unsupported: "unsupported here",
  failed: "failed",
  "pending-reboot": "pending reboot",
};

export function renderTuning(report: TuneReport): string {
  const rows = report.knobs.flatMap((setting) => {
    const name = setting.required ? `${setting.name} (required)` : setting.name;
    if (!report.dryRun || setting.steps.length === 0)
      return [[name, formatState(setting), setting.reason ?? ""]];
    return setting.steps.map((step, index) => (index === 0 ? [name, "would change", step] : ["", "", step]));
  });
  const table = formatTextTable([{ title: "Setting" }, { title: "State" }, { title: "" }], rows);
  return [...table, "", formatConclusion(report)].join("\n");
}

function formatState({ state, steps }: SettingReport): string {
  return state === "off" && steps.length > 0 ? "restored" : STATE_LABELS[state];
}

function formatConclusion({ outcome, dryRun, knobs }: TuneReport): string {
  if (dryRun) return "This was a dry run: nothing was changed.";
  if (outcome === "reboot") return "Reboot, then run this command again.";
  const failedSettings = knobs.filter(
    ({ state, required }) => state === "failed" || (required && state !== "applied"),
  );
  const names = failedSettings.map(({ name }) => name).join(", ");
  if (outcome === "failed")
    return `These settings do not match the profile: ${names}. Fix the cause, and run this command again.`;
  if (failedSettings.length > 0) return `Failed, but not required: ${names}.`;
  if (knobs.some(({ state }) => state === "applied")) return "`noisegate tune --restore` undoes this.";
  return knobs.some(({ steps }) => steps.length > 0)
    ? "The original settings were restored."
    : "Nothing was changed.";
}
