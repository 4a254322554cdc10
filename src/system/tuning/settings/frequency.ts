import type { SystemFiles } from "../../system-files.ts";
import { type Change, planValueChange, type TuningSetting } from "../setting.ts";
import { CPU_DIRECTORY, listCpus } from "./cpus.ts";

export const fixedFrequency: TuningSetting = {
  benefit: "the clock no longer follows the load",
  plan(files) {
    const cpus = listCpus(files).filter((cpu) => files.has(`${cpu}/cpufreq/scaling_governor`));
    if (cpus.length === 0) return { unsupported: "the kernel has no control of this CPU's frequency" };
    return cpus.flatMap((cpu) => pinFrequency(files, cpu));
  },
};

export const noTurbo: TuningSetting = {
  benefit: "the clock no longer follows the temperature and the number of busy cores",
  plan(files) {
    const intel = `${CPU_DIRECTORY}/intel_pstate/no_turbo`;
    const generic = `${CPU_DIRECTORY}/cpufreq/boost`;
    if (files.has(intel)) return planValueChange(files, intel, "1");
    if (files.has(generic)) return planValueChange(files, generic, "0");
    return { unsupported: "the kernel has no control of this CPU's turbo" };
  },
};

function pinFrequency(files: SystemFiles, cpu: string): Change[] {
  const getCpufreqPath = (name: string): string => `${cpu}/cpufreq/${name}`;
  const governor = planValueChange(files, getCpufreqPath("scaling_governor"), "performance");
  const floor = files.read(getCpufreqPath("scaling_min_freq"));
  // The kernel may round the requested frequency, so only check that both limits are equal.
  if (floor === files.read(getCpufreqPath("scaling_max_freq"))) return governor;
  const target = readBaseKilohertz(files, cpu);
  const limits = ["scaling_max_freq", "scaling_min_freq"];
  // Older kernels refuse a maximum under the minimum.
  if (target < Number(floor)) limits.reverse();
  return [
    ...governor,
    ...limits.flatMap((limit) => planValueChange(files, getCpufreqPath(limit), String(target))),
  ];
}

/** Returns the base frequency in kHz, which all cores can sustain. Each cpufreq driver exposes it differently. */
function readBaseKilohertz(files: SystemFiles, cpu: string): number {
  const readNumber = (name: string): number => Number(files.read(`${cpu}/${name}`));
  const steps = (files.read(`${cpu}/cpufreq/scaling_available_frequencies`) ?? "").split(" ").map(Number);
  // acpi-cpufreq lists turbo as a step 1 MHz above the base.
  const highestStep = Math.max(...steps.filter((step) => !steps.includes(step - 1000)));
  return (
    readNumber("cpufreq/base_frequency") ||
    highestStep ||
    readNumber("acpi_cppc/nominal_freq") * 1000 ||
    readNumber("cpufreq/cpuinfo_max_freq")
  );
}
