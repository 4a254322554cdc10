import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { SETTING_NAMES, type SettingName } from "../../config/tuning-options.ts";
import type { TuningProfile } from "../../config/tuning-schema.ts";
import { EXIT_CODES } from "../../result/verdicts.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { createSystemFiles, type SystemFiles } from "../system-files.ts";
import { addBootParameter } from "./boot-loader.ts";
import { type EditOptions, SettingsEditor } from "./editor.ts";
import type { Entry, Journal } from "./journal.ts";
import { type Change, readCurrentValue } from "./setting.ts";
import { TUNING_SETTINGS } from "./settings/index.ts";
import { getJournalOptions, readSettingStatus, type SettingStatus } from "./state.ts";

export interface TuneOptions extends EditOptions {
  /** "/" for this machine. It has no default, so that nothing tunes a machine by omission. */
  root: string;
  /** The settings to change. All others are left unchanged. */
  only?: readonly SettingName[];
  /** If false, uses run-time equivalents instead of changing the boot loader. */
  reboot?: boolean;
}

export interface SettingReport extends SettingStatus {
  required: boolean;
  /** The executed actions, or in a dry run the planned ones. */
  steps: string[];
}

export interface TuneReport {
  /** `failed`: a required setting is not applied, or a change could not be undone. */
  outcome: "done" | "reboot" | "failed";
  dryRun: boolean;
  knobs: SettingReport[];
}

/** The exit code for a reboot is distinct from every verdict's. */
export const TUNE_EXIT_CODES: Readonly<Record<TuneReport["outcome"], number>> = {
  done: 0,
  failed: EXIT_CODES.error,
  reboot: 4,
};

/** Applies the settings that `profile` enables, and undoes earlier changes for those that it disables. */
export function tuneHost(profile: TuningProfile, options: TuneOptions): Promise<TuneReport> {
  const files = createSystemFiles(options.root);
  const names = SETTING_NAMES.filter((name) => options.only?.includes(name) ?? true);
  return SettingsEditor.with(files, options, async (editor) => {
    const { journal } = editor;
    const before = { ...journal.options };
    for (const name of names) recordOptions(journal, name, profile[name]);
    const stale = names.filter(
      (name) => !(profile[name] && isDeepStrictEqual(before[name], journal.options[name])),
    );
    const undone = selectEntriesToUndo(journal.entries, stale);
    await editor.undo(undone);
    const touched = SETTING_NAMES.filter(
      (name) => names.includes(name) || undone.some(({ knob }) => knob === name),
    );
    for (const name of touched.filter((name) => name in journal.options)) {
      await applySetting(files, editor, name, options).catch((error: unknown) => {
        journal.failures[name] = getErrorMessage(error);
      });
    }
    const settings = names.map((name): SettingReport => {
      const requested = profile[name];
      return {
        ...readFinalStatus(files, editor, name, options),
        required: requested !== false && requested.required,
        steps: editor.steps.filter(({ knob }) => knob === name).map(({ step }) => step),
      };
    });
    return {
      outcome: getOutcome(settings, editor, options),
      dryRun: options.dryRun ?? false,
      knobs: settings,
    };
  });
}

/** Restores the values that the host had before it was first tuned. */
export function restoreHost(options: TuneOptions): Promise<TuneReport> {
  return tuneHost(Object.fromEntries(SETTING_NAMES.map((name) => [name, false])) as TuningProfile, options);
}

function recordOptions(journal: Journal, name: SettingName, requested: TuningProfile[SettingName]): void {
  delete journal.failures[name];
  if (requested === false) {
    delete journal.options[name];
  } else {
    const { required: _, ...options } = requested;
    Object.assign(journal.options, { [name]: options });
  }
}

/** A sysfs write can depend on earlier ones, such as a CPU being online, so later writes are also undone and reapplied. */
function selectEntriesToUndo(entries: readonly Entry[], stale: readonly SettingName[]): Entry[] {
  const isSetting = ({ undo }: Entry): boolean => undo[0]?.kind === "set";
  const first = entries.findIndex((entry) => stale.includes(entry.knob) && isSetting(entry));
  return entries.filter(
    (entry, index) => stale.includes(entry.knob) || (first >= 0 && index > first && isSetting(entry)),
  );
}

async function applySetting(
  files: SystemFiles,
  editor: SettingsEditor,
  name: SettingName,
  options: TuneOptions,
): Promise<void> {
  const { state } = readSettingStatus(files, name, editor.journal);
  const mayReboot = options.reboot ?? true;
  if (state === "applied" || (state === "pending-reboot" && mayReboot)) return;
  const boot = mayReboot ? planBootChange(files, editor.journal, name) : undefined;
  if (boot) return editor.applyChange(name, boot);
  const plan = TUNING_SETTINGS[name].plan(files, getJournalOptions(editor.journal));
  if (!Array.isArray(plan)) return;
  for (const change of plan) await editor.applyChange(name, change);
  if (options.dryRun) return;
  // The kernel applies frequency limits asynchronously.
  for (let attempt = 0; attempt < 10; attempt++) {
    if (readSettingStatus(files, name, editor.journal).state === "applied") return;
    await sleep(20);
  }
  const pending = TUNING_SETTINGS[name].plan(files, getJournalOptions(editor.journal));
  const [action] = Array.isArray(pending) ? pending.flatMap(({ actions }) => actions) : [];
  throw new Error(
    action?.kind === "set"
      ? `${action.path} was set to ${action.value}, but reads ${readCurrentValue(files, action.path)}`
      : `${name} was applied, but is not in effect`,
  );
}

/** The boot loader is changed at most once, to prevent a reboot loop. */
function planBootChange(files: SystemFiles, journal: Journal, name: SettingName): Change | undefined {
  const parameter = TUNING_SETTINGS[name].bootParameter?.(files);
  const tried = journal.entries.some((entry) => entry.knob === name && entry.bootParameter);
  return parameter && !tried ? addBootParameter(files, parameter) : undefined;
}

function readFinalStatus(
  files: SystemFiles,
  editor: SettingsEditor,
  name: SettingName,
  { dryRun }: TuneOptions,
): SettingStatus {
  if (name in editor.journal.options) return readSettingStatus(files, name, editor.journal);
  const stuck = editor.stuck.get(name);
  if (stuck) return { name, state: "failed", reason: `not restored: ${stuck}` };
  if (editor.awaitingBoot.has(name) && !dryRun) {
    return { name, state: "pending-reboot", reason: "its boot parameter stays until the next boot" };
  }
  return { name, state: "off" };
}

function getOutcome(
  settings: readonly SettingReport[],
  editor: SettingsEditor,
  { dryRun }: TuneOptions,
): TuneReport["outcome"] {
  if (dryRun) return "done";
  if (settings.some(({ name }) => editor.stuck.has(name) && !(name in editor.journal.options)))
    return "failed";
  // Request the reboot before checking required settings, since one boot parameter can satisfy several.
  if (settings.some(({ state }) => state === "pending-reboot")) return "reboot";
  return settings.some(({ required, state }) => required && state !== "applied") ? "failed" : "done";
}
