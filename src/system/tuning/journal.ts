import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { SettingName, TuningOptions } from "../../config/tuning-options.ts";
import { writeFileAtomically } from "../../util/atomic-write.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import type { SystemFiles } from "../system-files.ts";
import type { Action } from "./setting.ts";

export const JOURNAL_PATH = "/var/lib/noisegate/tuning.json";

export interface Entry {
  knob: SettingName;
  undo: Action[];
  /** The kernel's boot ID when the change was made. */
  boot: string;
  lasting?: boolean;
  /** The kernel parameter that the change added to the boot loader. */
  bootParameter?: string;
}

/** The record of the changes that `tune` made to a host. */
export interface Journal {
  /** Oldest first. Each is saved before its change is made. */
  entries: Entry[];
  /** The options of each requested setting. */
  options: Partial<TuningOptions>;
  /** The error message of each setting's last failed attempt. */
  failures: Partial<Record<SettingName, string>>;
}

export function createEmptyJournal(): Journal {
  return { entries: [], options: {}, failures: {} };
}

export function readBootId(files: SystemFiles): string {
  return files.read("/proc/sys/kernel/random/boot_id") ?? "";
}

/** Omits the changes that a reboot has reverted. */
export function readJournal(files: SystemFiles): Journal {
  if (!files.has(JOURNAL_PATH)) return createEmptyJournal();
  try {
    const journal: Journal = {
      ...createEmptyJournal(),
      ...JSON.parse(readFileSync(files.resolvePath(JOURNAL_PATH), "utf8")),
    };
    const boot = readBootId(files);
    return { ...journal, entries: journal.entries.filter((entry) => entry.lasting || entry.boot === boot) };
  } catch (error) {
    throw new UserError(
      `${JOURNAL_PATH} holds this host's settings from before tuning, and cannot be read: ${getErrorMessage(error)}. Fix it, or remove it to treat the current settings as the originals.`,
    );
  }
}

export async function writeJournal(files: SystemFiles, journal: Journal): Promise<void> {
  const path = files.resolvePath(JOURNAL_PATH);
  const isEmpty = journal.entries.length === 0 && Object.keys(journal.options).length === 0;
  await (isEmpty ? rm(path, { force: true }) : writeFileAtomically(path, JSON.stringify(journal)));
}
