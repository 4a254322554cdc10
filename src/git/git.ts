import { UserError } from "../util/errors.ts";
import { runSubprocess, SubprocessError } from "../util/subprocess.ts";

export interface GitOptions {
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
  readonly signal?: AbortSignal;
}

/** Git sets these for its hooks, where they would point every command at the user's repository. */
export const REPOSITORY_VARIABLES: readonly string[] = [
  "GIT_DIR",
  "GIT_COMMON_DIR",
  "GIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_PREFIX",
];

/** Runs git and returns its standard output without the final newline. */
export async function runGit(
  args: readonly string[],
  { cwd, env, input, signal }: GitOptions,
): Promise<string> {
  const unset = Object.fromEntries(REPOSITORY_VARIABLES.map((name) => [name, undefined]));
  const environment = { ...process.env, ...unset, GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", ...env };
  const stdout = await runSubprocess("git", args, { cwd, env: environment, input, signal }).catch(
    (error: SubprocessError) => {
      throw new UserError(`git ${args[0]} failed: ${error.stderr || error.message}`, { cause: error });
    },
  );
  return stdout.replace(/\n$/, "");
}

/** Returns the output of a git `query`, or undefined if git exits with code 1, which means "not found". */
export async function ignoreNotFound(query: Promise<string>): Promise<string | undefined> {
  try {
    return await query;
  } catch (error) {
    if (error instanceof Error && error.cause instanceof SubprocessError && error.cause.exitCode === 1)
      return undefined;
    throw error;
  }
}

/** Splits the NUL-terminated `output` of a command run with `-z`. */
export function splitRecords(output: string): string[] {
  return output.split("\0").filter(Boolean);
}

/** Adds git `settings` to those in `base`, as variables, so that they reach neither a file nor the command line. */
export function convertSettingsToEnvironment(
  settings: readonly (readonly [string, string])[],
  base: NodeJS.ProcessEnv = {},
): NodeJS.ProcessEnv {
  const inherited = Number(base.GIT_CONFIG_COUNT ?? process.env.GIT_CONFIG_COUNT ?? 0);
  const environment: NodeJS.ProcessEnv = { ...base, GIT_CONFIG_COUNT: String(inherited + settings.length) };
  for (const [index, [key, value]] of settings.entries()) {
    environment[`GIT_CONFIG_KEY_${inherited + index}`] = key;
    environment[`GIT_CONFIG_VALUE_${inherited + index}`] = value;
  }
  return environment;
}

/** Reads the git settings of the repository at `cwd` whose keys match the regular expression `pattern`. */
export async function readSettings(cwd: string, pattern: string): Promise<[string, string][]> {
  const output = await ignoreNotFound(runGit(["config", "-z", "--get-regexp", pattern], { cwd }));
  return splitRecords(output ?? "").map((record) => {
    const [key = "", ...value] = record.split("\n");
    return [key, value.length > 0 ? value.join("\n") : "true"];
  });
}
