import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { SystemFiles } from "../system-files.ts";
import { runProgram } from "./programs.ts";
import { type Action, readCurrentValue } from "./setting.ts";
import { mountVolume, unmountVolume } from "./volume.ts";

export async function performAction(files: SystemFiles, action: Action, newVolume = false): Promise<void> {
  switch (action.kind) {
    case "set":
      // If the kernel rejected the original write, the undo is a no-op and must not fail too.
      if (readCurrentValue(files, action.path) === action.value) return;
      return writeFile(files.resolvePath(action.path), `${action.value}\n`);
    case "file": {
      const path = files.resolvePath(action.path);
      if (action.content === undefined) return rm(path, { force: true });
      await mkdir(dirname(path), { recursive: true });
      return writeFile(path, action.content);
    }
    case "run":
      await runProgram(files, action.command);
      return;
    case "mount":
      return mountVolume(files, action, newVolume);
    case "unmount":
      return unmountVolume(files, action);
  }
}

export function describeAction(action: Action): string {
  switch (action.kind) {
    case "set":
      return `set ${action.path} to ${action.value}`;
    case "file":
      return `${action.content === undefined ? "remove" : "write"} ${action.path}`;
    case "run":
      return `run ${action.command.join(" ")}`;
    case "mount":
      return `mount ${action.device} on ${action.mount}, formatted as ${action.filesystem} only if it is blank`;
    case "unmount":
      return `unmount ${action.mount}`;
  }
}
