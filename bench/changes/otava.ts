import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

export const OTAVA = "apache-otava==0.8.0";

/**
 * Runs Otava, installing it with the system tests' tools on first use. `seconds` excludes start-up and
 * parsing.
 */
export function runOtava(series: readonly (readonly number[])[]): { indexes: number[][]; seconds: number } {
  const directory = join(
    process.env.NOISEGATE_TOOLS ?? resolve(import.meta.dirname, "../../.tools"),
    "otava",
  );
  if (!existsSync(join(directory, "bin/otava"))) {
    execFileSync("python3", ["-m", "venv", directory]);
    execFileSync(join(directory, "bin/pip"), ["install", "--quiet", OTAVA]);
  }
  const output = execFileSync(
    join(directory, "bin/python"),
    ["-W", "ignore", join(import.meta.dirname, "run_otava.py")],
    {
      input: JSON.stringify(series),
      encoding: "utf8",
    },
  );
  return JSON.parse(output);
}
