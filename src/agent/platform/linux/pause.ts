import { setTimeout as sleep } from "node:timers/promises";
import type { Scopes } from "../../scopes.ts";
import { readProgramName, readThreadStates } from "./proc.ts";

/** Clients of a daemon or of another host. The server that one starts is not its descendant, so no signal reaches it. */
const REMOTE_LAUNCHERS = new Set(["docker", "docker-compose", "nerdctl", "kubectl", "systemd-run", "ssh"]);
/** A thread in a system call such as fsync stops only when that returns. */
const STOP_TIMEOUT_MS = 30_000;
const POLLS_PER_RETRY = 50;

/** Stops every process of `scope`, and waits until no thread runs. Returns the reason if that is impossible. */
export async function pauseScope(scopes: Scopes, scope: string): Promise<string | undefined> {
  const jobs = scopes.listJobs(scope);
  const deadline = performance.now() + STOP_TIMEOUT_MS;
  for (let pollCount = 1; performance.now() < deadline; pollCount++) {
    if (!scopes.signal(jobs, "SIGSTOP")) return "one of its processes runs as another user";
    const processes = scopes.findProcesses(jobs);
    const launcher = processes.map(readProgramName).find((name) => REMOTE_LAUNCHERS.has(name));
    if (launcher) return `it starts a server with ${launcher}, outside its own process tree`;
    if (processes.flatMap(readThreadStates).every((state) => "TtZX".includes(state))) return undefined;
    // A parent in vfork cannot stop until its child, which may have stopped first, calls exec.
    if (pollCount % POLLS_PER_RETRY === 0) scopes.signal(jobs, "SIGCONT");
    await sleep(1);
  }
  return `one of its processes did not stop within ${STOP_TIMEOUT_MS / 1000} s`;
}
