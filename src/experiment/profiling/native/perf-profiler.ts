import { basename } from "node:path";
import type { Host } from "../../../hosts/host.ts";
import { computeSum } from "../../../stats/summary.ts";
import { enablePerfOnHostedRunner, type PerfAccess } from "../../../system/perf-access.ts";
import { UserError } from "../../../util/errors.ts";
import { formatShellCommand } from "../../../util/escape.ts";
import { getOrInsert } from "../../../util/maps.ts";
import { isNativeHarness } from "../../harnesses/harness.ts";
import type {
  ProcessProfile,
  ProfiledJob,
  Profiler,
  StackFrame,
  StackSample,
  TimeWindow,
} from "../profiler.ts";
import { normalizeSymbol } from "./symbolizer.ts";

/** Every sample holds a copy of the stack, so a long command is sampled less often. */
const SAMPLES_PER_TRIAL = 3000;
const FREQUENCY_HZ = { min: 11, max: 1999 };
/** DWARF unwinding needs no frame pointers. It loses the callers beyond this many bytes of stack. */
const STACK_BYTES = 8192;
const DATA_FILE = "perf.data";
export const COUNT_INSTRUCTIONS = ["perf", "stat", "-x,", "--event=instructions:u"];

const accessByHost = new WeakMap<Host, Promise<PerfAccess>>();
const countersByHost = new WeakMap<Host, Promise<boolean>>();

/** For native code. `cpu-clock:u` needs neither hardware counters nor permission to sample the kernel. */
export const perfProfiler: Profiler = {
  name: "perf",
  supports: ({ harness }) => harness === undefined || isNativeHarness(harness),
  async instrument(job, { command, env }) {
    await requirePerf(job.host);
    const frequency = Math.round(SAMPLES_PER_TRIAL / (job.expectedCpuSeconds ?? 1));
    const record = formatShellCommand([
      ...["perf", "record", "--quiet", "--event=cpu-clock:u", `--call-graph=dwarf,${STACK_BYTES}`],
      `--freq=${Math.min(FREQUENCY_HZ.max, Math.max(FREQUENCY_HZ.min, frequency))}`,
      // The thread that waits for BPF events would delay perf's exit by up to a second.
      ...["--no-bpf-event", "--no-buildid", "--no-buildid-cache", "--clockid=CLOCK_REALTIME"],
      `--output=${job.directory}/${DATA_FILE}`,
    ]);
    return { command: wrapWithPerf(record, command), env };
  },
  async read(job, window) {
    await job.host.agent.removeStaleMappings(`${job.directory}/${DATA_FILE}`);
    const script = ["perf", "script", `--input=${DATA_FILE}`, "--no-inline"];
    const output = await job.run(formatShellCommand([...script, "--fields=pid,time,period,ip,sym,dso"]));
    return parsePerfScript(output, window);
  },
};

/** Runs the shell text `command` under `perfCommand`. perf prepends its own directories to PATH, which is undone. */
export function wrapWithPerf(perfCommand: string, command: string): string {
  const shell = formatShellCommand(["--norc", "-eo", "pipefail", "-c", command]);
  return `exec ${perfCommand} -- env PATH="$PATH" "$BASH" ${shell}`;
}

/** A sample is a line of pid, time and nanoseconds, and then a line for each frame, innermost first. */
export function parsePerfScript(output: string, window?: TimeWindow): ProcessProfile[] {
  const framesByRow = new Map<string, StackFrame | undefined>();
  const samplesByPid = new Map<number, StackSample[]>();
  for (const [, pid, time, period, rows = ""] of output.matchAll(
    /^ *(\d+) +([\d.]+): +(\d+).*\n((?:\t.*\n)*)/gm,
  )) {
    const timeMs = 1000 * Number(time);
    if (window && (timeMs < window.start || timeMs > window.end)) continue;
    const frames = rows
      .split("\n")
      .flatMap((row) => getOrInsert(framesByRow, row, () => parseFrame(row)) ?? []);
    if (frames.length === 0) continue;
    const sample = { frames: frames.reverse(), seconds: Number(period) / 1e9 };
    getOrInsert(samplesByPid, Number(pid), () => []).push(sample);
  }
  return Array.from(samplesByPid, ([pid, samples]) => ({ pid, samples }));
}

function parseFrame(row: string): StackFrame | undefined {
  const [, offset = "", symbol = "", module] = /^\s+([0-9a-f]+) (.*?) \(([/[].*)\)$/.exec(row) ?? [];
  if (module === undefined || module === "[unknown]") return undefined;
  const name = symbol === "[unknown]" ? `[${basename(module)}]` : normalizeSymbol(symbol);
  return { name, address: { module, offset: Number.parseInt(offset, 16) } };
}

async function requirePerf(host: Host): Promise<void> {
  const access = await getOrInsert(accessByHost, host, async () => {
    if (host.name === "local") await enablePerfOnHostedRunner();
    return host.agent.checkPerfAccess();
  });
  if (access.state !== "ready") throw new UserError(access.reason);
}

/** Whether perf can count instructions on the job's host. Most virtual machines have no counters. */
export function hasInstructionCounter({ host, run }: ProfiledJob): Promise<boolean> {
  return getOrInsert(countersByHost, host, () =>
    run(`${formatShellCommand([...COUNT_INSTRUCTIONS, "true"])} 2>&1`).then(
      (output) => Boolean(parseInstructionCount(output)),
      () => false,
    ),
  );
}

/** Reads the output of `perf stat -x,`. A CPU with two kinds of cores has a line for each. */
export function parseInstructionCount(output: string): number | undefined {
  const counts = Array.from(output.matchAll(/^(\d+),,[^,]*instructions/gm), ([, count]) => Number(count));
  return counts.length > 0 ? computeSum(counts) : undefined;
}
