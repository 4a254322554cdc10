import { runCli } from "./cli.ts";

/** Runs `noisegate study` in a repository of `createRepository`. The text report is in `stderr`. */
export async function runStudy(repository, args: string[] = [], env = {}) {
  const ended = await runCli(["study", "--json", "-", ...args], {
    cwd: repository.root,
    env: { ...repository.env, ...env },
  });
  return { ...ended, study: ended.stdout && JSON.parse(ended.stdout) };
}

/** Returns a shell expression that counts its evaluations under `name`, from 1. */
export function createCounterExpression(name: string) {
  return `$(echo >>"$OUT/${name}"; wc -l <"$OUT/${name}")`;
}
