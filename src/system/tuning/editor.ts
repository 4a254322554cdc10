import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SettingName } from "../../config/tuning-options.ts";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { tryLockFile } from "../../util/file-lock.ts";
import type { SystemFiles } from "../system-files.ts";
import { describeAction, performAction } from "./actions.ts";
import { type Entry, type Journal, readBootId, readJournal, writeJournal } from "./journal.ts";
import { type Action, type Change, readBootParameters } from "./setting.ts";

/** Only root can create it, and a reboot removes it. */
const LOCK_PATH = "/run/noisegate-tune.lock";
const LOCK_RETRIES = { count: 40, intervalMs: 250 };

export interface EditOptions {
  /** Lists the steps without executing them. */
  dryRun?: boolean;
  /** Asserts that the data volume was just created. */
  newVolume?: boolean;
}

/** Applies changes to a host, writing each undo action to the journal first. */
export class SettingsEditor {
  readonly journal: Journal;
  readonly steps: { knob: SettingName; step: string }[] = [];
  /** The error message of each setting whose earlier change could not be undone. */
  readonly stuck = new Map<SettingName, string>();
  /** The settings whose boot parameter was removed, but stays in effect until the next boot. */
  readonly awaitingBoot = new Set<SettingName>();
  private readonly files: SystemFiles;
  private readonly options: EditOptions;

  private constructor(files: SystemFiles, options: EditOptions) {
    this.files = files;
    this.options = options;
    this.journal = readJournal(files);
  }

  /** Runs `work` under the host's lock, since a concurrent editor would record tuned values as the originals. */
  static async with<T>(
    files: SystemFiles,
    options: EditOptions,
    work: (editor: SettingsEditor) => Promise<T>,
  ): Promise<T> {
    await using _lock = options.dryRun ? undefined : await lockHost(files);
    const editor = new SettingsEditor(files, options);
    const result = await work(editor);
    await editor.save();
    return result;
  }

  /** If an action fails, undoes the change and rethrows the error. */
  async applyChange(
    settingName: SettingName,
    { actions, undo, lasting, bootParameter }: Change,
  ): Promise<void> {
    const entry: Entry = { knob: settingName, undo, lasting, boot: readBootId(this.files) };
    this.journal.entries.push(entry);
    await this.save();
    try {
      await this.runAction(settingName, actions);
    } catch (error) {
      await this.undo([entry]);
      throw error;
    }
    // Set last, since after a crash it would ask for a reboot that changes nothing.
    entry.bootParameter = bootParameter;
    await this.save();
  }

  /** Undoes `entries` in reverse order. An entry that cannot be undone stays in the journal for a retry. */
  async undo(entries: readonly Entry[]): Promise<void> {
    for (const entry of entries.toReversed()) {
      try {
        await this.runAction(entry.knob, entry.undo);
      } catch (error) {
        this.stuck.set(entry.knob, getErrorMessage(error));
        continue;
      }
      if (entry.bootParameter && readBootParameters(this.files).includes(entry.bootParameter)) {
        this.awaitingBoot.add(entry.knob);
      }
      this.journal.entries = this.journal.entries.filter((other) => other !== entry);
      await this.save();
    }
  }

  private async runAction(settingName: SettingName, actions: readonly Action[]): Promise<void> {
    for (const action of actions) {
      const step = describeAction(action);
      if (!this.options.dryRun) {
        await performAction(this.files, action, this.options.newVolume).catch((error: unknown) => {
          throw action.kind === "set" ? new Error(`could not ${step}: ${getErrorMessage(error)}`) : error;
        });
      }
      this.steps.push({ knob: settingName, step });
    }
  }

  private async save(): Promise<void> {
    if (!this.options.dryRun) await writeJournal(this.files, this.journal);
  }
}

async function lockHost(files: SystemFiles): Promise<AsyncDisposable> {
  const path = files.resolvePath(LOCK_PATH);
  try {
    mkdirSync(dirname(path), { recursive: true });
    for (let attempt = 0; attempt < LOCK_RETRIES.count; attempt++) {
      const lock = await tryLockFile(path);
      if (lock) return lock;
      await sleep(LOCK_RETRIES.intervalMs);
    }
  } catch (error) {
    throw new UserError(
      `Tuning needs root: run it with sudo, or see its steps with --dry-run (${getErrorMessage(error)}).`,
    );
  }
  throw new UserError("Another `noisegate tune` is running on this host. Try again after it exits.");
}
