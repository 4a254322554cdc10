import type { SystemFiles } from "../../system-files.ts";
import { type Action, planValueChange, type SettingPlan, type TuningSetting } from "../setting.ts";
import { CPU_DIRECTORY, listCpus } from "./cpus.ts";

const SMT_CONTROL = `${CPU_DIRECTORY}/smt/control`;
const NO_TOPOLOGY = { unsupported: "the kernel does not show the CPU topology" };

export const noSmt: TuningSetting = {
  benefit: "a thread's speed no longer depends on what its sibling does",
  plan(files) {
    const cpus = listCpus(files);
    if (files.read(SMT_CONTROL) === "on") {
      // Re-enabling SMT brings every CPU online, including those that were offline before.
      const stayOffline = listCpus(files, "offline").map(
        (cpu): Action => ({ kind: "set", path: `${cpu}/online`, value: "0" }),
      );
      return planValueChange(files, SMT_CONTROL, "off").map(({ actions, undo }) => ({
        actions,
        undo: [...undo, ...stayOffline],
      }));
    }
    if (/^(force)?off$/.test(files.read(SMT_CONTROL) ?? "")) return [];
    const siblings = cpus.map((cpu) => files.read(`${cpu}/topology/thread_siblings_list`));
    if (siblings[0] === undefined) return NO_TOPOLOGY;
    const secondaryThreads = cpus.filter(
      (cpu, index) => !cpu.endsWith(`cpu${Number.parseInt(siblings[index] ?? "", 10)}`),
    );
    return takeOffline(files, secondaryThreads);
  },
};

export const oneSocket: TuningSetting = {
  benefit: "threads no longer move away from their memory and caches",
  plan(files) {
    const cpus = listCpus(files);
    const sockets = cpus.map((cpu) => files.read(`${cpu}/topology/physical_package_id`));
    if (sockets[0] === undefined) return NO_TOPOLOGY;
    const kept = cpus.filter((_, index) => sockets[index] === sockets[0]);
    // Some hypervisors report each vCPU as a separate socket, which would leave only one CPU online.
    if (
      kept.length === 1 &&
      cpus.length > 1 &&
      files.list("/sys/devices/system/node", /^node\d/).length < 2
    ) {
      return { unsupported: "each CPU is shown as a socket of its own" };
    }
    return takeOffline(
      files,
      cpus.filter((cpu) => !kept.includes(cpu)),
    );
  },
};

function takeOffline(files: SystemFiles, cpus: string[]): SettingPlan {
  if (cpus.some((cpu) => !files.has(`${cpu}/online`))) {
    return { unsupported: "the kernel cannot take CPUs offline" };
  }
  return cpus.flatMap((cpu) => planValueChange(files, `${cpu}/online`, "0"));
}
