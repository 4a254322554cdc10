import { runGit } from "./git.ts";

const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/gm;

/**
 * The number in commit `to` of `line` of `path` in commit `from`. A line that `to` lacks maps to the start of its hunk.
 * `path` is relative to the repository's root. Throws if the repository at `cwd` lacks either commit.
 */
export async function mapLine(
  cwd: string,
  { from, to }: { readonly from: string; readonly to: string },
  path: string,
  line: number,
): Promise<number> {
  const flags = ["--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv"];
  const diff = await runGit(["diff", ...flags, from, to, "--", `:(top,literal)${path}`], { cwd });
  let offset = 0;
  for (const [, ...fields] of diff.matchAll(HUNK_HEADER)) {
    const [fromStart = 0, fromCount = 0, toStart = 0, toCount = 0] = fields.map((field) =>
      Number(field ?? 1),
    );
    // An empty range starts at the line before it.
    if (line < fromStart + (fromCount === 0 ? 1 : 0)) break;
    if (line < fromStart + fromCount) return Math.max(1, toStart);
    offset += toCount - fromCount;
  }
  return line + offset;
}
