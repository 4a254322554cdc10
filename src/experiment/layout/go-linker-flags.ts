/** One field of `GOFLAGS`. As in the go command, a quote counts only at the start of a field. */
const FIELD = /'([^']*)'|"([^"]*)"|(\S+)/g;
const LINKER_FLAG = /^--?ldflags=\s*([^-=\s][^=]*=)?(.*)$/s;

/**
 * Returns `-ldflags` arguments that add `flags` to those of `goflags`, the value of `GOFLAGS`. The go command uses only
 * the last `-ldflags` whose package pattern matches, so each of the user's is repeated. The user's flags come last,
 * and so take precedence.
 */
export function mergeLinkerFlags(goflags: string, flags: readonly string[]): string[] {
  const merged = Array.from(goflags.matchAll(FIELD)).flatMap(([, singleQuoted, doubleQuoted, unquoted]) => {
    const match = LINKER_FLAG.exec(singleQuoted ?? doubleQuoted ?? unquoted ?? "");
    return match ? `-ldflags=${match[1] ?? ""}${[...flags, match[2]].join(" ")}` : [];
  });
  return [`-ldflags=${flags.join(" ")}`, ...merged];
}
