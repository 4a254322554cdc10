import type { SystemFiles } from "../system-files.ts";
import { findProgram } from "./programs.ts";
import { type Change, createCommandAction, planDropIn, readBootParameters } from "./setting.ts";

/** Ubuntu's cloud images override /etc/default/grub with drop-ins, so ours is one too, and sorts after them. */
const GRUB_DROP_IN = "/etc/default/grub.d/zz-noisegate.cfg";

/** Returns the change that adds `parameter` to every kernel's command line, or undefined for an unsupported boot loader. */
export function addBootParameter(files: SystemFiles, parameter: string): Change | undefined {
  if (findProgram(files, "grubby")) {
    const createGrubbyAction = (option: string) =>
      createCommandAction("grubby", "--update-kernel=ALL", option);
    // grubby replaces another value of the same key.
    const replaced = readBootParameters(files).find(
      (other) => other.split("=")[0] === parameter.split("=")[0],
    );
    return {
      actions: [createGrubbyAction(`--args=${parameter}`)],
      undo: [createGrubbyAction(replaced ? `--args=${replaced}` : `--remove-args=${parameter}`)],
      lasting: true,
      bootParameter: parameter,
    };
  }
  if (findProgram(files, "update-grub") && files.has("/boot/grub/grub.cfg")) {
    const line = `GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX ${parameter}"\n`;
    return {
      ...planDropIn(GRUB_DROP_IN, line, [createCommandAction("update-grub")]),
      bootParameter: parameter,
    };
  }
  return undefined;
}
