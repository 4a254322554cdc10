import { existsSync, readFileSync } from "node:fs";
import type { CanaryMeasurement } from "./canary.ts";

/** USER_HZ, the unit of /proc/stat on every architecture that Node runs on. */
const TICKS_PER_SECOND = 100;
/** With fewer ticks than this per CPU, rounding error would be reported as load. */
const MIN_TICKS = 30;

interface Ticks {
  busy: number;
  steal: number;
  total: number;
}

export interface LoadMeter {
  /** Call as a trial starts. */
  begin(): void;
  /**
   * Call as it ends, with the CPU time of Noisegate's processes since `begin`. Returns "steal time" and
   * "other load" as percentages of all CPUs, or nothing until the intervals total 0.3 s.
   */
  end(ownCpuSeconds: number): CanaryMeasurement[];
}

/** On a system without /proc/stat it never has a reading. */
export function createLoadMeter(statFile = "/proc/stat"): LoadMeter {
  const available = existsSync(statFile);
  let start: Ticks | undefined;
  let sum: Ticks = { busy: 0, steal: 0, total: 0 };
  return {
    begin() {
      if (available) start = readTicks(statFile);
    },
    end(ownCpuSeconds) {
      if (!start) return [];
      const now = readTicks(statFile);
      sum.busy += now.busy - start.busy - ownCpuSeconds * TICKS_PER_SECOND;
      sum.steal += now.steal - start.steal;
      sum.total += now.total - start.total;
      start = undefined;
      if (sum.total < MIN_TICKS * now.cpus) return [];
      const readings = [
        createPercentReading("steal time", sum.steal / sum.total),
        createPercentReading("other load", sum.busy / sum.total),
      ];
      sum = { busy: 0, steal: 0, total: 0 };
      return readings;
    },
  };
}

function createPercentReading(name: string, fraction: number): CanaryMeasurement {
  return { name, value: Math.round(Math.max(0, fraction) * 1000) / 10, unit: "%", better: "lower" };
}

function readTicks(statFile: string): Ticks & { cpus: number } {
  const [all = "", ...each] = readFileSync(statFile, "latin1").match(/^cpu.*/gm) ?? [];
  const [user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0, steal = 0] = all
    .split(/ +/)
    .slice(1)
    .map(Number);
  // Interrupt time is excluded: the workload's own I/O causes most of it, and it is attributed to no process.
  const busy = user + nice + system;
  return { busy, steal, total: busy + idle + iowait + irq + softirq + steal, cpus: Math.max(1, each.length) };
}
