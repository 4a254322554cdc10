import { readdirSync, readFileSync } from "node:fs";

/** Linux reports CPU time in these ticks on every architecture that Node runs on. */
export const TICKS_PER_SECOND = 100;

export interface ProcessState {
  /** `R` running, `S` and `D` waiting, `T` stopped, `Z` ended. */
  readonly state: string;
  readonly session: number;
  readonly threads: number;
  /** The CPU time of the process and of the children that it has waited for. */
  readonly cpuSeconds: number;
}

export function listProcesses(): number[] {
  return listNumericEntries("/proc");
}

export function readProcessState(pid: number): ProcessState | undefined {
  const fields = readStatFields(`/proc/${pid}/stat`);
  if (!fields) return undefined;
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return {
    state: fields[0] ?? "",
    session: Number(fields[3]),
    threads: Number(fields[17]),
    cpuSeconds: ticks / TICKS_PER_SECOND,
  };
}

export function isAlive(pid: number): boolean {
  const process = readProcessState(pid);
  // A process whose first thread has ended shows as a zombie while its other threads run on.
  return process !== undefined && (process.state !== "Z" || process.threads > 1);
}

export function listThreads(pid: number): number[] {
  return listNumericEntries(`/proc/${pid}/task`);
}

/** The state of each of a process's threads. */
export function readThreadStates(pid: number): string[] {
  return listThreads(pid).flatMap((id) => readStatFields(`/proc/${pid}/task/${id}/stat`)?.[0] ?? []);
}

/** Returns the id and the CPU time, in nanoseconds, of each thread of `pid`. */
export function readThreadRunTimes(pid: number): [number, number][] {
  return listThreads(pid).flatMap((id) => {
    const runTime = Number.parseInt(readProcFile(`/proc/${pid}/task/${id}/schedstat`), 10);
    return runTime > 0 ? [[id, runTime]] : [];
  });
}

/** The mark that launch.sh gave to a process or its ancestor. */
export function readProcessMark(pid: number): number {
  return Number(/^Max file locks +(\d+)/m.exec(readProcFile(`/proc/${pid}/limits`))?.[1]);
}

export function readMemoryUsage(pid: number): { resident: number; peak: number } {
  const status = readProcFile(`/proc/${pid}/status`);
  const parseBytes = (pattern: RegExp): number => 1024 * Number(pattern.exec(status)?.[1] ?? 0);
  return { resident: parseBytes(/^VmRSS:\s+(\d+)/m), peak: parseBytes(/^VmHWM:\s+(\d+)/m) };
}

/** Returns the program name without its arguments, which may hold secrets and would appear in reports. */
export function readProgramName(pid: number): string {
  return readProcFile(`/proc/${pid}/comm`).trim();
}

/** The id of the host's newest process or thread. */
export function readLastProcessId(): number {
  return Number(readProcFile("/proc/loadavg").split(" ").at(-1));
}

/** The CPUs that this process may run on, in ascending order. */
export function readAllowedCpus(): number[] {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readProcFile("/proc/self/status"))?.[1] ?? "0";
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

/** The fields after the program's name, which may itself hold spaces and brackets. */
function readStatFields(path: string): string[] | undefined {
  const text = readProcFile(path);
  return text ? text.slice(text.lastIndexOf(")") + 2).split(" ", 18) : undefined;
}

// A process may exit between two reads, so a read error returns an empty string.
export function readProcFile(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

function listNumericEntries(directory: string): number[] {
  try {
    return readdirSync(directory).map(Number).filter(Number.isInteger);
  } catch {
    return [];
  }
}
