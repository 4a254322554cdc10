import { prependToVariable, readTimedRegion, requestTimedRegion } from "../in-process.ts";
import type { ProcessProfile, Profiler, StackSample } from "../profiler.ts";
import { parseExecutionSamples } from "./execution-samples.ts";
import settings from "./samples.jfc?raw";
import { createIndexCommand, parseSourceIndex } from "./source-index.ts";

/** Java Flight Recorder. Each JVM writes PID.jfr from a shutdown hook, which also runs on SIGTERM. */
export const jvmProfiler: Profiler = {
  name: "JFR",
  supports: ({ harness }) => harness === undefined || harness === "jmh",
  async instrument(job, invocation) {
    await job.writeFile("samples.jfc", settings);
    const options = [
      // Without this, a sample in inlined code is charged to the nearest safepoint.
      "-XX:+UnlockDiagnosticVMOptions",
      "-XX:+DebugNonSafepoints",
      // JFR would announce the recording on standard output, which may hold the task's metrics.
      "-Xlog:jfr+startup=off",
      `-XX:FlightRecorderOptions=stackdepth=256,repository=${job.directory}/repository`,
      `-XX:StartFlightRecording=settings=${job.directory}/samples.jfc,filename=${job.directory}/%p.jfr`,
    ];
    const instrumented = job.harness ? requestTimedRegion(job, invocation) : invocation;
    const quoted = options.map((option) => `"${option}"`).join(" ");
    return prependToVariable(instrumented, "JAVA_TOOL_OPTIONS", quoted, " ");
  },
  async read(job, window) {
    const names = (await job.listFiles()).filter((name) => name.endsWith(".jfr"));
    if (names.length === 0) return [];
    const { iterationCount, ...region } = await readTimedRegion(job, window);
    const sourceFiles = parseSourceIndex(await job.run(createIndexCommand(job.checkout)));
    const profiles: ProcessProfile[] = [];
    for (const name of names) {
      const recording = await job.readFile(name);
      if (recording.length === 0)
        throw new Error("The JVM was killed before it wrote its recording. It must exit on SIGTERM.");
      const samples = parseExecutionSamples(recording, region, (className) => sourceFiles.get(className));
      profiles.push({
        pid: Number.parseInt(name, 10),
        samples: samples.filter((sample) => !isJmhOverhead(sample)),
        iterationCount,
      });
    }
    return profiles;
  },
};

/** JMH's generated class runs `@Setup` and `@TearDown` methods outside the stub method that holds the timed loop. */
function isJmhOverhead({ frames }: StackSample): boolean {
  if (frames.some(({ name }) => name.endsWith("JmhDriver.main"))) return true;
  const generated = frames.filter(({ name }) => name.includes("_jmhTest."));
  return generated.length > 0 && !generated.some(({ name }) => name.endsWith("_jmhStub"));
}
