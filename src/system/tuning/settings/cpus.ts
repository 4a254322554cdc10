import type { SystemFiles } from "../../system-files.ts";

export const CPU_DIRECTORY = "/sys/devices/system/cpu";

/** Lists the sysfs directories of the CPUs in `state`. A CPU that cannot go offline has no `online` file. */
export function listCpus(files: SystemFiles, state: "online" | "offline" = "online"): string[] {
  return files
    .list(CPU_DIRECTORY, /^cpu\d+$/)
    .map((name) => `${CPU_DIRECTORY}/${name}`)
    .filter((cpu) => (files.read(`${cpu}/online`) === "0") === (state === "offline"));
}
