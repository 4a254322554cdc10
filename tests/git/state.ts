import { execFileSync } from "node:child_process";

/** Every file's name and content, git's own included. */
export function readRepositoryState(root: string) {
  return execFileSync("sh", ["-c", "find . -type f -exec sha1sum {} + | sort"], {
    cwd: root,
    encoding: "utf8",
  });
}
