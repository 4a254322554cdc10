import { open, readFile } from "node:fs/promises";

/**
 * The index of `env_start` among the fields after the command name in /proc/self/stat: see proc_pid_stat(5).
 */
const ENV_START_FIELD = 47;

/**
 * Removes `token` from this process's environment. /proc/PID/environ keeps the initial environment, where any
 * workload could read it, so that copy is overwritten too.
 */
export async function hideToken(token: string): Promise<void> {
  for (const [name, value] of Object.entries(process.env)) {
    if (value?.includes(token)) delete process.env[name];
  }
  if (process.platform !== "linux") return;
  const [environment, stat] = await Promise.all([
    readFile("/proc/self/environ"),
    readFile("/proc/self/stat", "latin1"),
  ]);
  const start = Number(stat.slice(stat.lastIndexOf(")") + 2).split(" ")[ENV_START_FIELD]);
  const blank = Buffer.alloc(Buffer.byteLength(token), "*");
  await using memory = await open("/proc/self/mem", "r+");
  for (
    let offset = environment.indexOf(token);
    offset >= 0;
    offset = environment.indexOf(token, offset + blank.length)
  ) {
    await memory.write(blank, 0, blank.length, start + offset);
  }
}
