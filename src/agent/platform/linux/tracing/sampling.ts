// Where ptrace is unavailable, these give a subset of a trace's records, in the format of trace-file.ts.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join, resolve } from "node:path";

const OWNER_WRITE_BIT = 0o200;

/** Returns what the process has mapped or open now, and its first argument, which may be its script. */
export function sampleProcess(pid: number): string[] {
  const directory = `/proc/${pid}`;
  const records: string[] = [];
  try {
    records.push(`x${readlinkSync(`${directory}/exe`)}`);
    for (const [path] of readFileSync(`${directory}/maps`, "utf8").matchAll(/\/.*/g))
      records.push(`r${path}`);
    const cwd = readlinkSync(`${directory}/cwd`);
    const [, script] = readFileSync(`${directory}/cmdline`, "utf8").split("\0");
    if (script) records.push(`r${resolve(cwd, script)}`);
    for (const descriptor of readdirSync(`${directory}/fd`)) {
      const link = `${directory}/fd/${descriptor}`;
      // The mode of the link is the descriptor's access mode.
      records.push(`${lstatSync(link).mode & OWNER_WRITE_BIT ? "a" : "r"}${readlinkSync(link)}`);
    }
  } catch {
    // The process has exited, or has closed the descriptor.
  }
  return records;
}

/** Returns the programs that begin the simple commands of `command`. They may exit before they can be sampled. */
export function listNamedPrograms(command: string, env: NodeJS.ProcessEnv): string[] {
  const expanded = command.replace(/\$(\w+)|\$\{(\w+)\}/g, (_, bare, braced) => env[bare ?? braced] ?? "");
  const searchPath = env.PATH?.split(":") ?? [];
  return Array.from(expanded.matchAll(/(?:^|[;&|(`])\s*(?:exec\s+)?["']?([\w./+-]+)/gm)).flatMap(
    ([, word = ""]) => {
      const path = word.includes("/") ? word : searchPath.map((entry) => join(entry, word)).find(existsSync);
      return path?.startsWith("/") ? `x${path}` : [];
    },
  );
}
