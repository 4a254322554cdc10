import { readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";

/** A reason why an `AccessRecord` may omit code or input that the processes used. */
export type TraceGap =
  /** The host has no `perl`, or does not permit ptrace or seccomp, so the processes were only sampled. */
  | "unavailable"
  /** A process uses ptrace or executes a setuid program, so the command ran untraced. */
  | "conflict"
  /** A process used io_uring, another root directory or another ABI, or its memory was unreadable. */
  | "opaque"
  /** A process connected to the Unix socket of a daemon that outlives the command, such as Docker's. */
  | "daemon"
  /** A process connected to another host, to an abstract socket, or to a loopback port that none of them bound. */
  | "network"
  /** Some of the commands ran on another host. */
  | "remote";

/** The file accesses of a set of process trees. Paths are absolute, and exclude /proc, /sys and devices. */
export interface AccessRecord {
  /** Real paths of the programs, scripts and interpreters that were executed. */
  readonly executed: readonly string[];
  /** Real paths of the regular files that were executed or opened read-only. */
  readonly loaded: readonly string[];
  /** Real paths of the regular files that were created, replaced or opened for writing, other than for appending. */
  readonly written: readonly string[];
  /** Real paths of the directories that were opened, and so may have been listed. */
  readonly listed: readonly string[];
  /** Every path as a process named it, including those that do not exist or no longer exist. */
  readonly probed: readonly string[];
  /** The subset of `probed` that was named for writing or appending. */
  readonly modified: readonly string[];
  /** The subset of `probed` that was renamed or linked to, and so may have been accessed under another name. */
  readonly aliased: readonly string[];
  /** Empty if the record is complete. */
  readonly gaps: readonly TraceGap[];
}

const VIRTUAL_PATH = /^\/(proc|sys|dev(?!\/shm\/))(\/|$)/;
/** The C library queries these for host and user names. */
const NAME_SERVICE_SOCKET = /^(\/var)?\/run\/(nscd|systemd)\//;

/**
 * Resolves the records of tracer.pl against the file system. Their letters are `x` execute, `r` read, `w` write,
 * `a` append, `m` rename target, `l` rename or link source, `s` status query, `u` Unix socket,
 * `b` bound port, `c` loopback port and `g` gap.
 */
export function parseTrace(text: string): AccessRecord {
  const executed = new Set<string>();
  const loaded = new Set<string>();
  const written = new Set<string>();
  const listed = new Set<string>();
  const probed = new Set<string>();
  const modified = new Set<string>();
  const aliased = new Set<string>();
  const gaps = new Set<TraceGap>();
  const records = new Set(text.split("\0"));
  for (const record of records) {
    const kind = record.charAt(0);
    const value = record.slice(1);
    if (kind === "g") gaps.add(value as TraceGap);
    if (kind === "c" && !records.has(`b${value}`)) gaps.add("network");
    if (!value.startsWith("/") || VIRTUAL_PATH.test(value)) continue;
    probed.add(value);
    if ("wam".includes(kind)) modified.add(value);
    if (kind === "l") aliased.add(value);
    const file = "sal".includes(kind) ? undefined : resolveFile(value);
    if (file === undefined || VIRTUAL_PATH.test(file.path)) continue;
    const { path, stats } = file;
    if (stats.isFile()) {
      if (kind === "x") executed.add(path);
      ("xr".includes(kind) ? loaded : written).add(path);
    } else if (stats.isDirectory()) {
      if (kind === "r") listed.add(path);
      if (kind === "m") for (const child of listFiles(path)) written.add(child);
    } else if (kind === "u" && !NAME_SERVICE_SOCKET.test(path)) {
      gaps.add("daemon");
    }
  }
  return {
    executed: [...executed],
    loaded: [...loaded],
    written: [...written],
    listed: [...listed],
    probed: [...probed],
    modified: [...modified],
    aliased: [...aliased],
    gaps: [...gaps],
  };
}

export function mergeRecords(records: readonly AccessRecord[]): AccessRecord {
  const mergeField = <Key extends keyof AccessRecord>(key: Key): AccessRecord[Key][number][] => [
    ...new Set(records.flatMap<AccessRecord[Key][number]>((record) => record[key])),
  ];
  return {
    executed: mergeField("executed"),
    loaded: mergeField("loaded"),
    written: mergeField("written"),
    listed: mergeField("listed"),
    probed: mergeField("probed"),
    modified: mergeField("modified"),
    aliased: mergeField("aliased"),
    gaps: mergeField("gaps"),
  };
}

/** Returns undefined for a path that does not exist or is not accessible. */
export function resolveFile(path: string): { path: string; stats: Stats } | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && { path: realpathSync.native(path), stats };
  } catch {
    return undefined;
  }
}

function listFiles(directory: string): string[] {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}
