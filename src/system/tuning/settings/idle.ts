import type { SystemFiles } from "../../system-files.ts";
import { planValueChange, readBootParameters, type SettingPlan, type TuningSetting } from "../setting.ts";
import { listCpus } from "./cpus.ts";

const IDLE_POLL = "idle=poll";

export const shallowCStates: TuningSetting = {
  benefit: "a CPU wakes in the same time however long it was idle",
  plan: (files) => disableSleepStates(files, 1),
};

export const idlePoll: TuningSetting = {
  benefit: "a CPU never has to wake, which steadies I/O-heavy tasks most",
  bootParameter: (files) => (/^vendor_id/m.test(files.read("/proc/cpuinfo") ?? "") ? IDLE_POLL : undefined),
  plan(files) {
    const plan = disableSleepStates(files, 0);
    const [first] = listIdleStates(files, listCpus(files)[0] ?? "");
    return first && !isPollingState(files, first)
      ? { unsupported: "the CPU has no polling idle state" }
      : plan;
  },
};

/** Disables all idle states except polling and the `kept` shallowest sleep states. */
function disableSleepStates(files: SystemFiles, kept: number): SettingPlan {
  if (readBootParameters(files).includes(IDLE_POLL)) return [];
  const states = listCpus(files).map((cpu) => listIdleStates(files, cpu));
  if (states.flat().length === 0) return { unsupported: "the kernel has no cpuidle driver for this CPU" };
  return states
    .flatMap((cpuStates) => cpuStates.filter((state) => !isPollingState(files, state)).slice(kept))
    .flatMap((state) => planValueChange(files, `${state}/disable`, "1"));
}

/** Shallowest first. */
function listIdleStates(files: SystemFiles, cpu: string): string[] {
  return files.list(`${cpu}/cpuidle`, /^state\d+$/).map((state) => `${cpu}/cpuidle/${state}`);
}

function isPollingState(files: SystemFiles, state: string): boolean {
  return files.read(`${state}/name`) === "POLL";
}
