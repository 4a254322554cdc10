import { spawn } from "node:child_process";
import { UserError } from "../util/errors.ts";
import { connectAgent, getAgentBundlePath, type Host } from "./host.ts";

export function requireLinux(): void {
  if (process.platform === "linux") return;
  throw new UserError(
    "Measuring needs Linux, whose /proc lets Noisegate time, pause and end whole process trees. Use a Linux VM or container; commands that only read files work here.",
  );
}

/** Starts an agent on this machine. Commands inherit `environment` and nothing else. */
export function openLocalHost(paths: Pick<Host, "directory" | "logs">, environment: NodeJS.ProcessEnv): Host {
  // In a separate session, the agent does not receive the terminal's SIGINT, and can clean up after it.
  const child = spawn(process.execPath, [getAgentBundlePath()], {
    env: environment,
    cwd: "/",
    detached: true,
  });
  const { directory, logs } = paths;
  return { name: "local", address: "127.0.0.1", directory, logs, ...connectAgent("this machine", child) };
}
