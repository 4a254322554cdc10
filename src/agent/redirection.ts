import { existsSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { isInsideDirectory } from "../util/paths.ts";
import { getPrivateDirectories, PRIVATE_ROOT, type Tool } from "./private-directories.ts";

/** What makes each side's commands use their own checkout in place of locations that both sides would share. */
export interface Redirection {
  /** Every known absolute path of the user's work tree: its real path, and any path through a symbolic link. */
  readonly workTreePaths: readonly string[];
  /** Directories of the work tree, relative to it, that hold ignored files and no file that the patch changes. */
  readonly sharedDirectories: readonly string[];
  readonly tools: readonly Tool[];
}

export interface ShellCommand {
  readonly command: string;
  readonly env: NodeJS.ProcessEnv;
}

/** The variables whose value is a list of directories that a program searches in order. */
export const SEARCH_PATH_VARIABLE =
  /^(|PYTHON|CLASS|C|(LD_)?LIBRARY_|NODE_|PKG_CONFIG_|GEM_)PATH$|^(PERL5|RUBY)LIB$/;
const PATH_DELIMITERS = String.raw`\s"'\x60;&|<>():,`;
/** A path with other characters would need quoting that depends on its position in the command. */
const SHELL_SAFE_PATH = /^[\w@%+./-]+$/;

/** Returns the directory of `checkout` that holds its version of the symbolic links in the search path `entry`. */
export function getLinkOverlayPath(checkout: string, entry: string): string {
  return join(checkout, PRIVATE_ROOT, "links", entry);
}

/** Rewrites a command and its environment for `checkout`. */
export function redirectCommand(
  { command, env }: ShellCommand,
  checkout: string,
  { workTreePaths, sharedDirectories, tools }: Redirection,
): ShellCommand {
  const privateDirectories = getPrivateDirectories(checkout, tools, env);
  const mappings = [
    ...privateDirectories.flatMap(({ sharedPath, privatePath }) =>
      sharedPath ? { from: sharedPath, to: privatePath, kept: [] } : [],
    ),
    ...workTreePaths.map((from) => ({ from, to: checkout, kept: sharedDirectories })),
  ];
  const redirectText = (text: string, isCommand: boolean): string =>
    mappings.reduce((result, mapping) => replacePaths(result, mapping, isCommand), text);
  const expandSearchEntry = (entry: string): string[] => {
    const overlay = getLinkOverlayPath(checkout, entry);
    if (!isAbsolute(entry)) return [entry];
    const root = workTreePaths.find((path) => isInsideDirectory(path, entry));
    return [
      ...(root === undefined ? [] : [join(checkout, relative(root, entry))]),
      ...(existsSync(overlay) ? [overlay] : []),
      // The original stays, for the tools and dependencies that git ignores.
      entry,
    ];
  };

  const redirected: NodeJS.ProcessEnv = {};
  const variables = Object.assign({}, env, ...privateDirectories.map((directory) => directory.variables));
  for (const [name, value = ""] of Object.entries<string | undefined>(variables)) {
    if (SEARCH_PATH_VARIABLE.test(name))
      redirected[name] = value.split(":").flatMap(expandSearchEntry).join(":");
    else redirected[name] = name === "HOME" ? value : redirectText(value, false);
  }
  if (privateDirectories.some(({ installsPrograms }) => installsPrograms)) {
    redirected.PATH = `${join(checkout, PRIVATE_ROOT, "bin")}:${redirected.PATH}`;
  }
  return { command: SHELL_SAFE_PATH.test(checkout) ? redirectText(command, true) : command, env: redirected };
}

/** Replaces `from` with `to` in each path of `text`, unless the path exists only under `from` or is in `kept`. */
function replacePaths(
  text: string,
  { from, to, kept }: { from: string; to: string; kept: readonly string[] },
  isCommand: boolean,
): string {
  if (!text.includes(from)) return text;
  // In a command, a path after a colon may be another machine's, as in `docker run -v .:/src`.
  const prefix = String.raw`(?<=(?:^|[\s"'\x60;&|<>(=,@${isCommand ? "" : ":"}])(?:-[A-Za-z]|file://)?)`;
  const suffix = `(/[^${PATH_DELIMITERS}]*)?(?=$|[${PATH_DELIMITERS}])`;
  return text.replace(new RegExp(prefix + RegExp.escape(from) + suffix, "g"), (path, rest: string = "") => {
    // A glob or a variable ends the part of the path that can be looked up.
    const literal = rest.replace(/[^/]*[*?[{$].*/, "").replace(/\/+$/, "");
    const isShared =
      literal.startsWith("/..") ||
      kept.includes(literal.slice(1)) ||
      (existsSync(from + literal) && !existsSync(to + literal));
    return isShared ? path : to + rest;
  });
}
