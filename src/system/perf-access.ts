import { createSystemFiles, type SystemFiles } from "./system-files.ts";
import { findProgram, runProgram } from "./tuning/programs.ts";

/** The highest `kernel.perf_event_paranoid` at which a user may sample their own processes. */
const MAX_PARANOID_LEVEL = 2;
const PARANOID_SETTING = `kernel.perf_event_paranoid=${MAX_PARANOID_LEVEL}`;

export type PerfAccess =
  | { readonly state: "ready" }
  /** `reason` includes the remedy. */
  | { readonly state: "missing" | "forbidden" | "failed"; readonly reason: string };

/** Tries to record a profile, and changes nothing. */
export async function checkPerfAccess(files: SystemFiles): Promise<PerfAccess> {
  if (!(await isPerfInstalled(files))) {
    return {
      state: "missing",
      reason:
        "perf is not installed. Install `linux-tools-$(uname -r)` on Ubuntu, `linux-perf` on Debian, or `perf` elsewhere.",
    };
  }
  try {
    await runProgram(files, ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-o", "-", "true"]);
    return { state: "ready" };
  } catch (error) {
    const level = readParanoidLevel(files);
    if (level > MAX_PARANOID_LEVEL) {
      const reason = `kernel.perf_event_paranoid is ${level}, which forbids perf. Run \`sudo sysctl ${PARANOID_SETTING}\`.`;
      return { state: "forbidden", reason };
    }
    const reason = `${(error as Error).message}. In a container, allow perf_event_open with \`--cap-add PERFMON\`.`;
    return { state: "failed", reason };
  }
}

/**
 * On a GitHub-hosted runner, whose VM is discarded after the job, installs perf and permits it. Changes no other
 * machine. A failed step is left for `checkPerfAccess` to report.
 */
export async function enablePerfOnHostedRunner(env = process.env, root = "/"): Promise<void> {
  // act imitates a hosted runner on a developer's machine.
  if (env.GITHUB_ACTIONS !== "true" || env.RUNNER_ENVIRONMENT !== "github-hosted" || env.ACT) return;
  const files = createSystemFiles(root);
  const runAsRoot = (...command: string[]): Promise<unknown> =>
    runProgram(files, ["sudo", "--non-interactive", ...command]).catch(() => {});
  if (readParanoidLevel(files) > MAX_PARANOID_LEVEL) await runAsRoot("sysctl", PARANOID_SETTING);
  if (await isPerfInstalled(files)) return;
  // The images have perf, but some Ubuntu kernel packages omit it or the link that /usr/bin/perf looks for.
  // The perf of any kernel version can sample cpu-clock.
  if (!findUbuntuPerf(files)) {
    await runAsRoot("apt-get", "update", "-qq");
    await runAsRoot("apt-get", "install", "-qq", "--yes", "--no-install-recommends", "linux-tools-generic");
  }
  const program = findUbuntuPerf(files);
  if (program) await runAsRoot("ln", "--symbolic", "--force", program, "/usr/local/bin/perf");
}

function readParanoidLevel(files: SystemFiles): number {
  return Number(files.read("/proc/sys/kernel/perf_event_paranoid"));
}

/** Ubuntu's /usr/bin/perf is a wrapper, which fails if the running kernel's perf is not installed. */
async function isPerfInstalled(files: SystemFiles): Promise<boolean> {
  if (!findProgram(files, "perf")) return false;
  return runProgram(files, ["perf", "--version"]).then(
    () => true,
    () => false,
  );
}

function findUbuntuPerf(files: SystemFiles): string | undefined {
  return files
    .list("/usr/lib", /^linux-.*tools-/)
    .map((name) => `/usr/lib/${name}/perf`)
    .findLast(files.has);
}
