import { delimiter, isAbsolute, join } from "node:path";
import { runSubprocess, type SubprocessError } from "../../util/subprocess.ts";
import type { SystemFiles } from "../system-files.ts";

/** A boot script's PATH often lacks these directories. */
const SYSTEM_DIRECTORIES = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/**
 * Searches only under the host's root, so that tuning a copy of a host's files cannot run the real
 * `systemctl`.
 */
export function findProgram(files: SystemFiles, name: string): string | undefined {
  const path = [...(process.env.PATH ?? "").split(delimiter).filter(isAbsolute), ...SYSTEM_DIRECTORIES]
    .map((directory) => join(directory, name))
    .find(files.has);
  return path && files.resolvePath(path);
}

/** Returns the program's standard output. Throws unless its exit code is 0 or in `allowedExitCodes`. */
export async function runProgram(
  files: SystemFiles,
  [name = "", ...args]: readonly string[],
  allowedExitCodes: readonly number[] = [],
): Promise<string> {
  const program = findProgram(files, name);
  if (!program) throw new Error(`${name} is not installed`);
  const options = { cwd: files.resolvePath("/"), timeout: 600_000, allowedExitCodes };
  return runSubprocess(program, args, options).catch(
    ({ stderr, signal, exitCode, message }: SubprocessError) => {
      const reason =
        stderr.split("\n").slice(-3).join(" ") || signal || (exitCode ? `status ${exitCode}` : message);
      throw new Error(`${name} failed: ${reason}`);
    },
  );
}
