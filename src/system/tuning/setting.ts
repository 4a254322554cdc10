import type { TuningOptions } from "../../config/tuning-options.ts";
import type { SystemFiles } from "../system-files.ts";

/** One operation on a host. Actions are serializable, so undo actions can be journaled before a change is made. */
export type Action =
  /** Writes to an existing sysfs or procfs file. */
  | { kind: "set"; path: string; value: string }
  /** Writes a file, or removes it if `content` is undefined. */
  | { kind: "file"; path: string; content?: string }
  | { kind: "run"; command: string[] }
  /** Formats the device if it is blank, and mounts it. */
  | { kind: "mount"; device: string; mount: string; filesystem: string }
  | { kind: "unmount"; device: string; mount: string };

export interface Change {
  actions: Action[];
  undo: Action[];
  /** Whether the change persists across a reboot. */
  lasting?: boolean;
  /** The kernel parameter that the change adds to the boot loader. */
  bootParameter?: string;
}

/** The remaining changes. An empty plan means that the setting is applied, so planning again verifies it. */
export type SettingPlan = Change[] | { unsupported: string };

export interface TuningSetting {
  /** The noise source that the setting removes, as shown by `doctor`. */
  benefit: string;
  /** Must be fast, read-only and usable without root: every fingerprint calls it. */
  plan(files: SystemFiles, options: TuningOptions): SettingPlan;
  /** Returns the equivalent kernel parameter, if this host supports one. */
  bootParameter?(files: SystemFiles): string | undefined;
}

/** Reads a sysfs value. For a list such as `always [never]`, returns the selected item. */
export function readCurrentValue(files: SystemFiles, path: string): string | undefined {
  const text = files.read(path);
  return /\[(.*)\]/.exec(text ?? "")?.[1] ?? text;
}

/** Returns the change that writes `value` to a sysfs file, or none if it already has that value. */
export function planValueChange(files: SystemFiles, path: string, value: string): Change[] {
  const current = readCurrentValue(files, path);
  if (current === value) return [];
  const undo: Action[] = current === undefined ? [] : [{ kind: "set", path, value: current }];
  return [{ actions: [{ kind: "set", path, value }], undo }];
}

/** Writes a drop-in that only Noisegate uses. The actions in `reload` follow both writing and removing it. */
export function planDropIn(path: string, content: string, reload: Action[] = []): Change {
  return {
    actions: [{ kind: "file", path, content }, ...reload],
    undo: [{ kind: "file", path }, ...reload],
    lasting: true,
  };
}

export function createCommandAction(...command: string[]): Action {
  return { kind: "run", command };
}

export function readBootParameters(files: SystemFiles): string[] {
  return files.read("/proc/cmdline")?.split(/\s+/) ?? [];
}
