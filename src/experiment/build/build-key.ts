import { cpus } from "node:os";
import { hashText } from "../../util/hash.ts";

/** Variables that differ between shells and CI runs, and that no build should depend on. */
const VOLATILE =
  /^(_|PWD|OLDPWD|SHLVL|INIT_CWD|COLUMNS|LINES|WINDOWID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID)$|^(GITHUB|RUNNER|SSH|TERM|TMUX|VSCODE|XDG_SESSION|DBUS|npm_lifecycle)/;

/** Hashes the inputs of a build that are not files: `inputs`, `environment` and, for `-march=native`, the CPU model. */
export function computeBuildKey(inputs: unknown, environment: NodeJS.ProcessEnv): string {
  const variables = Object.entries(environment)
    .filter(([name]) => !VOLATILE.test(name))
    .sort();
  return hashJson([inputs, variables, process.arch, cpus()[0]?.model]);
}

export function hashJson(value: unknown): string {
  return hashText(JSON.stringify(value), 24);
}
