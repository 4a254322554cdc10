import type { JobSpec } from "./job.ts";
import type { Shell } from "./platform/linux/shell.ts";

/** Keeps, for each scope, the latest pinned and unpinned shell whose job has ended. */
export class ShellPool {
  private readonly entries = new Map<string, { readonly settings: string; readonly shell: Shell }>();

  /** Removes and returns a shell that was started with the settings of `spec`, if there is one. */
  take(spec: JobSpec): Shell | undefined {
    const entry = this.entries.get(getSlot(spec));
    if (entry?.settings !== serializeSettings(spec) || !entry.shell.isIdle) return undefined;
    if (!entry.shell.hasCurrentOutputFiles) return undefined;
    this.entries.delete(getSlot(spec));
    return entry.shell;
  }

  add(spec: JobSpec, shell: Shell): void {
    this.entries.get(getSlot(spec))?.shell.kill();
    this.entries.set(getSlot(spec), { settings: serializeSettings(spec), shell });
  }

  clear(): void {
    for (const { shell } of this.entries.values()) shell.kill();
    this.entries.clear();
  }
}

function getSlot({ scope, isPinned = false }: JobSpec): string {
  return `${scope} ${isPinned}`;
}

function serializeSettings({ cwd, env, log, stdout }: JobSpec): string {
  return JSON.stringify([cwd, env, log, stdout]);
}
