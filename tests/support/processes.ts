import { isAlive } from "../../src/agent/platform/linux/proc.ts";

/** A shell command that starts a daemon in a new session with an empty environment, and records its pid. */
export const SPAWN_DAEMON = "(setsid env -i sleep 600 & echo $! >> $OUT/pids)";

export function findLeakedProcesses(pids: string[]) {
  if (pids.length === 0) throw new Error("No process was recorded.");
  return pids.map(Number).filter(isAlive);
}
