import { gunzipSync } from "node:zlib";
import { formatShellCommand } from "../../../util/escape.ts";
import type { Profiler, StackFrame, StackSample } from "../profiler.ts";

const PROFILE_FILE = "cpu.pprof";

/** For Go's benchmarks, whose command ends with the test binary's flags. perf profiles other Go programs. */
export const goProfiler: Profiler = {
  name: "go",
  supports: ({ kind, harness }) => kind === "load" && harness === "go",
  async instrument({ directory }, { command, env }) {
    return {
      command: `${command} ${formatShellCommand([`-test.cpuprofile=${directory}/${PROFILE_FILE}`])}`,
      env,
    };
  },
  read: async (job) => [{ samples: await parseGoProfile(await job.readFile(PROFILE_FILE)) }],
};

export async function parseGoProfile(content: Buffer): Promise<StackSample[]> {
  const { Profile } = await import("pprof-format");
  const profile = Profile.decode(gunzipSync(content));
  const getString = (index: number | bigint): string => profile.stringTable.strings[Number(index)] ?? "";
  const functions = new Map(profile.function.map((entry) => [entry.id, entry]));
  // A location's lines and a sample's locations are both innermost first.
  const framesByLocation = new Map(
    profile.location.map((location) => [
      location.id,
      location.line.flatMap(({ functionId, line }): StackFrame[] => {
        const entry = functions.get(functionId);
        if (!entry) return [];
        const [name, file] = [getString(entry.name), getString(entry.filename)];
        return [
          { name, file, line: Number(line) || undefined, startLine: Number(entry.startLine) || undefined },
        ];
      }),
    ]),
  );
  const valueIndex = profile.sampleType.findIndex(({ unit }) => getString(unit) === "nanoseconds");
  return profile.sample.map(({ locationId, value }) => ({
    frames: locationId.flatMap((id) => framesByLocation.get(id) ?? []).reverse(),
    seconds: Number(value[valueIndex]) / 1e9,
  }));
}
