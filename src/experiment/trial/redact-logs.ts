import { readFile, stat } from "node:fs/promises";
import { glob } from "tinyglobby";
import type { Redactor } from "../../result/redact.ts";
import { writeFileAtomically } from "../../util/atomic-write.ts";

/** The logs of trials, builds and canaries. The directory may also hold the user's files, which must not change. */
const COMMAND_LOGS = ["**/{base,patch}/*.{log,out}", "**/*-{base,patch}.log", "**/canary-*.log"];
/** File timestamps come from a coarse clock, and some file systems round them down. */
const TIMESTAMP_TOLERANCE_MS = 2000;

/** Masks secrets in the command logs written since `startedAt`, since CI publishes `directory` as an artifact. */
export async function redactLogs(directory: string, startedAt: Date, redactor: Redactor): Promise<void> {
  for (const path of await glob(COMMAND_LOGS, {
    cwd: directory,
    absolute: true,
    followSymbolicLinks: false,
  })) {
    if ((await stat(path)).mtimeMs < startedAt.getTime() - TIMESTAMP_TOLERANCE_MS) continue;
    const text = await readFile(path, "utf8");
    // A `.out` file is a benchmark's report, which holds metric names and numbers.
    const redacted = path.endsWith(".out") ? redactor.redactData(text) : redactor.redactText(text);
    if (redacted !== text) await writeFileAtomically(path, redacted);
  }
}
