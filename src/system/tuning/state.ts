import {
  DEFAULT_OPTIONS,
  describeOptions,
  SETTING_NAMES,
  type SettingName,
  type TuningOptions,
} from "../../config/tuning-options.ts";
import type { Fingerprint, SettingState } from "../../result/fingerprint.ts";
import { type SystemFiles, tryOrUndefined } from "../system-files.ts";
import { createEmptyJournal, type Journal, readBootId, readJournal } from "./journal.ts";
import { TUNING_SETTINGS } from "./settings/index.ts";

export interface SettingStatus {
  name: SettingName;
  state: SettingState;
  /** The reason that the setting is not applied. */
  reason?: string;
}

export function getJournalOptions(journal: Journal): TuningOptions {
  return { ...DEFAULT_OPTIONS, ...journal.options };
}

/** A setting is `applied` only if the host's current state matches. Otherwise the journal provides the reason. */
export function readSettingStatus(files: SystemFiles, name: SettingName, journal: Journal): SettingStatus {
  const plan = TUNING_SETTINGS[name].plan(files, getJournalOptions(journal));
  if (Array.isArray(plan) && plan.length === 0) return { name, state: "applied" };
  const failure = journal.failures[name];
  if (failure) return { name, state: "failed", reason: failure };
  const boot = journal.entries.find((entry) => entry.knob === name && entry.bootParameter);
  if (boot?.boot === readBootId(files)) {
    return { name, state: "pending-reboot", reason: `${boot.bootParameter} takes effect at the next boot` };
  }
  if (Array.isArray(plan)) return { name, state: "off" };
  if (boot) return { name, state: "failed", reason: `the host rebooted without ${boot.bootParameter}` };
  return { name, state: "unsupported", reason: plan.unsupported };
}

/** Reads the tuning fields of a fingerprint, using the options in the journal or else the defaults. */
export function readTuningStatus(files: SystemFiles): Pick<Fingerprint, "tuned" | "knobs" | "knobOptions"> {
  const journal = tryOrUndefined(() => readJournal(files)) ?? createEmptyJournal();
  const options = SETTING_NAMES.map((name) => [name, describeOptions(getJournalOptions(journal)[name])]);
  return {
    tuned: journal.entries.length + Object.keys(journal.options).length > 0,
    knobs: Object.fromEntries(
      SETTING_NAMES.map((name) => [name, readSettingStatus(files, name, journal).state]),
    ),
    knobOptions: Object.fromEntries(options.filter(([, text]) => text !== "")),
  };
}
